"""Turns a line into its *pattern*: its fixed words, and the type of each value between them."""

from collections.abc import Callable, Sequence
from itertools import groupby

from msgspec import Struct

from ...schemas.fields import SlotType
from ..structure.leaf_cache import zeroed
from ..values.dates import Span
from .surroundings import UNKNOWN, VALUE, Cue, Line
from .units import ADDRESS, MARK, WORD, Unit, units_of
from .wording import Counts

CACHED_LINES = 1500  # of one template
SHORT = 6  # words of a label, or of a status that follows one
SENTENCE = 4  # words
FREE_TEXT = 6  # varying words in a line; two names and a word between them have fewer
_COLONS = (":", "：")
_SEPARATORS = frozenset("|→•·×x")
_BULLETS = frozenset("-*+•·–")
_BRACKETS = {")": "(", "]": "["}
_WHOLE_VALUES = ("amount", "date", "time")  # never part of a name
TYPES: dict[str, SlotType] = {"amount": "amount", "date": "date", "time": "time", "id": "id", "number": "number"}


class Value(Struct, frozen=True, gc=False):
    """A value of a pattern."""

    at: int  # its position among the line's cues
    type: SlotType
    varies: bool  # False for a date, a number or the like that all mails have had


class Pattern(Struct, frozen=True, gc=False, cache_hash=True):
    """What lines have in common that differ only in their values."""

    line: Line
    words: tuple[str, ...]  # for each cue its word, or "" for a value
    values: tuple[Value, ...]
    stops: frozenset[int] = frozenset()  # the positions that a comma or a full stop precedes
    bulleted: bool = False
    status: int | None = None  # where a few fixed words start that may be a value in another mail, such as "Paid"


class Parted(Struct, frozen=True, gc=False):
    """A line's pattern, with the span of each value, and last that of its status."""

    pattern: Pattern
    spans: tuple[Span, ...]


def part(units: Sequence[Unit], fixed: Callable[[Unit], bool], varies: Callable[[Unit], bool], cue: Cue) -> Parted:
    """Part a line, given which words are fixed and which values vary. Adjacent varying words make one text."""
    words: list[str] = []
    cues: list[int] = []
    spans: list[Span] = []
    values: list[Value] = []
    colons, stops = set(), set()
    pieces = _pieces(units, fixed)
    for piece in pieces:
        if piece.kind == MARK:
            if piece.text in (*_COLONS, "#"):
                colons.add(len(cues))
            elif piece.text in ",.;!?|(":
                stops.add(len(cues))
            continue
        if piece.kind != WORD:
            values.append(Value(len(cues), TYPES.get(piece.kind, "text"), piece.kind == "text" or varies(piece)))
            spans.append((piece.start, piece.end))
        words.append(piece.text if piece.kind == WORD else "")
        cues.append(cue(piece.text) if piece.kind == WORD else VALUE if piece.kind in TYPES else UNKNOWN)
    status = None
    if not values and 0 < len(cues) - (start := min(colons, default=0)) <= SHORT and start <= SHORT:
        status = start
        spans.append(([piece for piece in pieces if piece.kind == WORD][start].start, units[-1].end))
    last = units[-1].text if units else ""
    line = Line(tuple(cues), frozenset(colons), last in (".", "!", "?", ","))
    bulleted = bool(units) and units[0].text in _BULLETS
    return Parted(Pattern(line, tuple(words), tuple(values), frozenset(stops), bulleted, status), tuple(spans))


def _pieces(units: Sequence[Unit], fixed: Callable[[Unit], bool]) -> list[Unit]:
    """The units, with each run of varying words, and the numbers and marks among them, joined as one `text`."""
    pieces: list[Unit] = []
    run: list[Unit] = []
    for unit in units:
        if fixed(unit) if unit.kind == WORD else (unit.kind in _WHOLE_VALUES or unit.text in _SEPARATORS):
            # In a line of a plain-text order, the number before the price is the quantity.
            counted = unit.kind == "amount" and run and run[-1].kind == "number" and run[-1].end - run[-1].start <= 2
            pieces += [*_joined(run[:-1]), run[-1]] if counted else _joined(run)
            pieces.append(unit)
            run = []
        else:
            run.append(unit)
    return pieces + _joined(run)


def _joined(run: list[Unit]) -> list[Unit]:
    if not any(unit.kind == WORD for unit in run):
        return run
    inner = [at for at, unit in enumerate(run) if unit.kind != MARK]
    first, last = inner[0], inner[-1]
    if len(inner) > 1 and run[last].kind == ADDRESS:  # as in `Ann <ann@example.com>`
        return [*_joined(run[:last]), *run[last:]]
    if last + 1 < len(run) and _BRACKETS.get(run[last + 1].text) in [unit.text for unit in run[first:last]]:
        last += 1
    return [*run[:first], Unit(run[first].start, run[last].end, "text"), *run[last + 1 :]]


