"""Keeps our settings from the child processes that parse untrusted files: PDFium and OCR."""

from collections.abc import Mapping


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    """Any setting may be a secret, and such a process needs none of them."""
    return {name: value for name, value in environment.items() if not name.startswith("MAILSTENCIL_")}
