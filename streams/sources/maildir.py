"""Maildirs: the flags in a file's name, and the files that are new since the last look."""

import os
import re
import time
from collections.abc import Iterator

from .names import is_stray_file

DELETED = "Trash"
_LABELS = {"S": "Opened", "F": "Starred", "R": "Answered", "P": "Forwarded", "T": DELETED}  # as Takeout names them
_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")  # where a file system forbids the colon, programs write one of the others
_IN_MAILDIR = re.compile(r"(?:^|/)cur/[^/]*" + _FLAGS.pattern)
_COARSEST_CLOCK = 2.0  # seconds within which a folder can change twice and keep its time


def labels_of(path: str) -> tuple[str, ...]:
    """What the name of a file in a Maildir says that its owner did."""
    found = _IN_MAILDIR.search(path) if "2," in path else None
    return tuple(_LABELS[flag] for flag in found[1] if flag in _LABELS) if found else ()


def mail_folders(root: str) -> list[str]:
    """The `new` and `cur` folders of each Maildir at or under `root`. Mail moves from the first to the second."""
    found: list[str] = []
    for folder, names, _ in os.walk(root):
        inside = [name for name in ("new", "cur") if name in names]
        found += (os.path.join(folder, name) for name in inside)  # noqa: PTH118 - Path would respell the path
        names[:] = sorted(name for name in names if not inside or name not in ("new", "cur", "tmp"))
    return found


class Watched:
    """The Maildirs under one path. A file keeps its identity when it moves to `cur` and when its flags change."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._known: dict[str, set[str]] = {}  # by Maildir
        self._settled: dict[str, float] = {}  # each folder's time of change, if it was listed well after that

    def new_files(self) -> Iterator[str]:
        """Call `done` for each that could be opened. One that was renamed meanwhile comes again."""
        for folder in mail_folders(self._root):
            try:
                changed, now = os.stat(folder).st_mtime, time.time()  # noqa: PTH116
                names = [] if self._settled.get(folder) == changed else sorted(os.listdir(folder))  # noqa: PTH208
            except FileNotFoundError:
                continue
            if now - changed > _COARSEST_CLOCK:
                self._settled[folder] = changed
            known = self._known.setdefault(folder[:-3], set())
            for name in names:
                if _FLAGS.sub("", name) not in known and not is_stray_file(name, 1):
                    yield f"{folder}/{name}"

    def done(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        self._known[folder[:-3]].add(_FLAGS.sub("", name))
