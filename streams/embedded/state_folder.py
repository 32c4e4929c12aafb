"""A state folder: its database, its secret, and the lock that admits one writer."""

import os
import secrets
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from msgspec import json, structs

from ...models.errors import CannotRun
from ...models.privacy.keys import Keys
from ...models.rules.decoding import from_json
from ...models.rules.program import Fault, Program
from ...models.stamp import check_stamp, stamp_of
from ...schemas.settings import Settings
from ...schemas.stamp import Stamp
from ..locks import lock
from .database import Database, SqliteStore

DATABASE = "state.sqlite"
CATEGORIES = "categories"  # in the table `meta`
LEARN, RULES = "learn", "rules"  # tables in it: the learn stage's records, and each rule's JSON under its name
RESTORING = "restoring.sqlite"  # the database, until `restore` has written all of it
META, STAMP = "meta", "stamp"  # a table in it, and a key of that
TEMPLATES, PICTURES, RENAMED = "templates", "pictures", "renamed"  # the tables of two stages, and one of the ledger


class StateFolder:
    """Opens the state at `path`, or one that is not kept where `path` is None.

    With `settings`, the folder is made if need be, and their k and D must be those of the state. Without, it must
    exist, and supplies them. A reader (`writable=False`) takes no lock and sees the last commit.
    """

    def __init__(self, path: Path | None, settings: Settings | None = None, *, writable: bool = True) -> None:
        self.path = path
        with ExitStack() as stack:
            if path is not None:
                _prepare(path, create=writable and settings is not None)
                if writable:
                    refusal = f"another mailstencil is writing to {path}: wait for it, or use another folder"
                    stack.enter_context(lock(path / "lock", refusal=refusal))
            self.database = Database(path and path / DATABASE, writable=writable)
            stack.callback(self.database.close)
            meta = self.database.store(META)
            stored = meta.get(STAMP)
            if stored is None and not writable:  # its first run has only just begun, or died at once
                raise _no_state(path)
            self.keys = Keys(os.environ.get("MAILSTENCIL_SECRET") or self._secret(create=stored is None))
            self.settings = settings or Settings()
            if stored is not None:
                stamp = json.decode(stored, type=Stamp)
                if settings is None:
                    listed = json.decode(meta.get(CATEGORIES) or b"{}", type=Settings)
                    self.settings = structs.replace(listed, k=stamp.k, distance=stamp.distance)
                wanted = stamp_of(self.settings, self.keys)
                if stamp.secret != wanted.secret and self._opens_with_own_secret(stamp):
                    raise CannotRun(f"the state in {path} keeps another secret, its own: unset MAILSTENCIL_SECRET")
                check_stamp(stamp, wanted, f"the state in {path}")
            else:
                meta.apply({STAMP: json.encode(stamp_of(self.settings, self.keys))})
                self.database.commit()
            if settings and writable and not settings.frozen:
                self._keep_categories(settings)
            self._resources = stack.pop_all()

    def _keep_categories(self, settings: Settings) -> None:
        """The last run's list holds for the labels that come before the next, as a worker's does."""
        meta = self.database.store("meta")
        listed = {"own_categories": settings.own_categories, "closed_categories": settings.closed_categories}
        value = json.encode(listed) if any(listed.values()) else None
        if meta.get(CATEGORIES) != value:
            meta.apply({CATEGORIES: value})
            self.database.commit()

    def templates(self) -> SqliteStore:
        """The store of the templates stage."""
        return self.database.store(TEMPLATES)

    def rules(self) -> list[Program]:
        """The users' rules in force, sorted by name."""
        store, programs = self.database.store(RULES), []
        for name in store.scan("", "", 2**31):
            try:
                programs.append(from_json(store.get(name) or b""))
            except Fault as fault:
                problem = f"the stored rule {name} cannot be used ({fault})"
                raise CannotRun(f"{problem}: replace it with `rules add`") from None
        return programs

    def _secret(self, *, create: bool) -> str:
        if self.path is None:
            return secrets.token_hex(32)
        file = self.path / "secret"
        # One that is there is never replaced: it may be all that is left of a state, or be shared with another.
        if create and not (file.exists() and file.read_bytes().strip()):
            with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as writer:
                writer.write(secrets.token_hex(32))
                writer.flush()
                os.fsync(writer.fileno())
        elif not file.exists():
            raise CannotRun(f"the state in {self.path} keeps no secret: set MAILSTENCIL_SECRET to the one that made it")
        return file.read_text(encoding="utf-8", errors="replace").strip()

    def _opens_with_own_secret(self, stamp: Stamp) -> bool:
        try:
            return Keys(self._secret(create=False)).fingerprint() == stamp.secret
        except CannotRun:
            return False

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _prepare(path: Path, *, create: bool) -> None:
    if path.exists() and not path.is_dir():
        raise CannotRun(f"{path} is a file; the state needs a folder")
    if (path / RESTORING).exists():
        raise CannotRun(f"a restore into {path} has not finished: wait for it, or run `mailstencil restore` again")
    if create:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that was there before may be open to all, and at k = 1 this file holds the mailbox's text.
        with suppress(FileExistsError):
            (path / DATABASE).touch(mode=0o600, exist_ok=False)
    elif not (path / DATABASE).exists():
        raise _no_state(path)


def _no_state(path: Path | None) -> CannotRun:
    return CannotRun(
        f"{path} holds no embedded state: make one with `mailstencil classify MAIL --state {path}`, "
        "or use --broker for a worker's"
    )
