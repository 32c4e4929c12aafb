"""Reads the catalogue from a state folder or from the compacted topic."""

from pathlib import Path

from msgspec import DecodeError, json

from ..models.errors import CannotRun
from ..schemas.catalogue import Entry
from ..schemas.kafka import KafkaSettings


def entries(source: Path | KafkaSettings) -> list[Entry]:
    """Every published template, the one with the most mail first. Those merged into others come last."""
    found = _stored(source) if isinstance(source, Path) else _published(source)
    return sorted(found, key=lambda entry: (-entry.mails, entry.domain or "", entry.subject, entry.template))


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
