"""Recognition of gene and protein mentions, and their linking to HGNC and UniProt ids."""
