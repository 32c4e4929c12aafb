"""The value of a `mail.templates` record. It holds only text that k people received."""

from msgspec import Struct


class Entry(Struct, kw_only=True):
    """One published template."""

    schema: int = 1
    template: str
    domain: str | None = None
    mails: int = 0
    category: str = "other"
    confidence: float = 0.0
    offer: bool = False
    pinned: bool = False
    reasons: list[str] = []  # why it has its label
    fields: list[str] = []  # the names of the fields that its mails yield
