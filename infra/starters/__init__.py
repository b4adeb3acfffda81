"""The recipe of each bundled starter model."""
