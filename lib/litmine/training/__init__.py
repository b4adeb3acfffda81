"""The training loop that all networks share, with its batching, data splits and metrics."""
