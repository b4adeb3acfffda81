"""The routes of the review server, one Flask blueprint in each module."""
