"""Reads back the events that `classify` or a worker wrote."""

import io
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, cast

from msgspec import DecodeError, json

from ..models.errors import CannotRun
from ..schemas.event import Event
from ..schemas.mail import Rejected

Reject = Callable[[Rejected], None]
LONGEST_LINE = 16 << 20  # characters; an event is a few thousand
_HEAD = 256  # bytes that tell events from mail
_decode = json.Decoder(Event).decode


def events_in(file: BinaryIO, name: str, reject: Reject) -> Iterator[Event] | None:
    """The events in a file of JSON lines. None, with nothing read, if the file holds no JSON."""
    head = cast(io.BufferedReader, file).peek(_HEAD)[:_HEAD]
    encoding = "utf-16" if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"  # PowerShell's `>` writes it
    start = head.decode(encoding, "ignore").lstrip()
    if start.startswith("[") or start.partition("\n")[0].strip() == "{":
        raise CannotRun(f"{name}: events must stand one a line, as classify writes them and `jq -c` keeps them")
    if start and not start.startswith("{"):
        return None
    return decode_events(_lines(io.TextIOWrapper(file, encoding, "surrogateescape"), name), reject)


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[tuple[str, str]]:
    try:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
            if len(line) == LONGEST_LINE:
                raise CannotRun(f"{name}:{number}: the line is longer than {LONGEST_LINE >> 20} MB, so it is no event")
            if not line.isspace():
                yield f"{name}:{number}", line.lstrip("\ufeff")  # files that were joined each bring their mark
    except UnicodeError:
        raise CannotRun(f"{name}: the file is cut off, or is not {text.encoding}") from None


def decode_events(lines: Iterable[tuple[str, str | bytes]], reject: Reject) -> Iterator[Event]:
    """Takes each event's JSON with its origin."""
    for origin, line in lines:
        try:
            event = _decode(line)
        except DecodeError as error:
            reject(Rejected(origin=origin, cause=f"not an event: {error}"))
        except UnicodeError:
            reject(Rejected(origin=origin, cause="not an event: it is not UTF-8"))
        else:
            if event.schema > 1:
                raise CannotRun(f"{origin}: a later release of mailstencil wrote this event")
            yield event
