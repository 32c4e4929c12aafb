"""Faust's RocksDB tables, opened a partition at a time.

Invariants:
- The changelog is the truth, and the folder only a copy of a prefix of it: changes are written here after their
  transaction has committed, in one RocksDB batch with the changelog offset that they reach.
- A copy that might not be such a prefix is thrown away.
"""

import shutil
import time
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from typing import Any

import faust
from faust.stores import rocksdb
from msgspec import msgpack
from rocksdict import WriteBatch

from ...models.errors import CannotRun
from ...schemas.bundle import Checkpoint
from .topics import TOMBSTONE_DAYS

CHECKPOINT = b"\0checkpoint"
# For each partition. Faust's defaults, 64 MB a buffer and 2 GB of cache, let a backlog take all the memory there is.
OPTIONS = {"write_buffer_size": 4 << 20, "max_write_buffer_number": 2, "block_cache_size": 4 << 20}


class Table(faust.Table):  # type: ignore[type-arg]
    def partition(self, partition: int, deployment: str, end: int) -> "TablePartition":
        """Open the copy of a partition whose changelog ends at offset `end`."""
        copy = TablePartition(self._rocksdb, partition, deployment)
        if not copy.follows(end):
            copy.close()
            self.discard(partition)
            copy = TablePartition(self._rocksdb, partition, deployment)
        return copy

    def discard(self, partition: int) -> None:
        shutil.rmtree(self._rocksdb.partition_path(partition), ignore_errors=True)

    def keep_only(self, partitions: Set[int]) -> None:
        """A copy left behind would keep what its new owner is told to forget."""
        for partition in set(range(self.partitions or 0)) - partitions:
            self.discard(partition)

    @property
    def _rocksdb(self) -> rocksdb.Store:
        assert isinstance(self.data, rocksdb.Store)
        return self.data


class TablePartition:
    """The `Store` of a stateful step."""

    def __init__(self, store: rocksdb.Store, partition: int, deployment: str) -> None:
        self._store, self._partition, self._deployment = store, partition, deployment
        with self._disk():
            self._db: Any = store._db_for_partition(partition)
            stored = self._db.get(CHECKPOINT)
        self._found = msgpack.decode(stored, type=Checkpoint) if stored else None
        self.offset = self._found.offset if self._found else 0

    def follows(self, end: int) -> bool:
        found = self._found
        if found is None:
            return True
        missed_deletions = time.time() - found.time > (TOMBSTONE_DAYS - 1) * 86_400
        return found.deployment == self._deployment and found.offset <= end and not missed_deletions

    def get(self, key: str) -> bytes | None:
        try:
            value: bytes | None = self._db.get(key.encode())
        except Exception as error:
            raise self._failure(error) from error
        return value

    def scan(self, prefix: str, after: str, limit: int) -> list[str]:
        keys: list[str] = []
        with self._disk():
            for stored in self._db.keys(from_key=max(prefix, after, '"').encode()):  # `"` follows our own `!` keys
                key = stored.decode()
                if len(keys) == limit or not key.startswith(prefix):
                    break
                if key > after:
                    keys.append(key)
        return keys

    def apply(self, changes: Iterable[tuple[bytes | None, bytes | None]], offset: int) -> None:
        batch = WriteBatch(raw_mode=True)
        for key, value in changes:
            if value is None:
                batch.delete(key or b"")
            else:
                batch.put(key or b"", value)
        checkpoint = Checkpoint(deployment=self._deployment, offset=offset, time=int(time.time()))
        batch.put(CHECKPOINT, msgpack.encode(checkpoint))
        with self._disk():
            self._db.write(batch)
        self.offset = offset

    def close(self) -> None:
        self._store._dbs.pop(self._partition, None)
        with self._disk():
            self._db.close()

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing more exact
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> CannotRun:
        path = self._store.partition_path(self._partition)
        return CannotRun(f"cannot use {path}: {error}. It may be deleted, as Kafka holds the same")
