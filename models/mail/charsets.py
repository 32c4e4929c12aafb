"""Bytes to text, where the charset may be wrong or missing."""

import codecs


def decode(data: bytes, declared: str = "") -> str:
    """Never raises, and gives no lone surrogates."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        try:
            return data.decode(codecs.lookup(declared).name).encode(errors="replace").decode()
        except (LookupError, ValueError):
            return data.decode("cp1252", errors="replace")
