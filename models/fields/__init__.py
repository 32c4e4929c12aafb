"""Typed fields from markup, learned rules and text."""
