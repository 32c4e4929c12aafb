"""Describes a value by keyed hashes of the words around it, and compares two such descriptions.

A *cue* is the hash of a word, keyed by the sender's domain, or one of three small numbers: UNKNOWN for text that
varies, EDGE for the end of a line, and VALUE for a date, an amount or the like.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import count
from operator import mul

from msgspec import Struct

from ...schemas.extraction import Surroundings
from ...schemas.shape import CELL, ROW
from ..privacy.hashes import Memo
from ..privacy.keys import Keys
from .units import ADDRESS, MARK, WORD, Unit

UNKNOWN, EDGE, VALUE = range(3)
LABEL, AFTER, NEIGHBOUR = 4, 4, 2  # cues kept
CAPTION_WORDS = 4  # a longer line before a value is a sentence, unless it ends in a colon
ROW_LINES = 24  # the most lines in a row whose columns are counted
SKIPPED = 3  # lines without words, such as a cell with a colon, that may part a label from its value
Cue = Callable[[str], int]


@lru_cache(maxsize=2)
def _memo(keys: Keys) -> Memo:
    return Memo(keys, "\4", str)


@lru_cache(maxsize=1024)
def cue_of(keys: Keys, domain: str) -> Cue:
    """The function that hashes a text for one sender domain."""
    memo, prefix = _memo(keys), f"{domain} "
    return lambda text: (memo[prefix + text] >> 32) + VALUE + 1


def is_word(cue: int) -> bool:
    return cue > VALUE


class Line(Struct, frozen=True, gc=False):
    """A line's words and values, without its marks."""

    cues: tuple[int, ...]
    colons: frozenset[int]  # the positions that a colon or `#` precedes; the length of `cues` if it ends the line
    sentence: bool = False  # it ends as one


def line_of(units: Sequence[Unit], cue: Cue) -> tuple[Line, list[Unit]]:
    """A line of which all words are taken as fixed, and the unit behind each of its cues."""
    kept: list[Unit] = []
    colons = set()
    for unit in units:
        if unit.kind not in (MARK, ADDRESS):
            kept.append(unit)
        elif unit.text in (":", "：", "#"):
            colons.add(len(kept))
    cues = tuple([cue(unit.text) if unit.kind == WORD else VALUE for unit in kept])
    return Line(cues, frozenset(colons), bool(units) and units[-1].text in (".", "!", "?", ",")), kept


