"""Locks that admit one process to a folder. The system frees them when their holder dies."""

import fcntl
from pathlib import Path
from typing import TextIO

from ..models.errors import CannotRun


def lock(path: Path, *, refusal: str | None) -> TextIO:
    """Open a file for appending. It is locked until closed, here and in every child that inherits it.

    If another has the lock, raises CannotRun with the `refusal`, or waits where that is None.
    """
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX if refusal is None else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BaseException as error:
        file.close()
        if isinstance(error, BlockingIOError):
            raise CannotRun(refusal) from None
        raise
    return file
