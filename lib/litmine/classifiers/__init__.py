"""The networks and data of each classification task."""
