"""Enforces k-anonymity: text is stored only as keyed hashes until k different people have received it."""
