"""Commands that only parse, call and print."""
