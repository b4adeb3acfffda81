"""Mirroring PubMed, PMC, MeSH and the gold-standard datasets."""
