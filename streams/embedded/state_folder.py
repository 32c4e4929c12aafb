"""A state folder: its database, its secret, and the lock that admits one writer."""

import fcntl
import os
import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from msgspec import json, structs

from ...models.errors import CannotRun
from ...models.privacy.keys import Keys
from ...models.stamp import check_stamp, stamp_of
from ...schemas.settings import Settings
from ...schemas.stamp import Stamp
from .database import Database

DATABASE = "state.sqlite"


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
                    _lock(stack, path)
            self.database = Database(path and path / DATABASE, writable=writable)
            stack.callback(self.database.close)
            meta = self.database.store("meta")
            stored = meta.get("stamp")
            self.keys = Keys(os.environ.get("MAILSTENCIL_SECRET") or self._secret(create=stored is None and writable))
            self.settings = settings or Settings()
            if stored is not None:
                stamp = json.decode(stored, type=Stamp)
                if settings is None:
                    self.settings = structs.replace(self.settings, k=stamp.k, distance=stamp.distance)
                check_stamp(stamp, stamp_of(self.settings, self.keys), f"the state in {path}")
            elif writable:
                meta.apply({"stamp": json.encode(stamp_of(self.settings, self.keys))})
                self.database.commit()
            self._resources = stack.pop_all()

    def _secret(self, *, create: bool) -> str:
        if self.path is None:
            return secrets.token_hex(32)
        file = self.path / "secret"
        if create:
            with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as writer:
                writer.write(secrets.token_hex(32))
                writer.flush()
                os.fsync(writer.fileno())
        elif not file.exists():
            raise CannotRun(f"the state in {self.path} keeps no secret: set MAILSTENCIL_SECRET to the one that made it")
        return file.read_text().strip()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _prepare(path: Path, *, create: bool) -> None:
    if path.exists() and not path.is_dir():
        raise CannotRun(f"{path} is a file; the state needs a folder")
    if create:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not (path / DATABASE).exists():
        raise CannotRun(
            f"{path} holds no embedded state: make one with `mailstencil classify MAIL --state {path}`, "
            "or use --broker for a worker's"
        )


def _lock(stack: ExitStack, path: Path) -> None:
    file = stack.enter_context((path / "lock").open("w"))
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CannotRun(f"another mailstencil is writing to {path}: wait for it, or use another folder") from None
