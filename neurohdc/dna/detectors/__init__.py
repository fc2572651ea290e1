"""Whether a trip's DNA is like that of a user's history."""
