"""The append-only log of curators' decisions, and the state that it resolves to."""
