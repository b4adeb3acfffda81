"""Protein-protein interaction extraction: classification of the mention pairs in a sentence."""
