"""How well the DNA tells drivers apart, and what it costs."""
