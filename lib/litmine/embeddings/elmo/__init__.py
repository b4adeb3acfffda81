"""ELMo: a character-level, two-layer bidirectional language model, and its vectors."""
