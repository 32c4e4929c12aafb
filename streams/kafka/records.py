"""Kafka records as steps see them, coming in and going out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from .topics import Topic

Headers = Sequence[tuple[str, bytes | None]]
BROKER_TIME = 1  # Record.timestamp_type where the broker set the timestamp


class Record(Protocol):
    """A record that was read."""

    topic: str
    partition: int
    offset: int
    timestamp: int  # milliseconds
    timestamp_type: int
    key: bytes | None
    value: bytes | None
    headers: Headers


@dataclass(slots=True)
class Send:
    """A record to write. Without a partition, its key picks one as in Kafka's Java client."""

    topic: Topic
    value: bytes | None  # None deletes the key from a compacted topic
    key: bytes | None = None
    headers: Headers = ()
    partition: int | None = None

    @property
    def size(self) -> int:
        return len(self.value or b"") + wrapping_size(self.key, self.headers)


def wrapping_size(key: bytes | None, headers: Headers) -> int:
    """No less than the bytes that a key and headers take."""
    size = len(key or b"")
    for name, value in headers:
        size += len(name.encode()) + len(value or b"") + 10
    return size


def cloud_event(prefix: str, kind: str) -> Callable[[str], Headers]:
    """What gives a JSON event of one kind its CloudEvents headers, from its id."""
    same = [
        ("content-type", b"application/json"),
        ("ce_specversion", b"1.0"),
        ("ce_type", f"mailstencil.{kind}".encode()),
        ("ce_source", f"/mailstencil/{prefix}".encode()),
    ]
    return lambda event_id: [*same, ("ce_id", event_id.encode())]


def origin_of(record: Record) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"


def header(record: Record, name: str) -> str | None:
    """The last header of that name, as Kafka's clients agree. Bytes that are not UTF-8 are escaped."""
    for found, value in reversed(record.headers):
        if found == name:
            return value.decode(errors="backslashreplace") if value else None
    return None
