"""Artifacts on disk or S3: locations, manifests, commits and pruning."""
