"""Targets, metrics, intervals and comparisons, in NumPy."""
