"""Discovery, decompression and parsing of literature files. Every reader yields `Document`s."""
