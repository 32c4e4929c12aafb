"""Writes events and summaries as JSON lines, CSV, Parquet or a calendar."""
