"""Splitting an mbox as it streams by, in memory bounded by the size limit.

A mail starts at a `From ` line that is followed by a header, and either holds a time or follows a blank line. So a
sentence that starts with "From" splits nothing, even where the writer did not quote it. Thunderbird writes
nothing after the `From `.
"""

import re
from collections.abc import Callable, Iterator

from ...models.mail.encodings import find

CHUNK = 1 << 18  # fits in a core's cache, where a chunk is searched and copied
_LOOKAHEAD = 2048  # a `From ` line and the name of the header after it

_TIMED = rb"From [^\n]{0,900}\d\d?:\d\d[^\n]{0,100}\n"
_SEPARATOR = re.compile(
    rb"(?:%b|(?:(?<=\n\n)|(?<=\n\r\n))From (?:-?|\S{0,300}@\S{1,300}|MAILER-DAEMON) ?\r?\n"
    rb"|From \r?\n(?=X-Mozilla-|X-Account-Key:))(?=>From |[!-9;-~]{1,100}:)" % _TIMED
)
_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s*From (?! *:)[^\r\n]*(?:\r*\n|\r)")
_QUOTED = re.compile(rb"\n>(?=>*From )")


def is_mbox(start: bytes) -> bool:
    return _FIRST.match(start) is not None


def split(start: bytes, read: Callable[[int], bytes], max_bytes: int) -> Iterator[bytes | None]:
    """Each mail of an mbox that begins with `start`, or None for one that is too large."""
    first = _FIRST.match(start)
    data = start[first.end() :] if first else start
    old_mac = bool(first and first[0].endswith(b"\r"))
    earlier: list[bytes] = []  # of the mail in hand, from chunks before `data`
    size = begin = at = 0
    quoted = False
    while True:
        more = read(CHUNK)
        data = (data + more).replace(b"\r", b"\n") if old_mac else data + more
        safe = len(data) - _LOOKAHEAD if more else len(data)
        while 0 <= (found := find(data, b"From ", at, len(data))) < safe:
            at = found + 5
            before = data[found - 1] if found else 0
            if before == 62:  # >
                quoted = True
            elif before == 10 and (separator := _SEPARATOR.match(data, found)):
                yield None if size + found - begin > max_bytes + 2 else _finish(earlier, data, begin, found, quoted)
                earlier, size, quoted = [], 0, False
                begin = at = separator.end()
        if not more:
            yield None if size + len(data) - begin > max_bytes + 2 else _finish(earlier, data, begin, len(data), quoted)
            return
        cut = max(begin, safe - 4)  # four bytes stay, to show a blank line before the next `From `
        size += cut - begin
        if size > max_bytes + 2:
            earlier.clear()
        else:
            earlier.append(data[begin:cut])
        data, begin, at = data[cut:], 0, max(at, safe, cut) - cut


def _finish(earlier: list[bytes], data: bytes, begin: int, end: int, quoted: bool) -> bytes:
    """Take off the blank line that parts mails, and one `>` from each quoted `From `."""
    if earlier:
        data = b"".join([*earlier, memoryview(data)[begin:end]])
        begin, end = 0, len(data)
    if data.endswith(b"\n\n", begin, end):
        end -= 1
    elif data.endswith(b"\n\r\n", begin, end):
        end -= 2
    return _QUOTED.sub(b"\n", data[begin:end]) if quoted else data[begin:end]
