"""From a segment of driving to its DNA."""
