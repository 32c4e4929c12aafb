"""Keyed hashes, and the gates that hold text back until k people have received it."""
