"""Files and DataFrames as tables, and their cells as numbers, times or text."""
