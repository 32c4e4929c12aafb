"""A write-back cache of typed records over a key-value store of bytes.

Invariants:
- Nothing here writes to the store. `take_changes` hands the changes to the caller, which must apply all of them or
  none before it uses this object again.
- Records are cached and changed in place, so whoever changes one must `put` it, or the change is lost.
- `rollback` undoes everything since the last `checkpoint`, including changes made in place.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable
from typing import Any, Protocol, TypeVar

from msgspec import msgpack

Value = TypeVar("Value")
Changes = dict[str, bytes | None]  # None deletes the key
CACHED_RECORDS = 20_000  # in each of two generations

_encode = msgpack.Encoder().encode


class Store(Protocol):
    """Read access to RocksDB or SQLite. Keys are ASCII. An I/O failure raises CannotRun."""

    def get(self, key: str) -> bytes | None: ...

    def scan(self, prefix: str, after: str, limit: int) -> Iterable[str]:
        """The first `limit` keys, in order, that start with `prefix` and sort after `after`."""


class State:
    """The records of one partition, or of one embedded run."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: dict[str, Any] = {}  # None stands for a key known to be absent
        self._older: dict[str, Any] = {}
        self._dirty: set[str] = set()
        self._changes: Changes = {}
        self._touched: list[str] = []  # keys put since `take_changes`, in order; `scan` sorts in those of `_fresh`
        self._fresh: list[str] = []

    def get(self, key: str, kind: type[Value]) -> Value | None:
        record: Value | None
        try:
            record = self._recent[key]
        except KeyError:
            if key in self._older:
                record = self._older[key]
            else:
                stored = self._changes[key] if key in self._changes else self._store.get(key)
                record = None if stored is None else msgpack.decode(stored, type=kind)
            self._recent[key] = record
        return record

    def load(self, key: str, kind: type[Value]) -> Value:
        """Return the record, or a new empty one that is not stored."""
        return self.get(key, kind) or kind()

    def edit(self, key: str, kind: type[Value]) -> Value:
        """Return the record, created if it is missing, and mark it as changed."""
        record = self.get(key, kind) or kind()
        self.put(key, record)
        return record

    def put(self, key: str, record: object) -> None:
        self._recent[key] = record
        if key not in self._dirty:
            self._dirty.add(key)
            self._fresh.append(key)

    def delete(self, key: str) -> None:
        self.put(key, None)

    def scan(self, prefix: str, after: str = "", limit: int = 2**31) -> list[str]:
        """As Store.scan, with the changes that the store has not seen yet."""
        touched = self._touched
        while self._fresh:
            insort(touched, self._fresh.pop())
        near = touched[bisect_left(touched, prefix) : bisect_left(touched, prefix + "\x7f")]
        present = {key: self._changes[key] is not None for key in near if key in self._changes}
        present |= {key: self._recent[key] is not None for key in near if key in self._dirty}
        present = dict.fromkeys(self._store.scan(prefix, after, limit + len(present)), True) | present
        return sorted(key for key, exists in present.items() if exists and key > after)[:limit]

    def checkpoint(self) -> None:
        """Keep the changes so far through any later rollback."""
        records = self._recent
        self._changes |= {key: None if records[key] is None else _encode(records[key]) for key in self._dirty}
        self._dirty.clear()
        if len(records) > CACHED_RECORDS:
            self._recent, self._older = {}, records

    def rollback(self) -> None:
        self._recent, self._older, self._dirty = {}, {}, set()

    def take_changes(self) -> Changes:
        """Return the encoded changes since the last call, for the caller to write to the store."""
        self.checkpoint()
        changes, self._changes, self._touched, self._fresh = self._changes, {}, [], []
        return changes
