"""Triage: classifying whether a paper is relevant for curation."""
