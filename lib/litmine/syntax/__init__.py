"""Dependency parsing, and the extraction of (word, context) pairs from dependency trees."""
