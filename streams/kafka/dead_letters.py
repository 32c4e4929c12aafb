"""Dead letters: a refused record's own key, headers and bytes, with `mailstencil-*` headers that say why.

A large value is cut into parts, a record each, so that a letter fits under any cluster's limit.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime

from ...schemas.dead_letter import DeadLetter
from ...schemas.mail import Rejected
from .cluster import Cluster
from .reading import read_between
from .records import Headers, Record, Send, header, wrapping_size
from .topics import DEAD_LETTERS

WRAPPING_BYTES = 64_000  # of a record's key and headers, which each part repeats
PART_BYTES = 800_000
CAUSE_LENGTH = 1000
OURS = "mailstencil-"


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
class Letter:
    """A dead letter, put together again."""

    about: DeadLetter
    key: bytes | None
    headers: Headers
    value: bytes


async def read_letters(cluster: Cluster, end: int, replayed_to: int) -> AsyncIterator[Letter]:
    """Each letter that ends before offset `end`, once, though a worker that crashed may have written it twice."""
    done: set[tuple[str, str | None]] = set()
    unfinished: dict[tuple[str, str | None], dict[int, bytes]] = {}
    async for records in read_between(cluster, cluster.name(DEAD_LETTERS), {0: 0}, {0: end}):
        for record in records:
            origin, part, count = (header(record, OURS + name) or "" for name in ("origin", "part", "parts"))
            identity = origin, header(record, f"{OURS}timestamp")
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
                replayed=record.offset < replayed_to,
            )
            yield Letter(about, record.key, [pair for pair in record.headers if not pair[0].startswith(OURS)], value)
