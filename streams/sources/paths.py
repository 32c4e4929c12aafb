"""Walks the files and folders that a user names, and yields the mail in them."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...models.errors import BadInput, CannotRun
from ...models.mail.feeds import from_json, is_json
from ...schemas.mail import Mail, Rejected
from ...schemas.settings import Settings
from ..clock import now
from .files import Counted
from .formats import Found, read_file, unreadable
from .imap_url import is_imap
from .maildir import labels_of
from .names import is_stray_file, is_stray_folder

DEFAULT_MAX_BYTES = Settings().max_mail_mb << 20


class _Entry(NamedTuple):
    path: str
    size: int | None  # None for a pipe


def mails_at(
    paths: Sequence[str],
    settings: Settings,
    recipient: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> Iterator[Mail | Rejected]:
    """The mail in files, stamped with the time at which it is read."""
    return as_mails(read_with(paths, settings, progress), settings, recipient)


def as_mails(found: Iterable[Found | Rejected], settings: Settings, recipient: str | None) -> Iterator[Mail | Rejected]:
    """Stamp each with the time at which it is read, and take it out of any JSON."""
    for one in found:
        if isinstance(one, Rejected):
            yield one
            continue
        mail = Mail(raw=one.raw, origin=one.origin, time=now(), recipient=recipient, received=one.received)
        mail.labels = one.labels or labels_of(one.origin)
        try:
            yield from_json(mail, settings) if settings.json_mail and is_json(mail.raw) else mail
        except BadInput as error:
            yield Rejected(origin=one.origin, cause=str(error))


def read_with(
    paths: Sequence[str], settings: Settings, progress: Callable[[int], None] | None
) -> Iterator[Found | Rejected]:
    """As `read_paths`, with the size limit and the JSON fields of these settings."""
    return _read_entries(_entries(paths), progress, settings.max_mail_mb << 20, feeds=bool(settings.json_mail))


def read_paths(
    paths: Sequence[str], progress: Callable[[int], None] | None = None, *, max_bytes: int = DEFAULT_MAX_BYTES
) -> Iterator[Found | Rejected]:
    """Stream the mail in files, folders (in name order) and `-`, which is standard input.

    `progress` is told each count of bytes read from disk. A missing path raises CannotRun at once.
    """
    return _read_entries(_entries(paths), progress, max_bytes, feeds=False)


def total_bytes(paths: Sequence[str]) -> int | None:
    """What the counts told to `progress` will add up to, or None where a pipe is read."""
    total = 0
    for entry in _entries(paths):
        if isinstance(entry, _Entry):
            if entry.size is None:
                return None
            total += entry.size
    return total


def _read_entries(
    entries: Iterator[_Entry | Rejected], progress: Callable[[int], None] | None, max_bytes: int, *, feeds: bool
) -> Iterator[Found | Rejected]:
    for entry in entries:
        if isinstance(entry, Rejected):
            yield entry
        elif entry.path == "-":
            yield from read_file(Counted(sys.stdin.buffer, None, progress), "-", max_bytes, feeds=feeds)
        else:
            try:
                file = open(entry.path, "rb")  # noqa: PTH123, SIM115 - Path costs a tenth of reading a mail
            except OSError as error:
                yield unreadable(_shown(entry.path), error)
                continue
            with file:
                counted = Counted(file, entry.size, progress)
                yield from read_file(counted, _shown(entry.path), max_bytes, feeds=feeds)
                counted.finish()


def _entries(paths: Sequence[str]) -> Iterator[_Entry | Rejected]:
    """Checks every path now, and lists each folder when its turn comes."""
    checked = [(path, None if path == "-" else _status(path)) for path in paths]
    return (entry for path, status in checked for entry in _given(path, status, alone=len(paths) == 1))


def _status(path: str) -> os.stat_result:
    if is_imap(path):
        raise CannotRun("only `mailstencil classify` and `mailstencil produce` read IMAP")
    try:
        return os.stat(path)  # noqa: PTH116 - Path("") would be the current folder
    except FileNotFoundError:
        raise CannotRun(f"{_shown(path)}: no such file or folder") from None
    except OSError as error:
        raise CannotRun(f"{_shown(path)}: {error.strerror}") from None


def _given(path: str, status: os.stat_result | None, *, alone: bool) -> Iterator[_Entry | Rejected]:
    if status and stat.S_ISDIR(status.st_mode):
        yield from _walk(path, {(status.st_dev, status.st_ino)})
    elif not (status and stat.S_ISREG(status.st_mode)):
        yield _Entry(path, None)
    elif alone or not path.lower().endswith((".msf", ".ds_store", "thumbs.db", "desktop.ini")):  # as `Mail/*` names
        yield _Entry(path, status.st_size)


def _walk(folder: str, above: set[tuple[int, int]]) -> Iterator[_Entry | Rejected]:
    """Links are followed, unless to a folder that is being read."""
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208
    except OSError as error:
        yield unreadable(_shown(folder), error)
        return
    in_maildir = "cur" in names and "new" in names
    for name in names:
        path = os.path.join(folder, name)  # noqa: PTH118 - Path would respell the path as given
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            if not is_stray_file(name, 1):
                yield unreadable(_shown(path), error)
            continue
        if stat.S_ISREG(status.st_mode):
            if not is_stray_file(name, status.st_size):
                yield _Entry(path, status.st_size)
        elif stat.S_ISDIR(status.st_mode) and (identity := (status.st_dev, status.st_ino)) not in above:
            unfinished = in_maildir and name == "tmp"
            hidden = name.startswith(".") and not Path(path, "cur").is_dir()
            if not (unfinished or hidden or is_stray_folder(name)):
                yield from _walk(path, above | {identity})


def _shown(path: str) -> str:
    """A name that is not UTF-8 gets escapes, so that it can be written as JSON."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
