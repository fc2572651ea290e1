"""Splits, scores, operation counts and benchmarks."""
