"""Lists people's labels from the records in which the labeller keeps them."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from msgspec import msgpack

from ...schemas.catalogue import Entry
from ...schemas.feedback import ListedLabel
from ...schemas.label_state import CachedLabel
from .labeller import LABEL


def listed_labels(records: Iterable[tuple[str, bytes]], entry_of: Callable[[str], Entry | None]) -> list[ListedLabel]:
    """The labels among stored records of the templates stage, the oldest first. Only a catalogue entry gives text."""
    labels = []
    for key, value in records:
        if key.endswith(f"/{LABEL}") and (cached := msgpack.decode(value, type=CachedLabel)).pinned:
            template = key.split("/")[-2]
            entry, seconds = entry_of(template), cached.pinned_time // 1000
            label = ListedLabel(
                template=template,
                category=cached.pinned,
                offer=cached.pinned_offer,
                time=datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None,
                author=cached.pinned_by,
                domain=entry.domain if entry else None,
                subject=entry.subject if entry else None,
            )
            labels.append((cached.pinned_time, template, label))
    return [label for *_, label in sorted(labels)]