def _caption_end(units: Sequence[Unit]) -> int:
    """Where the colon stands that ends the few words with which a line opens, or 0."""
    colon = next((at for at, unit in enumerate(units[: 2 * SHORT]) if unit.text in _COLONS), 0)
    return units[colon].start if sum(unit.kind == WORD for unit in units[:colon]) <= SHORT and colon else 0


def _by_chance(words: list[Unit], fixed: set[Unit]) -> set[Unit]:
    """The stray words, such as "the" and "of", that free text shares with other free text."""
    varying = sum(unit not in fixed for unit in words)
    if varying < FREE_TEXT or 2 * varying <= len(words):
        return set()
    runs = [list(run) for is_fixed, run in groupby(words, fixed.__contains__) if is_fixed]
    return {unit for run in runs if len(run) <= (1 if {words[0], words[-1]} & {*run} else 2) for unit in run}


class Parter:
    """Parts the lines of one template's mails. Equal patterns are one object. Its caches change no answer."""

    def __init__(self, counts: Counts, cue: Cue) -> None:
        self.counts, self._cue = counts, cue
        self._by_text: dict[str, Parted] = {}
        self._by_form: dict[bytes, Parted] = {}  # of varying lines with one value, whatever its digits
        self._fixed_keys: dict[str, tuple[int, ...]] = {}
        self._patterns: dict[Pattern, Pattern] = {}

    def lines(self, lines: Sequence[str]) -> list[Parted]:
        known = self._by_text.get
        return [known(line) or self._line(line, lines) for line in lines]

    def _line(self, line: str, lines: Sequence[str]) -> Parted:
        if len(self._by_text) + len(self._by_form) + len(self._patterns) + len(self._fixed_keys) > CACHED_LINES:
            for cache in (self._by_text, self._by_form, self._patterns, self._fixed_keys):
                cache.clear()
        counts = self.counts
        if counts.is_fixed_line(line):
            parted = self._by_text[line] = self._part(units_of(line), lambda _: True, lambda _: False)
            return parted
        form = zeroed(line)
        if known := self._by_form.get(form):
            return known
        units, keyed = units_of(line), counts.keyed(line)
        words = [unit for unit in units if unit.kind == WORD]
        fixed: set[Unit] = set()
        alone = True  # the result does not depend on the mail's other lines
        for key in (keyed.first, keyed.last):
            counted = {unit for unit in words if counts.is_fixed(key, unit.text)}
            if counted - fixed and 3 * len(counted) <= 2 * len(words) and not counts.is_open(key):
                # "The" is no fixed word of a product's name just because a fixed sentence opens with it.
                alone = False
                if any(key in self._keys(other) for other in lines if other != line):
                    continue
            fixed |= counted
        if end := _caption_end(units):
            caption = [unit for unit in words if unit.start < end]
            fixed.update(caption if all(counts.recurs(keyed, unit.text) for unit in caption) else ())
        fixed -= _by_chance([unit for unit in words if unit.start >= end], fixed)
        typed = sum(unit.kind not in (WORD, MARK) for unit in units)
        if alone and (not typed or not words or (typed == 1 and len(fixed) == len(words))):
            parted = self._by_form[form] = self._part(units, fixed.__contains__, lambda _: True)
            return parted
        return self._part(
            units, fixed.__contains__, lambda unit: not counts.is_constant(keyed, line[unit.start : unit.end])
        )

    def _keys(self, line: str) -> tuple[int, ...]:
        """The keys of a line that is fixed as a whole."""
        if (keys := self._fixed_keys.get(line)) is None:
            keyed = self.counts.keyed(line) if self.counts.is_fixed_line(line) else None
            keys = self._fixed_keys[line] = (keyed.first, keyed.last) if keyed else ()
        return keys

    def inserted(self, line: str, labels_next: bool) -> Parted | None:
        """Part a line of an optional block, whose fixed words most mails lack. None if it seems to have none.

        `labels_next` says that the next cell has a value.
        """
        units, keyed = units_of(line), self.counts.keyed(line)
        words = [unit for unit in units if unit.kind == WORD]
        end = _caption_end(units)
        if not end and len(words) >= SENTENCE and all(self.counts.recurs(keyed, unit.text) for unit in words[:2]):
            return self._part(units, lambda unit: self.counts.recurs(keyed, unit.text), lambda _: True)
        if not end and (labels_next or any(unit.kind in (*_WHOLE_VALUES, "id") for unit in units)):
            end = len(line)
        return self._part(units, lambda unit: unit.start < end, lambda _: True) if end else None

    def _part(self, units: Sequence[Unit], fixed: Callable[[Unit], bool], varies: Callable[[Unit], bool]) -> Parted:
        parted = part(units, fixed, varies, self._cue)
        return Parted(self._patterns.setdefault(parted.pattern, parted.pattern), parted.spans)
