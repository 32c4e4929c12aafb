"""Decides which pictures may be read, and queues each to be fetched and passed through OCR once."""
