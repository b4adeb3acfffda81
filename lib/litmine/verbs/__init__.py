"""Chiu et al. 2019: the search for verb contexts, and a lexicon of verb classes."""
