"""The headers in which mail programs note what the owner did with a mail. They are no part of its identity."""

import re
from collections.abc import Iterator
from itertools import product

from .headers import split_head

# Those of Thunderbird; of mutt, Dovecot and other mbox programs, which add a length too; of Evolution, mbsync, Takeout.
STATUS_HEADERS = frozenset(
    """x-mozilla-status x-mozilla-status2 x-mozilla-keys status x-status x-keywords x-label x-uid x-imapbase
    content-length lines x-evolution x-tuid x-gmail-labels""".split()  # noqa: SIM905
)
_STATUS_LINE = re.compile(rb"\n(?:%b):.*+(?:\n[ \t].*+)*+" % "|".join(sorted(STATUS_HEADERS)).encode(), re.IGNORECASE)
_BLANK_LINE = re.compile(rb"\n\r?\n")
_HEAD_BYTES = 1 << 20  # as `mime.MAX_HEADER_BYTES`
_MAY_BE_DELETED = re.compile(rb"\nX-(?:Mozilla-Status|Status|IMAP)")
_MOZILLA = re.compile(rb"(X-Mozilla-Status: )([0-9a-f]{4})|(X-Mozilla-Status2: )([0-9a-f]{8})")
# From Thunderbird's nsMsgMessageFlags.
_READ, _REPLIED, _STARRED, _EXPUNGED, _FORWARDED, _NEW, _IMAP_DELETED = 1, 2, 4, 8, 0x1000, 0x10000, 0x200000
_MBOX_STATUS = re.compile(rb"\nStatus: *(\w*)(\r?)")
_TAKEOUT = ((b"Opened", b"Unread"), (b"Unread", b"Opened"))


def _head(raw: bytes) -> bytes:
    """The headers, with a line end before each."""
    blank = _BLANK_LINE.search(raw, 0, _HEAD_BYTES)
    return b"\n" + raw[: blank.start() if blank else _HEAD_BYTES]


def has_status(raw: bytes) -> bool:
    return _STATUS_LINE.search(_head(raw)) is not None


def without_status(raw: bytes) -> bytes:
    """The mail as it was delivered."""
    head = _head(raw)
    return b"".join((_STATUS_LINE.sub(b"", head)[1:], memoryview(raw)[len(head) - 1 :]))


def is_deleted(raw: bytes) -> bool:
    """Whether an mbox holds this mail only until it is compacted. Dovecot's and pine's own record counts as one."""
    if not _MAY_BE_DELETED.search(head := _head(raw)):
        return False
    _, headers, _ = split_head(head, 1, len(head))
    flags = (headers.get(name, "").strip() for name in ("x-mozilla-status", "x-mozilla-status2"))
    low, high = (int(one, 16) if re.fullmatch(r"[0-9a-fA-F]{1,8}", one) else 0 for one in flags)
    marked = re.fullmatch(r"[AFT]*D[AFT]*", headers.get("x-status", "").strip())
    internal = "x-imap" in headers and "FOLDER INTERNAL DATA" in headers.get("subject", "")
    return bool(low & _EXPUNGED or high & _IMAP_DELETED or marked or internal)


def earlier_forms(raw: bytes) -> Iterator[bytes]:
    """The mail as it is, and as it may have been before its owner read, answered, starred or forwarded it.

    Release 0.1.0 made ids from all of a mail's bytes, so its states know a mail in one of these forms.
    """
    head = _head(raw)
    body = memoryview(raw)[len(head) - 1 :]
    heads = [head]
    if b"\nX-Mozilla-Status" in head:
        changes = product(*((0, flag) for flag in (_READ, _REPLIED, _STARRED, _FORWARDED, _NEW)))
        heads += (_toggled(head, sum(flags)) for flags in changes)
    heads += (_MBOX_STATUS.sub(form, head) for form in (rb"\nStatus: O\2", rb"\nStatus: RO\2", rb"\nStatus: \2", b""))
    heads += (re.sub(rb"(\nX-Gmail-Labels:.*)" + now, rb"\1" + then, head) for now, then in _TAKEOUT)
    for one in dict.fromkeys(heads):
        yield b"".join((one[1:], body))


def _toggled(head: bytes, flags: int) -> bytes:
    def toggle(found: re.Match[bytes]) -> bytes:
        if found[1]:
            return b"%b%04x" % (found[1], int(found[2], 16) ^ flags & 0xFFFF)
        return b"%b%08x" % (found[3], int(found[4], 16) ^ flags & ~0xFFFF)

    return _MOZILLA.sub(toggle, head)
