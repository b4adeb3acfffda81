"""The static report, and the templates and view models that the review server shares with it."""
