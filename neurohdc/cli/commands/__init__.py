"""Each public module holds one click ``command``."""
