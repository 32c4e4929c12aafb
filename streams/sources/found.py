"""One mail in a file."""

from msgspec import Struct


class Found(Struct):
    """The bytes of one mail, and where they were."""

    raw: bytes
    origin: str  # the path as given, with `#17` added inside an mbox, and `/name` inside a zip
