"""Splits a file of JSON into its objects: one on each line, one in the whole file, or an array of them."""

import re
from collections.abc import Iterator
from itertools import count

from msgspec import DecodeError, Raw, json

from ...models.errors import BadInput
from .files import HEAD_BYTES, File, Transcoded, rewind

_JSON = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+[\[{][\s\0]*+[\"{]")  # also in UTF-16
# An array, or an object whose first line does not end it. If a new object follows, that line was only cut short.
_ONE_VALUE = re.compile(rb"\s*+(?:\[|\{(?!.*\}\s*?$).*\n++(?!\{))", re.MULTILINE)


class _WithLineFeeds(Transcoded):
    def read(self, count: int) -> bytes:
        """JSON has a CR only between its tokens."""
        return super().read(count).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def is_feed(start: bytes) -> bool:
    return _JSON.match(start) is not None


def split_feed(start: bytes, file: File, longest: int) -> Iterator[tuple[int, bytes | None]]:
    """Each object with its line or place in the array, which is 0 for the only one. None stands for one too long."""
    text = _WithLineFeeds(rewind(start, file))
    start = text.read(HEAD_BYTES)
    stream = rewind(start, text)
    if _ONE_VALUE.match(start):
        whole = stream.read(longest + 1)
        if len(whole) > longest:
            raise BadInput(f"a JSON value of over {longest >> 20} MB: write one mail a line")
        try:
            yield from enumerate(map(bytes, json.decode(whole, type=list[Raw])), 1)
        except (DecodeError, RecursionError):
            yield 0, whole
        return
    for number in count(1):
        if not (line := stream.readline(longest)):
            return
        if len(line) == longest:
            while (line := stream.readline(HEAD_BYTES)) and not line.endswith(b"\n"):
                pass
            yield number, None
        elif not line.isspace():
            yield number, line
