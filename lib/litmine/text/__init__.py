"""Tokenization, sentence splitting, caption splitting and evidence fragments."""
