"""Moves all durable state from a backend to a file, and from a file to a backend that has none."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from ...models.templates.records import COUNTS_KEY
from ...schemas.backup import BackupHeader, Block
from ...schemas.kafka import WorkerSettings
from ...schemas.templates import PartitionCounts
from .. import backup_file
from ..backends import Backend
from ..backends.snapshot import SEEN, Progress, Snapshot
from ..clock import now
from ..embedded.state_folder import RULES, TEMPLATES


class Contents(NamedTuple):
    """What a backup holds."""

    templates: int
    published: int  # those of them that are in the catalogue
    rules: int
    mail_ids: int  # of the mail that will not be counted again
    k: int
    distance: int


def backup(backend: Backend, path: Path, progress: Progress) -> Contents:
    backup_file.check_target(path)
    found = Counter[str]()
    with backend.snapshot(progress) as snapshot:
        header = BackupHeader(id=secrets.token_hex(8), time=now(), stamp=snapshot.stamp)
        backup_file.write(path, header, _tallied(snapshot.blocks, found))
    return _contents(header, found)


def restore(backend: Backend, path: Path, options: WorkerSettings, max_mail_mb: int, progress: Progress) -> Contents:
    """The file is read twice, so that nothing is written unless it is whole."""
    found = Counter[str]()
    with path.open("rb") as file:
        reader = backup_file.BackupReader(file, str(path))
        for _ in _tallied(reader.blocks(partial(progress, "Checking the backup")), found):
            pass
        snapshot = Snapshot(reader.header.stamp, reader.blocks(partial(progress, "Reading the backup")))
        backend.restore(snapshot, reader.header.id, options, max_mail_mb, progress)
    return _contents(reader.header, found)


def _tallied(blocks: Iterable[Block], found: Counter[str]) -> Iterator[Block]:
    """The same blocks. `found` gains the templates that they hold, and the records of the other stores."""
    for block in blocks:
        if block.store != TEMPLATES:
            found[block.store] += len(block.records)
        elif stored := dict(block.records).get(COUNTS_KEY):
            counts = msgpack.decode(stored, type=PartitionCounts)
            found.update(templates=counts.templates, published=counts.published)
        yield block


def _contents(header: BackupHeader, found: Counter[str]) -> Contents:
    stamp = header.stamp
    return Contents(found["templates"], found["published"], found[RULES], found[SEEN], stamp.k, stamp.distance)
