"""Keeps how far each IMAP folder has been read."""

from collections.abc import Callable
from typing import Protocol

from msgspec import json

from ...models.state import Changes
from ...schemas.sources import Cursor


class _Store(Protocol):
    def get(self, key: str) -> bytes | None: ...
    def apply(self, changes: Changes) -> None: ...


class Cursors:
    """`name` hashes a folder's URL, which holds a person's address. Without `commit`, the store is only read."""

    def __init__(
        self,
        store: _Store | None = None,
        name: Callable[[str], str] = str,
        commit: Callable[[], None] | None = None,
        *,
        from_start: bool = False,
    ) -> None:
        self._store, self._name, self._commit, self._from_start = store, name, commit, from_start
        self._moved: dict[str, Cursor] = {}

    def get(self, url: str) -> Cursor | None:
        if url in self._moved or self._from_start or not self._store:
            return self._moved.get(url)
        stored = self._store.get(self._name(url))
        return json.decode(stored, type=Cursor) if stored else None

    def put(self, url: str, cursor: Cursor) -> None:
        self._moved[url] = cursor
        if self._store and self._commit:
            self._store.apply({self._name(url): json.encode(cursor)})
            self._commit()
