"""Codebooks and trained weights to integer layers."""
