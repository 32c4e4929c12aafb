"""A raw mail as it arrives, and the report of input that could not be used."""

from msgspec import Struct

DAY = 86_400_000  # as `Mail.time` counts


class Mail(Struct, kw_only=True):
    """One delivery, from a file or a `mail.raw` record."""

    raw: bytes
    origin: str  # the path as given, or topic/partition/offset
    time: int  # broker time, or the runner's clock, in milliseconds; never the Date header
    recipient: str | None = None  # any opaque id
    ref: str | None = None  # the caller's own id for the mail
    recipients: tuple[str, ...] = ()  # more ids, where several people received it: each gets an event
    received: int | None = None  # when the broker or the mailbox took it, in milliseconds; a file does not say
    labels: tuple[str, ...] = ()  # its flags and folder in a mailbox, as Takeout would name them
    passed: tuple[tuple[str, bytes | None], ...] = ()  # headers of the raw record, for the event's record


class Rejected(Struct, kw_only=True):
    """Input that changed no state. `cause` never quotes the input, so it may be logged."""

    origin: str
    cause: str
    bug: bool = False  # our code raised; the input may be fine
