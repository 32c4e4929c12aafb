"""Walks the files and folders that a user names, and yields the tables in them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from ...models.errors import CannotRun
from ...schemas.mail import Rejected
from ...schemas.tables import Block, InputOptions
from .documents import Note, encodable, read_document


def list_files(paths: Sequence[str]) -> list[str]:
    """The files at these paths; those of a folder in name order, without hidden ones."""
    files = []
    for name in paths:
        if name != "-" and not Path(name).exists():
            raise CannotRun(f"{name}: no such file or folder")
        if name != "-" and Path(name).is_dir():
            inside = (file for file in sorted(Path(name).rglob("*")) if file.is_file())
            files += [str(file) for file in inside if not any(part[0] == "." for part in file.relative_to(name).parts)]
        else:
            files.append(name)
    return files


def read_files(files: Sequence[str], reading: InputOptions, note: Note) -> Iterator[Block | Rejected]:
    """As `read_document`, for each file in turn; `-` is standard input."""
    for name in files:
        try:
            file = nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb")  # noqa: SIM115
        except OSError as error:
            yield Rejected(origin=encodable(name), cause=error.strerror or "cannot be opened")
            continue
        with file as source:
            yield from read_document(source, encodable(name), reading, note)
