"""Exception types for bad input and for a broken setup. Any other exception is a bug in mailstencil."""

import traceback
from pathlib import PurePath


class BadInput(Exception):
    """One mail or record cannot be used; the rest goes on. The message names the cause and quotes no mail."""


class CannotRun(Exception):
    """A setting, file or service is wrong or failing. The run stops, commits nothing more, and exits with 2."""


class Abandoned(Exception):
    """The work on one mail was too slow, or fatal to its process. The fault is ours, and the message quotes no mail."""


def where(error: BaseException, skip: int = 0) -> str:
    """The file and line at which an exception was raised, or so many calls further out."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = frames[max(0, len(frames) - 1 - skip)]
    return f"{PurePath(frame.filename).name}:{frame.lineno}"


def describe_bug(error: BaseException) -> str:
    """Say where our code raised. The exception's own message is left out, as it may quote the mail."""
    if isinstance(error, Abandoned):
        return str(error)
    return f"a bug in mailstencil: {type(error).__name__} at {where(error)}"


def too_large(max_bytes: int) -> str:
    """The cause given for a mail past the size limit."""
    size = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes:,} bytes"
    return f"the mail is larger than {size}; --max-mail-mb raises the limit"
