"""Joins a mail's leaves into the lines that a person sees, and finds the form of each.

A mail differs from the last one of its structure in a few leaves, and those mostly in their digits. So the compiled
`read_lines` leaves a trace of each, and looks only at what changed. The caches live in memory and change no answer.
"""

import re
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from itertools import accumulate, compress, pairwise
from operator import and_, attrgetter, or_
from unicodedata import normalize

from ...schemas.shape import GLUED, HIDDEN, INLINE, LINE, RAISED, ROW, Shape
from ..structure.leaf_cache import zeroed
from .forms import LONGEST, Form, form_of
from .leaf_joins import mend

LEAVES, CHARACTERS = 2000, 60_000  # read of one mail; what matters stands near the top
_KANA_OR_HAN = re.compile("[ぁ-鿿]")
_WIDE_NUMBER = re.compile("[０-９]+(?:[，．：／－][０-９]+)*")  # read as its ASCII twin, which is as long
_CUES = attrgetter("cues")
FRAMES = 1024
EARLIER = 3  # outlines that a frame keeps beside its last: a sender's templates often share one structure
LONGEST_TRACE = 40_000  # bytes; a frame forgets a longer mail, and its forms


def plain_read_lines(
    starts: list[int],
    marks: bytes,
    subject: str,
    leaves: list[str],
    form_of: Callable[[bytes], Form],
    trace: bytes,
    forms: list[Form],
) -> tuple[Sequence[str], list[Form], bytes]:
    """The lines, their forms and a trace. `starts` has each line's first leaf.

    The `trace` and `forms` of an earlier mail of the frame only save time. Here, a trace only shows its mail's size.
    """
    lines = [subject]
    for first, end in pairwise([*starts[1:], len(leaves)]):
        line = leaves[first]
        if end > first + 1:
            rest = [_joint(marks[leaf - 1], marks[leaf]) + leaves[leaf] for leaf in range(first + 1, end)]
            line = mend(line + "".join(rest))
        lines.append(line)
    masked = zeroed("\n".join(lines))
    return lines, list(map(form_of, masked.split(b"\n"))), masked


def _joint(before: int, marks: int) -> str:
    return ("\0" if marks & GLUED else " ") + ("\x01" if marks & ~before & RAISED else "")


try:
    from .line_scan import length_of, read_lines
except ImportError:
    read_lines = plain_read_lines

    def length_of(leaves: list[str]) -> int:
        return sum(map(len, leaves))


class Outline:
    """A run of forms. Mails that differ only in digits share one, and with it all that was worked out from it."""

    __slots__ = ("cues", "forms", "memo")

    def __init__(self, forms: list[Form]) -> None:
        self.forms = forms
        self.cues: int = reduce(or_, set(map(_CUES, forms)), 0)
        self.memo: dict[object, object] = {}


class Frame:
    """How the leaves of one structure make lines. Line 0 is the subject."""

    __slots__ = ("_earlier", "_outline", "_trace", "breaks", "hidden", "leaves", "line_marks", "marks")

    def __init__(self, breaks: bytes, marks: bytes) -> None:
        if breaks and breaks[0] == INLINE:
            breaks = bytes([ROW]) + breaks[1:]
        self.leaves = [-1, *compress(range(len(breaks)), breaks)]  # the first leaf of each line
        self.breaks = bytes([ROW]) + breaks.replace(bytes([INLINE]), b"")  # what stands before each line
        self.marks = marks
        # For each line, the marks that all of its leaves have, and whether some have more.
        self.line_marks = [(0, False)] + [
            _shared(marks[first:end]) for first, end in pairwise([*self.leaves[1:], len(marks)])
        ]
        self.hidden = [line for line, (shared, _) in enumerate(self.line_marks) if shared & HIDDEN]
        self._trace, self._outline = b"", Outline([])  # of the last mail that had other forms
        self._earlier: list[Outline] = []

    def read(self, subject: str, leaves: list[str]) -> tuple["Frame", Sequence[str], Outline]:
        outline = self._outline
        lines, forms, trace = read_lines(self.leaves, self.marks, subject, leaves, form_of, self._trace, outline.forms)
        if forms is not outline.forms and forms != outline.forms:
            outline = next((earlier for earlier in self._earlier if earlier.forms == forms), None) or Outline(forms)
            if len(trace) <= LONGEST_TRACE:
                self._earlier = [self._outline, *(one for one in self._earlier if one is not outline)][:EARLIER]
                self._trace, self._outline = trace, outline
        return self, lines, outline


@lru_cache(maxsize=4096)
def _shared(marks: bytes) -> tuple[int, bool]:
    kinds = {mark & ~GLUED for mark in marks}
    return reduce(and_, kinds), len(kinds) > 1


_frame = lru_cache(maxsize=FRAMES)(Frame)


def body_lines(shape: Shape) -> tuple[Frame, Sequence[str], Outline]:
    leaves, breaks, marks = shape.leaves, shape.layout.breaks, shape.marks
    if not shape.subject.isascii() and _KANA_OR_HAN.search(shape.subject):
        leaves = [_WIDE_NUMBER.sub(lambda number: normalize("NFKC", number[0]), leaf) for leaf in leaves[: LEAVES + 1]]
    if len(leaves) > LEAVES or length_of(leaves) > CHARACTERS:
        leaves = [leaf[:LONGEST] for leaf in leaves[:LEAVES]]
        leaves = leaves[: bisect([*accumulate(map(len, leaves))], CHARACTERS)]
        breaks, marks = breaks[: len(leaves)], marks[: len(leaves)]
    return _frame(breaks, marks).read(shape.subject.replace("\n", " ").replace("\0", ""), leaves)


def loose_lines(texts: Sequence[str]) -> tuple[Frame, Sequence[str], Outline]:
    """The lines of a document or of pictures, which have no subject."""
    leaves = [" ".join(text.replace("\0", "").split()) for text in texts]
    return _frame(bytes([LINE]) * len(leaves), bytes(len(leaves))).read("", leaves)
