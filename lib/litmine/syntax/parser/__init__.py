"""The built-in tagger, lemmatizer and parser: linear models over hashed features."""
