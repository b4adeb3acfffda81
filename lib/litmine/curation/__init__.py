"""From papers to a curator's queue, and from their decisions back to a model."""
