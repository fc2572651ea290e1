"""Input codes, and codebooks and trained weights as integer layers. Part of the framework."""
