"""Joins a mail's leaves into the lines that a person sees, and finds the form of each.

A mail differs from the last one of its structure in a few leaves, and those mostly in their digits. So only the lines
that changed are joined and looked up again. The caches live in memory only and change no answer.
"""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, compress
from operator import ne

from ...schemas.shape import GLUED, LINE, ROW, Shape
from .forms import Form
from .labels import Label
from .spans import LONGEST

LEAVES, CHARACTERS = 2000, 60_000  # read of one mail; what matters stands near the top
FRAMES = 1024
REMEMBERED_CHARACTERS = 20_000  # of the last mail of a frame
CACHED_BYTES = 8_000_000  # of forms, in each of two generations
FORM_BYTES = 700  # what a form takes beside its text
_MASK = bytes.maketrans(b"123456789", b"000000000")
# Two leaves with no space between them are one word, unless a style sheet, which is not read, must have parted them.
_SEAM = re.compile(r"\0(?:(?<=[a-z]\0)(?=[A-Z0-9])|(?<=[A-Z0-9]\0)(?=[A-Z][a-z]))")
_ADDRESS = re.compile(rb"(?<![\w.+-])(?:https?://[!-~]+|www\.[!-~]+|[\w.+-]+@[\w-]+\.[\w.-]*\w)")
_CENTS = re.compile(r"\0(?<=[0-9]\0)(?=[0-9]{2}(?![0-9]))")
_PRICED = re.compile(r"[$€£][ \0]?[0-9]{1,6}\0|(?<![^ \n])[0-9]{1,6}\0[0-9]{2}[ \0]{0,2}€")


class _Forms(dict[bytes, Form]):
    def __init__(self) -> None:
        self._older: dict[bytes, Form] = {}
        self._bytes = 0

    def __missing__(self, key: bytes) -> Form:
        if b"@" in key or b"://" in key or b"www." in key:
            # Addresses hold no label or value, and would make each person's line a form of its own.
            blanked = _ADDRESS.sub(lambda address: b" " * len(address[0]), key).rstrip()
            if blanked != key:
                return self[blanked]
        self._bytes += FORM_BYTES + 3 * len(key)
        if self._bytes > CACHED_BYTES:
            self._older, self._bytes = dict(self), 0
            self.clear()
        form = self[key] = self._older.get(key) or Form(key.decode())
        return form


_form = _Forms().__getitem__


class Outline:
    """A run of forms. Mails that differ only in digits share one, and with it all that was worked out from it."""

    __slots__ = ("cues", "forms", "labels", "memo", "wanted")

    def __init__(self, forms: list[Form], alike: "Outline | None" = None) -> None:
        """`alike` has the same labels and cues."""
        self.forms = forms
        self.memo: dict[object, object] = {}
        self.labels: list[tuple[int, Label]] = alike.labels if alike else []
        self.wanted: dict[str, list[tuple[int, Label]] | None] = alike.wanted if alike else {}  # by category
        cues = 0
        for line, form in enumerate(() if alike else forms):
            cues |= form.cues
            for label in form.labels:
                self.labels.append((line, label))
        self.cues: int = alike.cues if alike else cues


Lines = tuple[list[str], Outline]


class Frame:
    """How the leaves of one structure make lines. Line 0 is the subject."""

    __slots__ = ("_last", "_line_of", "_pattern", "_patterns", "breaks", "leaves")

    def __init__(self, breaks: bytes, marks: bytes) -> None:
        self.leaves = [-1]  # the first leaf of each line
        self._line_of: list[int] = []
        self._patterns = ["%s"]
        for leaf, gap in enumerate(breaks):
            if gap or not leaf:
                self.leaves.append(leaf)
                self._patterns.append("%s")
            else:
                self._patterns[-1] += "\0%s" if marks[leaf] & GLUED else " %s"
            self._line_of.append(len(self.leaves) - 1)
        self.breaks = bytes([ROW, *(breaks[leaf] or ROW for leaf in self.leaves[1:])])  # what stands before each line
        self._pattern = "\n".join(self._patterns)
        self._last: tuple[list[str], Lines] | None = None

    def read(self, subject: str, leaves: list[str]) -> Lines:
        subject = subject.replace("\n", " ").replace("\0", "")
        if self._last:
            before, (lines, outline) = self._last
            changed = set(compress(self._line_of, map(ne, leaves, before)))
            if 3 * len(changed) < len(lines):
                return self._amend(lines.copy(), outline, changed, subject, leaves)
        text = _mend(self._pattern % (subject, *leaves))
        read = text.split("\n"), Outline([*map(_form, text.encode(errors="replace").translate(_MASK).split(b"\n"))])
        self._last = (leaves, read) if len(text) <= REMEMBERED_CHARACTERS else None
        return read

    def _amend(self, lines: list[str], outline: Outline, changed: set[int], subject: str, leaves: list[str]) -> Lines:
        forms, alike = outline.forms, True
        if subject != lines[0]:
            changed.add(0)
        for line in changed:
            first, pattern = self.leaves[line], self._patterns[line]
            if len(pattern) > len("%s"):
                text = _mend(pattern % tuple(leaves[first : first + pattern.count("%")]))
            else:
                text = leaves[first] if line else subject
            lines[line] = text
            if (form := _form(text.encode(errors="replace").translate(_MASK))) is not forms[line]:
                alike = alike and form.cues == forms[line].cues and form.labels == forms[line].labels
                forms = forms.copy() if forms is outline.forms else forms
                forms[line] = form
        if forms is outline.forms:
            return lines, outline
        read = lines, Outline(forms, outline if alike else None)
        self._last = (leaves, read) if sum(map(len, lines)) <= REMEMBERED_CHARACTERS else None
        return read


def _mend(text: str) -> str:
    """Close the seams between leaves that touch."""
    return _CENTS.sub(_raised_cents, _SEAM.sub(" ", text)).replace("\0", "") if "\0" in text else text


def _raised_cents(seam: re.Match[str]) -> str:
    """A price in the manner of `$12<sup>99</sup>` has its point at the seam."""
    text, place = seam.string, seam.start()
    near = _PRICED.finditer(text, max(place - 8, 0), place + 6)
    return "." if any(price.start() < place < price.end() for price in near) else ""


_frame = lru_cache(maxsize=FRAMES)(Frame)


def body_lines(shape: Shape) -> tuple[Frame, Lines]:
    leaves = shape.leaves
    if len(leaves) > LEAVES or sum(map(len, leaves)) > CHARACTERS:
        leaves = [leaf[:LONGEST] for leaf in leaves[:LEAVES]]
        leaves = leaves[: bisect([*accumulate(map(len, leaves))], CHARACTERS)]
    frame = _frame(shape.layout.breaks[: len(leaves)], shape.marks[: len(leaves)])
    return frame, frame.read(shape.subject, leaves)


def loose_lines(lines: Sequence[str]) -> tuple[Frame, Lines]:
    """The lines of a document or of pictures, which have no subject."""
    frame = _frame(bytes([LINE]) * len(lines), b"")
    return frame, frame.read("", [" ".join(line.replace("\0", "").split()) for line in lines])
