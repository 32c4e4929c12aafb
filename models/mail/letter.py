"""A mail, opened."""

from msgspec import Struct


class Part(Struct):
    """One attached part."""

    type: str
    content_id: str | None
    filename: str
    content: bytes


class Letter(Struct):
    """The decoded bodies of a mail, and its other parts."""

    html: str
    text: str
    parts: list[Part]
