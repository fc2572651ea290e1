"""Recordings to trips with named channels in SI units, and trips to windows. Part of driving."""