class Lines:
    """The lines of one mail, each made when it is first needed. `breaks` says what stands before each."""

    def __init__(self, line: Callable[[int], Line], breaks: bytes) -> None:
        self.line, self.breaks, self._ended = line, breaks, breaks + bytes([ROW])

    def label(self, line: int, first: int) -> tuple[int, ...]:
        """The cues before a position in a line, the nearest first. Before the first stand those of another line."""
        if first:
            return _run(self.line(line).cues[first - 1 :: -1], LABEL)
        labelling = self.label_line(line)
        return (EDGE,) if labelling is None else _run(self.line(labelling).cues[::-1], LABEL)

    def around(self, line: int, first: int, end: int) -> Surroundings:
        """The surroundings of the value that takes the cues from `first` up to `end` of a line."""
        own, label = self.line(line), self.label(line, first)
        labelling = line if first else self.label_line(line)
        if labelling is None or not has_word(label):
            captioned = False
        elif first:
            captioned = first in own.colons or (first < CAPTION_WORDS and end == len(own.cues) and not own.sentence)
        else:
            caption = self.line(labelling)
            short = len(caption.cues) <= CAPTION_WORDS and not caption.sentence and VALUE not in caption.cues
            beside = self.breaks[line] == CELL and caption.cues[0] != VALUE
            captioned = short or beside or len(caption.cues) in caption.colons
        above, head = self.previous(line if labelling is None else labelling), self.head_line(line)
        return Surroundings(
            label=label,
            after=_run(own.cues[end:], AFTER),
            above=() if above is None else _run(self.line(above).cues[::-1], NEIGHBOUR),
            below=_run(self.line(line + 1).cues, NEIGHBOUR) if 0 < line < len(self.breaks) - 1 else (),
            head=0 if head is None else head_cue(self.line(head).cues),
            row=0 if captioned else self._row(line),
            captioned=captioned,
        )

    def _row(self, line: int) -> int:
        start, end = self._row_lines(line)
        if self.breaks.count(CELL, start, end) < 2:
            return 0
        cells = (self.line(at).cues for at in range(start, end) if at != line)
        words = sum(sum(cues) for cues in cells if all(map(is_word, cues)))
        return words and words + self.breaks.count(CELL, start, line + 1)

    def _row_lines(self, line: int) -> tuple[int, int]:
        """Where the row of a line starts and ends. Of a very long row, nothing."""
        start = self.breaks.rfind(ROW, max(line - ROW_LINES, 1), line + 1)
        end = self._ended.find(ROW, line + 1, line + ROW_LINES)
        return (start, end) if start > 0 and end > 0 else (0, 0)

    def previous(self, line: int) -> int | None:
        """The nearest line of the body before this one that has words or values."""
        for at in range(line - 1, max(line - 1 - SKIPPED, 0), -1):
            if self.line(at).cues:
                return at
        return None

    def label_line(self, line: int) -> int | None:
        """The line that may label a value which opens its own. A row's last cell does not label the next row."""
        before = self.previous(line)
        return None if before is None or (self.breaks[line] == ROW and self.breaks[before] == CELL) else before

    def head_line(self, line: int) -> int | None:
        """The line that heads this one's column, if the row before has only words, and as many cells."""
        breaks = self.breaks
        start, end = self._row_lines(line)
        before = breaks.rfind(ROW, max(start - ROW_LINES, 1), start)
        if before < 0:
            return None
        heads = [before, *(at for at in range(before, start) if breaks[at] == CELL)]
        if len(heads) < 2 or len(heads) != 1 + breaks.count(CELL, start, end):
            return None
        if not all(is_word(cue) for at in range(before, start) for cue in self.line(at).cues):
            return None
        return heads[breaks.count(CELL, start, line + 1)]


def head_cue(cues: Iterable[int]) -> int:
    """One number for all the words of a column's head."""
    return sum(map(mul, count(1), cues))


def _run(cues: Sequence[int], most: int) -> tuple[int, ...]:
    """The first few cues. Varying text ends them, since nobody knows how many words it has."""
    run = (*cues[:most], EDGE)[:most]
    return run[: run.index(UNKNOWN)] if UNKNOWN in run else run


def same_start(ours: Sequence[int], theirs: Sequence[int]) -> bool:
    """Whether two runs of cues agree as far as both are known."""
    return ours[: len(theirs)] == theirs[: len(ours)]


def has_word(run: Sequence[int]) -> bool:
    """Whether the nearest cue of a run is a word."""
    return bool(run) and run[0] > VALUE


def _agreement(ours: Sequence[int], theirs: Sequence[int], weights: Sequence[int]) -> float:
    """The weights of the positions that agree. Any line has an edge and many have values, so those count less."""
    triples = zip(ours, theirs, weights, strict=False)
    return sum(weight if is_word(one) else 0.25 for one, other, weight in triples if one == other)


def in_same_cell(ours: Surroundings, theirs: Surroundings) -> bool:
    """Whether two values stand under the same head, or in the same column of rows with the same words."""
    return 0 != ours.head == theirs.head or 0 != ours.row == theirs.row


def similarity(ours: Surroundings, theirs: Surroundings) -> float:
    """How well two surroundings agree: 4 for the nearest word of the label, and less for those further off."""
    return (
        _agreement(ours.label, theirs.label, (4, 2, 1, 1))
        + _agreement(ours.after, theirs.after, (2, 1, 1, 1))
        + _agreement(ours.above, theirs.above, (1, 1))
        + _agreement(ours.below, theirs.below, (1, 1))
        + 4 * in_same_cell(ours, theirs)
    )
