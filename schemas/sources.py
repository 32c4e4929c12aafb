"""What to read of a mailbox that grows, and how far it has been read."""

from datetime import datetime

from msgspec import Struct


class SourceOptions(Struct, frozen=True, kw_only=True):
    """The flags of `classify` and `produce` that choose mail."""

    recipient: str | None = None
    since: datetime | None = None  # with a zone
    watch: bool = False
    keep_spam: bool = False
    imap_ca: str | None = None


class Cursor(Struct, frozen=True):
    """The last mail of an IMAP folder that was read."""

    validity: int  # the folder's UIDVALIDITY; under another, its UIDs mean other mail
    uid: int
    since: float | None = None  # mail before this time, in seconds, was passed over
