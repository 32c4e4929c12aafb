"""Lists the values of one type in a page, each with the words around it, for bindings and lessons to choose from."""

from functools import lru_cache
from itertools import islice

from msgspec import Struct

from ...schemas.extraction import Example, Surroundings
from ...schemas.shape import ROW
from ..slots.surroundings import EDGE, VALUE, Cue, Line, Lines, has_word, line_of
from ..slots.units import MARK, WORD, Unit, units_of
from ..values.dates import Span
from .page import Page

Spot = tuple[int, Span]  # a line, and a span in it
MOST, MOST_TEXTS = 300, 1000  # candidates of one mail
SHORTEST_CODE = 4  # capitals that may be an identifier
TIME_WITHIN = 3  # units from a date to its time of day
_KINDS = {"amount": ("amount", "number", "id"), "id": ("id", "number", WORD), "number": ("number", "amount", "id")}
_TYPED = ("amount", "date", "time")
_TRAILING = " .,;:!"


class Candidate(Struct, frozen=True, gc=False):
    """A value that has the wanted type."""

    line: int
    span: Span
    around: Surroundings
    typical: bool = True  # False for a bare number taken as an amount, or for capitals taken as an identifier


@lru_cache(maxsize=8192)
def _line(text: str, cue: Cue) -> tuple[Line, list[Unit]]:
    return line_of(units_of(text), cue)


class Search:
    """One page, searched for one sender domain. With `by_forms`, no result depends on more than the page's forms."""

    def __init__(self, page: Page, cue: Cue, by_forms: bool = False) -> None:
        self.page, self._cue, self._by_forms = page, cue, by_forms
        forms = page.forms
        self.lines = Lines(lambda at: _line(forms[at].text, cue)[0], page.frame.breaks)

    def units(self, line: int) -> list[Unit]:
        """The words and values of a line."""
        return _line(self.page.forms[line].text, self._cue)[1]

    def positions(self, line: int, span: Span) -> tuple[int, int]:
        """Where a span starts and ends among its line's cues."""
        units = self.units(line)
        first = sum(unit.end <= span[0] for unit in units)
        return first, max(first, sum(unit.start < span[1] for unit in units))

    def around(self, line: int, span: Span) -> Surroundings:
        return self.lines.around(line, *self.positions(line, span))

    def typed(self, kind: str) -> list[Candidate]:
        """The values of a type. A `moment` is a date that has a time of day."""
        found: list[Candidate] = []
        for line in range(len(self.page.forms)):
            for at, unit in self.values(kind, line):
                typical = unit.kind == kind or (kind != "amount" and unit.kind != WORD)
                found.append(Candidate(line, (unit.start, unit.end), self.lines.around(line, at, at + 1), typical))
            if len(found) >= MOST:
                break
        return found

    def values(self, kind: str, line: int) -> list[tuple[int, Unit]]:
        """The values of a type in one line, each with its position among the line's cues."""
        text, wanted = self.page.forms[line].text, _KINDS.get(kind) or ("date" if kind == "moment" else kind,)
        return [
            (at, unit)
            for at, unit in enumerate(self.units(line) if "0" in text or kind == "id" else ())
            if unit.kind in wanted
            and _may_be(kind, unit, text[unit.start : unit.end])
            and (kind != "moment" or self.time_of(line, unit.start))
        ]

    def time_of(self, line: int, start: int) -> Spot | None:
        """The time of day that goes with the date at `start`: after it, before it, or opening the next cell."""
        units = self.units(line)
        at = next((at for at, unit in enumerate(units) if unit.end > start), 0)
        for near in (units[at + 1 : at + 1 + TIME_WITHIN], units[max(at - TIME_WITHIN, 0) : at][::-1]):
            value = next((unit for unit in near if unit.kind != WORD), None)
            if value and value.kind == "time":
                return line, (value.start, value.end)
        goes_on = at == len(units) - 1 and line + 1 < len(self.page.forms) and self.lines.breaks[line + 1] != ROW
        if goes_on and (following := self.units(line + 1)) and following[0].kind == "time":
            return line + 1, (following[0].start, following[0].end)
        return None

    def texts(self, example: Example) -> list[Candidate]:
        """The stretches of text that start and end as the example did."""
        spots = ((line, span) for line in range(len(self.page.forms)) for span in self.extents(example, line))
        return [Candidate(line, span, self.around(line, span)) for line, span in islice(spots, MOST_TEXTS)]

    def extents(self, example: Example, line: int) -> list[Span]:
        label = example.around.label[:1]
        if example.typed:
            starts = [at for at, unit in enumerate(self.units(line)) if unit.kind == example.typed[0]]
        else:
            # A redesign may move a value from its label's line to the next, or the other way.
            starts = [0] * (example.opens or has_word(label))
            if label != (VALUE,) or not example.opens:
                starts += [at + 1 for at, cue in enumerate(self.lines.line(line).cues) if (cue,) == label]
        return [span for first in starts if (span := self._extent(example, line, first))]

    def _extent(self, example: Example, line: int, first: int) -> Span | None:
        units, text = self.units(line), self.page.forms[line].text if self._by_forms else self.page.lines[line]
        if example.typed:
            values = [unit for unit in units[first:] if unit.kind in _TYPED][: len(example.typed)]
            fits = tuple(unit.kind for unit in values) == example.typed
            return (values[0].start, values[-1].end) if fits else None
        rest = [unit for unit in units_of(text) if not first or unit.start >= units[first - 1].end]
        opening = next((at for at, unit in enumerate(rest) if unit.kind != MARK or unit.text in "+@"), None)
        if opening is None or (text.endswith(":") and not example.stop and rest[-1].text == ":"):
            return None
        following = example.around.after[:1]
        end = len(text)
        for unit in rest[opening + 1 :]:
            cue = VALUE if unit.kind in _TYPED else self._cue(unit.text) if unit.text else EDGE
            if cue == example.stop if example.stop else (cue,) == following and cue != EDGE:
                end = unit.start
                break
        start = rest[opening].start
        return start, start + len(text[start:end].rstrip(_TRAILING))


def _may_be(kind: str, unit: Unit, text: str) -> bool:
    if unit.kind == WORD:
        return len(text) >= SHORTEST_CODE and text.isupper() and text.isascii()
    return kind == "id" or unit.kind != "id" or text.isdigit()
