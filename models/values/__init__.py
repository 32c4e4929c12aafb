"""Dates, money and identifiers in text, for masks, features, tables and fields alike."""
