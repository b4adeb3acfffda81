"""Classifying the experimental method that produced the result in a figure panel."""
