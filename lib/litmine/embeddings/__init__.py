"""Word vectors: corpus encoding, a training kernel for each algorithm, and evaluation."""
