"""Turns a line into its *pattern*: its fixed words, and the type of each value between them."""

from collections.abc import Callable, Sequence
from itertools import compress, count, groupby
from operator import not_
from typing import cast

from msgspec import Struct

from ...schemas.fields import SlotType
from ..structure.leaf_cache import zeroed
from ..values.dates import Span
from .surroundings import UNKNOWN, VALUE, Cue, Line
from .units import ADDRESS, MARK, WORD, Unit, units_of
from .wording import Counts, Keyed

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
    return units[colon].start if colon and sum(unit.kind == WORD for unit in units[:colon]) <= SHORT else 0


def _by_chance(words: list[Unit], fixed: set[Unit]) -> set[Unit]:
    """The stray words, such as "the" and "of", that free text shares with other free text."""
    varying = sum(unit not in fixed for unit in words) if fixed else 0
    if varying < FREE_TEXT or 2 * varying <= len(words):
        return set()
    runs = [list(run) for is_fixed, run in groupby(words, fixed.__contains__) if is_fixed]
    return {unit for run in runs if len(run) <= (1 if {words[0], words[-1]} & {*run} else 2) for unit in run}


class _Form(Struct, gc=False):
    """What is known of the varying lines that differ only in their digits."""

    keyed: Keyed
    doubted: tuple[int, ...]  # keys under which a few of its words are fixed, perhaps for another line's sake
    typed: tuple[Span, ...]  # its dates, numbers and the like, if some of them may be constant
    parted: dict[tuple[bool, ...], Parted]  # by which doubts hold, and by which of those values are constant


class Parter:
    """Parts the lines of one template's mails. Equal patterns are one object. Its caches change no answer."""

    def __init__(self, counts: Counts, cue: Cue, patterns: dict[Pattern, Pattern]) -> None:
        self.counts, self._cue, self._patterns = counts, cue, patterns
        self._fixed: dict[str, Parted] = {}  # the lines that are fixed as a whole
        self._keys: dict[str, Keyed] = {}  # of those
        self._forms: dict[bytes, _Form] = {}

    def lines(self, lines: Sequence[str]) -> list[Parted]:
        if len(self._fixed) + len(self._forms) > CACHED_LINES:
            self._fixed, self._keys, self._forms = {}, {}, {}
        parted = list(map(self._fixed.get, lines))
        unknown = list(compress(count(), map(not_, parted)))
        is_fixed_line, varying = self.counts.is_fixed_line, []
        for at in unknown:
            if is_fixed_line(line := lines[at]):
                parted[at] = self._fixed[line] = self._part(units_of(line), lambda _: True, lambda _: False)
                self._keys[line] = self.counts.keyed(line)
            else:
                varying.append(at)
        taken: set[int] = set()
        for at in varying:
            parted[at] = self._varying(lines[at], lines, taken)
        return cast(list[Parted], parted)

    def _varying(self, line: str, lines: Sequence[str], taken: set[int]) -> Parted:
        """`taken` is filled with the keys of the mail's fixed lines when they are first needed."""
        form = self._forms.get(masked := zeroed(line)) or self._forms.setdefault(masked, self._form(line))
        case: tuple[bool, ...] = ()
        if form.doubted:
            # "The" is no fixed word of a product's name just because a fixed sentence opens with it.
            if not taken:
                taken.update([0], *filter(None, map(self._keys.get, lines)))
            case = tuple([key in taken for key in form.doubted])
        if form.typed:
            case += tuple([self.counts.is_constant(form.keyed, line[start:end]) for start, end in form.typed])
        if (parted := form.parted.get(case)) is None:
            units = units_of(line)
            fixed = self._fixed_words(units, form.keyed, {*compress(form.doubted, case)})
            constant = {start for start, _ in compress(form.typed, case[len(form.doubted) :])}
            parted = form.parted[case] = self._part(units, fixed.__contains__, lambda unit: unit.start not in constant)
        return parted

    def _form(self, line: str) -> _Form:
        counts, units = self.counts, units_of(line)
        keyed, words = counts.keyed(line), [unit.text for unit in units if unit.kind == WORD]
        sizes = [counts.count_fixed(key, words) for key in keyed]
        doubted = [key for key, size in zip(keyed, sizes, strict=True) if 0 < 3 * size <= 2 * len(words)]
        typed = tuple([(unit.start, unit.end) for unit in units if unit.kind not in (WORD, MARK)])
        # The line is not fixed, so if its words are, its only value varies. A line of digits is fixed only as a whole.
        plain = not any(sizes) or (len(typed) == 1 and max(sizes) == len(words))
        return _Form(keyed, tuple([key for key in doubted if not counts.is_open(key)]), () if plain else typed, {})

    def _fixed_words(self, units: Sequence[Unit], keyed: Keyed, refuted: set[int]) -> set[Unit]:
        counts, words = self.counts, [unit for unit in units if unit.kind == WORD]
        fixed = {unit for key in keyed if key not in refuted for unit in words if counts.is_fixed(key, unit.text)}
        if end := _caption_end(units):
            caption = [unit for unit in words if unit.start < end]
            fixed.update(caption if all(counts.recurs(keyed, unit.text) for unit in caption) else ())
        return fixed - _by_chance([unit for unit in words if unit.start >= end], fixed)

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

    def listed(self, line: str, fixed: frozenset[str]) -> Parted:
        """Part a row of a list, of which only these words are fixed."""
        return self._part(units_of(line), lambda unit: unit.text in fixed, lambda _: True)

    def _part(self, units: Sequence[Unit], fixed: Callable[[Unit], bool], varies: Callable[[Unit], bool]) -> Parted:
        parted = part(units, fixed, varies, self._cue)
        return Parted(self._patterns.setdefault(parted.pattern, parted.pattern), parted.spans)
