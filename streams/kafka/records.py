"""Kafka records as steps see them, coming in and going out."""

from collections.abc import Sequence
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


def origin_of(record: Record) -> str:
    return f"{record.topic}/{record.partition}/{record.offset}"


def header(record: Record, name: str) -> str | None:
    """The last header of that name, as Kafka's clients agree. Distinct bytes give distinct texts."""
    for found, value in reversed(record.headers):
        if found == name:
            return value.decode(errors="backslashreplace") if value else None
    return None
