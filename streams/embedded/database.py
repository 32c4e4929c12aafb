"""The SQLite file of a state folder. Writes gather in one transaction until `commit`."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...models.errors import CannotRun
from ...models.state import Changes

_MOST_VARIABLES = 999  # of one statement, in any build of SQLite


class Database:
    """Named stores, and the ids of the mails that they have counted. Without a path, nothing outlives the run."""

    def __init__(self, path: Path | None, *, writable: bool = True) -> None:
        self._place = str(path or "the temporary state")
        self._writable = writable
        with self._failing_clearly():
            self._db = sqlite3.connect(
                _address(path, writable), uri=True, isolation_level=None, check_same_thread=False
            )
        if writable:
            # In WAL mode NORMAL can lose the last commits to a power cut, but never corrupts, and a rerun redoes them.
            for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "secure_delete=ON", "cache_size=-65536"):
                self.rows(f"PRAGMA {pragma}")
            self.rows("CREATE TABLE IF NOT EXISTS seen (id BLOB PRIMARY KEY) WITHOUT ROWID")
        self.rows("BEGIN")

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise CannotRun(f"{self._place}: {error}") from error

    def rows(self, statement: str, *values: object) -> list[Any]:
        try:  # not _failing_clearly, which would double the cost of a lookup
            return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise CannotRun(f"{self._place}: {error}") from error

    def each(self, statement: str) -> Iterator[Any]:
        """As `rows`, without holding them all."""
        with self._failing_clearly():
            yield from self._db.execute(statement)

    def tables(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")]

    def count(self, table: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM {table}")[0][0])

    def write(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        with self._failing_clearly():
            self._db.executemany(statement, rows)

    def store(self, name: str) -> "SqliteStore":
        if not self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name):
            kind = "TABLE" if self._writable else "TEMP TABLE IF NOT EXISTS"
            self.rows(f"CREATE {kind} {name} (key TEXT PRIMARY KEY, value BLOB NOT NULL)")
        return SqliteStore(self, name)

    def seen(self, ids: list[str]) -> set[str]:
        """Those of these mail ids that were counted before."""
        found: list[tuple[bytes]] = []
        for start in range(0, len(ids), _MOST_VARIABLES):
            some = [bytes.fromhex(one) for one in ids[start : start + _MOST_VARIABLES]]
            found += self.rows(f"SELECT id FROM seen WHERE id IN ({','.join('?' * len(some))})", *some)
        return {row[0].hex() for row in found}

    def add_seen(self, ids: Iterable[str]) -> None:
        self.write("INSERT INTO seen VALUES (?)", ((bytes.fromhex(one),) for one in ids))

    def commit(self) -> None:
        self.rows("COMMIT")
        self.rows("BEGIN")

    def fold_log(self) -> None:
        """Commit, and move all into the database's own file. `close` does so too, but is silent if the disk is full."""
        self.rows("COMMIT")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        self.rows("BEGIN")

    def close(self) -> None:
        """Drops what was not committed."""
        self._db.close()


def _address(path: Path | None, writable: bool) -> str:
    """Even a reader makes files beside a database in WAL mode. In a read-only folder it must do without them."""
    if path is None:
        return ""
    at_rest = not (writable or os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists())
    return path.absolute().as_uri() + ("?immutable=1" if at_rest else "")


class SqliteStore:
    """The `Store` of one stage."""

    def __init__(self, database: Database, table: str) -> None:
        self._database = database
        self._table = table

    def get(self, key: str) -> bytes | None:
        rows = self._database.rows(f"SELECT value FROM {self._table} WHERE key = ?", key)
        return rows[0][0] if rows else None

    def scan(self, prefix: str, after: str, limit: int) -> list[str]:
        statement = f"SELECT key FROM {self._table} WHERE key >= ? AND key < ? AND key != ? ORDER BY key LIMIT ?"
        return [row[0] for row in self._database.rows(statement, max(prefix, after), prefix + "\x7f", after, limit)]

    def matching(self, pattern: str) -> list[bytes]:
        """The values of the keys that fit a glob pattern."""
        return [row[0] for row in self._database.rows(f"SELECT value FROM {self._table} WHERE key GLOB ?", pattern)]

    def items(self, pattern: str) -> list[tuple[str, bytes]]:
        """The keys that fit a glob pattern, with their values."""
        return self._database.rows(f"SELECT key, value FROM {self._table} WHERE key GLOB ?", pattern)

    def records(self) -> Iterator[tuple[str, bytes]]:
        """Every key, in order, with its value."""
        return self._database.each(f"SELECT key, value FROM {self._table} ORDER BY key")

    def apply(self, changes: Changes) -> None:
        self._database.write(
            f"INSERT INTO {self._table} VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            ((key, value) for key, value in changes.items() if value is not None),
        )
        self._database.write(
            f"DELETE FROM {self._table} WHERE key = ?", ((key,) for key, value in changes.items() if value is None)
        )
