"""From the paths that a user names to the mail in them."""

import mailbox
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ...models.errors import CannotRun
from ...schemas.mail import Rejected
from .found import Found


def _files(paths: Sequence[str]) -> list[Path]:
    files = []
    for path in map(Path, paths):
        if str(path) != "-" and not path.exists():
            raise CannotRun(f"{path}: no such file or folder")
        files += sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    return files


def total_bytes(paths: Sequence[str]) -> int | None:
    return None if "-" in paths else sum(file.stat().st_size for file in _files(paths))


def read_paths(
    paths: Sequence[str], progress: Callable[[int], None] | None = None, *, max_bytes: int = 50_000_000
) -> Iterator[Found | Rejected]:
    for file in _files(paths):
        raw = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
        if raw.startswith(b"From ") and b"\n\nFrom " in raw and file.suffix != ".eml":
            box = mailbox.mbox(file)
            for number, key in enumerate(box.keys(), 1):
                yield Found(box.get_bytes(key), f"{file}#{number}")
        else:
            yield Found(raw, str(file))
        if progress:
            progress(len(raw))
