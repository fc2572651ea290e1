"""Time series as arrays: windows, scaling and filters."""
