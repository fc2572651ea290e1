"""What the columns of a table mean, by their headers and their values."""
