"""Estimators over (cases, channels, time) arrays, and the trip-level model around them."""
