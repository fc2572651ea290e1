"""Splits, scores, operation counts and the energy model."""
