"""Time series as arrays: windows, scaling and filters. Part of the framework."""
