"""A worker's RocksDB copy of one partition of a changelog.

Invariants:
- Changes are written here after their transaction has committed, in one RocksDB batch with the changelog offset that
  they reach. So the copy is always a prefix of the changelog.
- A copy that might not be such a prefix, or might have missed a deletion, is thrown away.
"""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from faust.stores.rocksdb import RocksDBOptions
from msgspec import msgpack
from rocksdict import WriteBatch

from ...models.errors import CannotRun
from ...schemas.bundle import Checkpoint

CHECKPOINT = b"\0checkpoint"
# For each partition. Faust's defaults, 64 MB a buffer and 2 GB of cache, let a backlog take all the memory there is.
OPTIONS = RocksDBOptions(write_buffer_size=4 << 20, max_write_buffer_number=2, block_cache_size=4 << 20)
TRUSTED = 6 / 7  # of the time for which the changelog keeps deletions; the rest allows for clocks and for catching up


class Changelog(NamedTuple):
    """What a copy must agree with."""

    deployment: str
    topic_id: str  # empty where the broker gives none
    end: int
    tombstone_seconds: float  # its delete.retention.ms

    def continues(self, checkpoint: Checkpoint) -> bool:
        """Whether reading on from the checkpoint gives all that the changelog holds, and nothing that it deleted."""
        same = checkpoint.deployment == self.deployment and checkpoint.topic_id in ("", self.topic_id)
        recent = time.time() - checkpoint.time < self.tombstone_seconds * TRUSTED
        return same and recent and checkpoint.offset <= self.end


def discard(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)


class PartitionStore:
    """The `Store` of a stateful step. `offset` is that of the first changelog record which it lacks."""

    def __init__(self, path: Path, changelog: Changelog) -> None:
        self._path, self._changelog = path, changelog
        self.offset, self._time = 0, int(time.time())
        with self._disk():
            self._db: Any = OPTIONS.open(path)
            if stored := self._db.get(CHECKPOINT):
                checkpoint = msgpack.decode(stored, type=Checkpoint)
                if changelog.continues(checkpoint):
                    self.offset, self._time = checkpoint.offset, checkpoint.time
                else:
                    self._db.close()
                    discard(path)
                    self._db = OPTIONS.open(path)

    def get(self, key: str) -> bytes | None:
        try:
            value: bytes | None = self._db.get(key.encode())
        except Exception as error:
            raise self._failure(error) from error
        return value

    def scan(self, prefix: str, after: str, limit: int | None) -> list[str]:
        keys: list[str] = []
        with self._disk():
            for stored in self._db.keys(from_key=max(prefix, after, '"').encode()):  # `"` follows our own `!` keys
                key = stored.decode()
                if len(keys) == limit or not key.startswith(prefix):
                    break
                if key > after:
                    keys.append(key)
        return keys

    def apply(self, changes: Iterable[tuple[bytes | None, bytes | None]], offset: int, caught_up: bool = True) -> None:
        """Take the changelog up to `offset`. Until it has `caught_up`, the copy counts as no newer than it was."""
        batch = WriteBatch(raw_mode=True)
        for key, value in changes:
            if value is None:
                batch.delete(key or b"")
            else:
                batch.put(key or b"", value)
        if caught_up:
            self._time = int(time.time())
        deployment, topic_id, *_ = self._changelog
        checkpoint = Checkpoint(deployment=deployment, topic_id=topic_id, offset=offset, time=self._time)
        batch.put(CHECKPOINT, msgpack.encode(checkpoint))
        with self._disk():
            self._db.write(batch)
        self.offset = offset

    def close(self) -> None:
        with self._disk():
            self._db.close()

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing more exact
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> CannotRun:
        return CannotRun(f"cannot use {self._path}: {error}. It may be deleted, as Kafka holds the same")
