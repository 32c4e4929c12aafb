"""Dates, money and identifiers in text, for masks, features and fields alike."""
