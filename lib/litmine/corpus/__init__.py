"""The corpus: immutable shards of documents, their tables of live rows, and their readers."""
