"""Takes a snapshot of a state folder, and makes a folder of one.

Invariant: a restored database is built under another name, and gets its own only once it is whole and on the disk.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import json

from ...models.errors import CannotRun
from ...schemas.stamp import Stamp
from ..disk import put_in_place
from ..embedded.database import Database
from ..embedded.state_folder import DATABASE, META, RESTORING, STAMP, StateFolder
from ..locks import lock
from .snapshot import SEEN, Progress, Snapshot, check_secret, in_blocks, reported


@contextmanager
def snapshot(path: Path, progress: Progress) -> Iterator[Snapshot]:
    """One read transaction, so a writer may go on."""
    with StateFolder(path, writable=False) as folder:
        database = folder.database
        stamp = json.decode(database.store(META).get(STAMP) or b"", type=Stamp)
        names = database.tables()

        def records(name: str) -> Iterator[tuple[str, bytes]]:
            if name == SEEN:
                return ((one.hex(), b"") for (one,) in database.each("SELECT id FROM seen"))
            return (record for record in database.store(name).records() if (name, record[0]) != (META, STAMP))

        blocks = in_blocks((name, records(name)) for name in names)
        yield Snapshot(stamp, reported(blocks, sum(map(database.count, names)) - 1, progress))


def restore(path: Path, source: Snapshot) -> None:
    own = path / "secret"
    kept = own.read_text(encoding="utf-8", errors="replace").strip() if own.is_file() else None
    check_secret(source.stamp, os.environ.get("MAILSTENCIL_SECRET") or kept)
    _check_unused(path)
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lock(path / "lock", refusal=f"another mailstencil is writing to {path}: restore into a new folder"):
        _check_unused(path)
        _discard_draft(path)
        try:
            (path / RESTORING).touch(mode=0o600)
            with closing(Database(path / RESTORING)) as database:
                _fill(database, source)
            for stale in path.glob(f"{DATABASE}-*"):  # SQLite would apply the log of a database that was deleted
                stale.unlink()
            put_in_place(path / RESTORING, path / DATABASE)
        finally:
            _discard_draft(path)


def _fill(database: Database, source: Snapshot) -> None:
    for block in source.blocks:
        if block.store == SEEN:
            database.add_seen(key for key, _ in block.records)
        else:
            database.store(block.store).apply(dict(block.records))
        database.commit()
    database.store(META).apply({STAMP: json.encode(source.stamp)})
    database.fold_log()


def _check_unused(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise CannotRun(f"{path} is a file; the state needs a folder")
    if (path / DATABASE).exists():
        raise CannotRun(f"{path} holds a state already: restore into a new folder")
    if (path / "tables").is_dir():
        raise CannotRun(f"{path} is a worker's folder: restore into a new folder, or with --broker")


def _discard_draft(path: Path) -> None:
    for file in path.glob(f"{RESTORING}*"):
        file.unlink()
