"""Search and filter a backlog by protein, word, method, species, novelty and date."""
