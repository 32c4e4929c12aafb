"""Dead letters: a refused record's own key, headers and bytes, with `mailstencil-*` headers that say why.

A large value is cut into parts, a record each, so that a letter fits under any cluster's limit.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime

from ...models.errors import BadInput
from ...schemas.dead_letter import DeadLetter
from ...schemas.mail import Rejected
from .cluster import Cluster
from .reading import read_to_end
from .records import Headers, Record, Send, header, wrapping_size
from .topics import DEAD_LETTERS, REPLAYED

WRAPPING_BYTES = 64_000  # of a record's key and headers, which each part repeats
PART_BYTES = 800_000
CAUSE_LENGTH = 1000
OURS = "mailstencil-"


def check_wrapping(record: Record) -> None:
    """Raises BadInput unless the record's key and headers can be passed on, to an event or a dead letter."""
    if wrapping_size(record.key, record.headers) > WRAPPING_BYTES:
        raise BadInput(f"the record's key and headers are over {WRAPPING_BYTES:,} bytes")


def letter_for(rejected: Rejected, record: Record | None) -> list[Send]:
    key, headers, value = (record.key, record.headers, record.value) if record else (None, (), None)
    cause = rejected.cause[:CAUSE_LENGTH]
    if record is None:
        cause += " (the record itself is gone)"
    elif wrapping_size(key, headers) > WRAPPING_BYTES:
        key, headers, cause = None, (), f"{cause} (kept without its key and headers)"
    value = value or b""
    starts = range(0, len(value) or 1, PART_BYTES)
    facts = {"origin": rejected.origin, "cause": cause, "bug": str(rejected.bug).lower(), "parts": len(starts)}
    facts["timestamp"] = record.timestamp if record else 0
    headers = [*headers, *((OURS + name, str(fact).encode(errors="replace")) for name, fact in facts.items())]
    return [
        Send(DEAD_LETTERS, value[start : start + PART_BYTES], key, [*headers, (f"{OURS}part", b"%d" % part)], 0)
        for part, start in enumerate(starts, 1)
    ]


@dataclass
class RefusedRecord:
    """A dead letter, put together again."""

    about: DeadLetter
    identity: bytes  # its origin and timestamp, as an origin recurs when a topic is made anew
    key: bytes | None
    headers: Headers
    value: bytes

    def receipt(self) -> Send:
        """The record that says that it has been replayed."""
        return Send(REPLAYED, b"", self.identity)


async def read_letters(cluster: Cluster) -> AsyncIterator[RefusedRecord]:
    """Each letter once, though a worker that crashed may have written it twice."""
    replayed = {record.key async for records in read_to_end(cluster, REPLAYED) for record in records}
    done: set[bytes] = set()
    unfinished: dict[bytes, dict[int, bytes]] = {}
    async for records in read_to_end(cluster, DEAD_LETTERS):
        for record in records:
            origin, part, count = (header(record, OURS + name) or "" for name in ("origin", "part", "parts"))
            identity = f"{origin}@{header(record, OURS + 'timestamp')}".encode()
            if not (part.isdecimal() and count.isdecimal()) or (identity in done and origin):
                continue
            parts = unfinished.setdefault(identity, {})
            parts[int(part)] = record.value or b""
            if len(parts) < int(count):
                continue
            done.add(identity)
            value = b"".join(piece for _, piece in sorted(unfinished.pop(identity).items()))
            about = DeadLetter(
                origin=origin,
                cause=header(record, f"{OURS}cause") or "",
                bug=header(record, f"{OURS}bug") == "true",
                time=datetime.fromtimestamp(record.timestamp // 1000, UTC).isoformat(),
                size=len(value),
                ref=header(record, "ref"),
                replayed=identity in replayed,
            )
            headers = [pair for pair in record.headers if not pair[0].startswith(OURS)]
            yield RefusedRecord(about, identity, record.key, headers, value)
