"""Splits, scores, operation counts and the energy model. Part of driving."""
