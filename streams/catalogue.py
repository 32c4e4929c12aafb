"""Reads the catalogue from a state folder or from the compacted topic, and looks templates up in it."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import DecodeError, json

from ..models.errors import CannotRun
from ..schemas.catalogue import Entry
from ..schemas.kafka import KafkaSettings

WHOLE_ID = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}")


def entries(source: Path | KafkaSettings) -> list[Entry]:
    """Every published template, the one with the most mail first. Those merged into others come last."""
    found = _stored(source) if isinstance(source, Path) else _published(source)
    return sorted(found, key=lambda entry: (-entry.mails, entry.domain or "", entry.subject, entry.template))


def has_words(entry: Entry, words: Sequence[str]) -> bool:
    """Whether each word stands in the entry's id, sender, subject or sample, in any case."""
    parts = (entry.template, entry.domain, entry.sender, entry.sender_name, entry.subject, *entry.sample)
    text = "\n".join(filter(None, parts)).casefold() if words else ""
    return all(word.casefold() in text for word in words)


def one_entry(catalogue: list[Entry], part: str) -> Entry:
    """The entry whose id holds `part`."""
    found = [entry for entry in catalogue if part.lower() in entry.template]
    if len(found) > 1:
        raise CannotRun(f"{len(found):,} templates have {part!r} in their id: give more of it")
    if not found:
        raise CannotRun(f"no template in the catalogue has {part!r} in its id; one below k is not listed")
    return found[0]


def _stored(path: Path) -> list[Entry]:
    from .embedded.runner import Runner
    from .embedded.state_folder import StateFolder

    with StateFolder(path, writable=False) as folder:
        return list(Runner(folder).stage.registry.entries())


def _published(kafka: KafkaSettings) -> list[Entry]:
    from .kafka.client import read_compacted
    from .kafka.topics import TEMPLATES

    try:
        return [json.decode(value, type=Entry) for value in read_compacted(kafka, TEMPLATES).values()]
    except DecodeError as error:
        raise CannotRun(f"{TEMPLATES.name(kafka)} holds a record that is not a catalogue entry: {error}") from None
