"""A mail as the lines that a person sees, each with its form.

The fixed lines of a template, and most that differ only in digits, were met before. So a page of a known template
costs one join, one split and a look-up a line. The caches live in memory only and change no answer.
"""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from ...schemas.shape import GLUED, LINE, ROW, Shape
from .dates import Span, day_order
from .forms import Form
from .labels import Label
from .vocabulary import COUNTRIES, CUES

LEAVES = 2000  # read of one mail
CACHED_BYTES = 8_000_000  # in each of two generations
FORM_BYTES = 700  # what a form takes beside its text
_MASK = bytes.maketrans(b"123456789", b"000000000")
# Two leaves with no space between them are one word, unless a style sheet, which is not read, must have parted them.
_SEAM = re.compile(r"\0(?:(?<=[a-z]\0)(?=[A-Z0-9])|(?<=[A-Z0-9]\0)(?=[A-Z][a-z]))")
_CENTS = re.compile(r"\0(?<=[0-9]\0)(?=[0-9]{2}(?![0-9]))")
_PRICED = re.compile(r"[$€£][ \0]?[0-9]{1,6}\0|[ \n][0-9]{1,6}\0[0-9]{2}[ \0]*€")
_COUNTRY_CUES = {CUES[country]: country for country in COUNTRIES}
_ANY_COUNTRY = sum(_COUNTRY_CUES)
_NO_COUNTRY = frozenset(("co", "io", "ai", "me", "tv", "fm", "ly", "to", "cc", "gg", "so", "sh"))  # sold to everyone


class Find(Struct, frozen=True, gc=False):
    """A value's place, and the label that led to it."""

    role: str
    line: int
    span: Span
    anchor: int
    offset: int = 0  # lines from the label to the value


Found = dict[str, list[Find]]  # by role, or by field


class Frame(NamedTuple):
    """How the leaves of one structure make lines. Line 0 is the subject."""

    pattern: str
    leaves: list[int]  # the first leaf of each line
    breaks: bytes  # what stands before each line


@lru_cache(maxsize=2048)
def _frame(breaks: bytes, marks: bytes) -> Frame:
    joints = ["\n" if gap else "\0" if mark & GLUED else " " for gap, mark in zip(breaks, marks, strict=True)]
    starts = [leaf for leaf, gap in enumerate(breaks) if gap or not leaf]
    pattern = "%s".join(["", "\n", *joints[1:], ""]) if joints else "%s"
    return Frame(pattern, [-1, *starts], bytes([ROW, *(breaks[leaf] or ROW for leaf in starts)]))


def _raised_cents(seam: re.Match[str]) -> str:
    """A price in the manner of `$12<sup>99</sup>` has its point at the seam."""
    return "." if _PRICED.search(seam.string, max(seam.start() - 8, 0), seam.end() + 5) else ""


class _Forms(dict[bytes, Form]):
    def __init__(self) -> None:
        self._older: dict[bytes, Form] = {}
        self._bytes = 0

    def __missing__(self, key: bytes) -> Form:
        self._bytes += FORM_BYTES + 3 * len(key)
        if self._bytes > CACHED_BYTES:
            self._older, self._bytes = dict(self), 0
            self.clear()
        form = self[key] = self._older.get(key) or Form(key.decode())
        return form


_form = _Forms().__getitem__


class Page:
    """The lines of a mail, or of a document or pictures that it carries."""

    __slots__ = ("cues", "day_first", "forms", "frame", "labels", "lines", "shape")

    def __init__(self, shape: Shape, lines: Sequence[str] | None = None) -> None:
        self.shape = shape
        if lines is None:
            self.frame = _frame(shape.layout.breaks[:LEAVES], shape.marks[:LEAVES])
            text = self.frame.pattern % (shape.subject.replace("\n", " "), *shape.leaves[:LEAVES])
            if "\0" in text:
                text = _CENTS.sub(_raised_cents, _SEAM.sub(" ", text)).replace("\0", "")
        else:
            self.frame = Frame("", [-1] * (len(lines) + 1), bytes([ROW] + [LINE] * len(lines)))
            text = "\n".join(["", *(" ".join(line.split()) for line in lines)])
        self.lines = text.split("\n")
        self.forms = list(map(_form, text.encode(errors="replace").translate(_MASK).split(b"\n")))
        self.labels: list[tuple[int, Label]] = []
        self.day_first: bool | None = None  # what the template's earlier mails showed
        cues = 0
        for line, form in enumerate(self.forms):
            cues |= form.cues
            if form.labels:
                for label in form.labels:
                    self.labels.append((line, label))
        self.cues = cues

    def text(self, find: Find) -> str:
        return self.lines[find.line][find.span[0] : find.span[1]]

    def sent(self) -> date | None:
        return date.fromisoformat(self.shape.date[:10]) if self.shape.date else None

    def country(self) -> str | None:
        """By the sender's domain, else the one country that the text names."""
        ending = self.shape.sender_domain.rpartition(".")[2]
        if len(ending) == 2 and ending not in _NO_COUNTRY:
            return ending
        return _COUNTRY_CUES.get(self.cues & _ANY_COUNTRY)

    def shown_order(self) -> bool | None:
        """Whether the day comes first, by the first date of this page that can be read in one way only."""
        for line, form in zip(self.lines, self.forms, strict=True):
            if "0/0" in form.text or "0-0" in form.text:
                for start, end in form.dates:
                    if (order := day_order(line[start:end])) is not None:
                        return order
        return None

    def usual_order(self) -> bool | None:
        """Whether the day comes first, by the country and the language."""
        country = self.country()
        if country in ("us", "ca", "ph"):
            return False if country == "us" and not self.cues & CUES["day_first"] else None
        return True if country or self.cues & CUES["day_first"] else None
