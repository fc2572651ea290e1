"""Accuracy, latency and energy against rate networks."""
