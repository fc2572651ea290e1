"""Spiking classifiers that NengoDL trains."""
