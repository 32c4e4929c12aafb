"""Extracts typed fields (totals, order numbers, flights...) from markup, learned rules and text."""
