"""Commands that only parse, call and print. Part of the tools."""
