"""Finds a value in a page by the words around it, for bindings and for lessons. No other line is analysed."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from ...schemas.extraction import Binding, Example, Surroundings
from ...schemas.shape import ROW
from ..privacy.tokens import words_of
from ..slots.surroundings import EDGE, VALUE, Cue, Line, Lines, has_word, line_of, same_start, similarity
from ..slots.units import MARK, WORD, Unit, units_of
from ..values.dates import Span
from .forms import Form
from .page import Page, by_forms

Spot = tuple[int, Span]  # a line, and a span in it
MOST = 300  # candidates of one mail
REMEMBERED = 2000  # lines, for one template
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
    """One page, searched for one sender domain."""

    def __init__(self, page: Page, cue: Cue) -> None:
        self.page, self._cue = page, cue
        forms = page.forms
        self.lines = Lines(lambda at: _line(forms[at].text, cue)[0], page.frame.breaks)

    def units(self, line: int) -> list[Unit]:
        """The words and values of a line."""
        return _line(self.page.forms[line].text, self._cue)[1]

    def around(self, line: int, span: Span) -> Surroundings:
        units = self.units(line)
        first = sum(unit.end <= span[0] for unit in units)
        return self.lines.around(line, first, max(first, sum(unit.start < span[1] for unit in units)))

    def typed(self, kind: str, lines: Sequence[int] | None = None) -> list[Candidate]:
        """The values of a type, in these lines or in all. A `moment` is a date that has a time of day."""
        forms, found = self.page.forms, []
        wanted = _KINDS.get(kind) or ("date" if kind == "moment" else kind,)
        for line in range(len(forms)) if lines is None else lines:
            text = forms[line].text
            for at, unit in enumerate(self.units(line) if "0" in text or kind == "id" else ()):
                if unit.kind not in wanted or not _may_be(kind, unit, text[unit.start : unit.end]):
                    continue
                if kind != "moment" or self.time_of(line, unit.start):
                    typical = unit.kind == kind or (kind != "amount" and unit.kind != WORD)
                    found.append(Candidate(line, (unit.start, unit.end), self.lines.around(line, at, at + 1), typical))
            if len(found) >= MOST:
                break
        return found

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

    def texts(self, example: Example, lines: Sequence[int] | None = None) -> list[Candidate]:
        """The stretches of text that start and end as the example did."""
        found = []
        label = example.around.label[:1]
        for line in range(len(self.page.forms)) if lines is None else lines:
            cues, units = self.lines.line(line).cues, self.units(line)
            if example.typed:
                starts = [at for at, unit in enumerate(units) if unit.kind == example.typed[0]]
            else:
                # A redesign may move a value from its label's line to the next, or the other way.
                starts = [0] * (example.opens or has_word(label))
                starts += [
                    at + 1 for at, cue in enumerate(cues) if (cue,) == label and (cue != VALUE or not example.opens)
                ]
            for first in starts:
                if span := self._extent(example, line, first):
                    found.append(Candidate(line, span, self.around(line, span)))
            if len(found) >= 10 * MOST:
                break
        return found

    def _extent(self, example: Example, line: int, first: int) -> Span | None:
        units, text = self.units(line), self.page.lines[line]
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


def _is_at(binding: Binding, candidate: Candidate) -> bool:
    """Whether a candidate stands where a slot does. All the words of a slot's surroundings are fixed text."""
    ours, theirs = binding.around, candidate.around
    if has_word(ours.label) and (ours.captioned or not ours.head):
        if same_start(ours.label, theirs.label):
            return ours.captioned or not has_word(ours.after) or ours.after[0] == theirs.after[0]
        if ours.captioned:
            return False
    if ours.head:
        return ours.head == theirs.head and candidate.typical
    if has_word(ours.after):
        return same_start(ours.after, theirs.after) and candidate.typical
    return similarity(ours, theirs) >= 2.5 and candidate.typical and ours.after == theirs.after


class Finder:
    """Looks up the values of one template's bindings. Its caches change no answer."""

    def __init__(self, bindings: tuple[Binding, ...], cue: Cue, many: Callable[[str], bool]) -> None:
        self._bindings, self._cue, self._many = bindings, cue, many
        self._labels = {binding.around.label[0] for binding in bindings if binding.around.captioned}
        self._labelled: dict[Form, frozenset[int]] = {}  # the labels' nearest words that each line has
        self._near: dict[tuple[object, ...], list[tuple[int, Span]]] = {}

    def find(self, page: Page) -> dict[str, tuple[Binding, list[Spot]]]:
        """For each field, the best of its bindings that the page has, and where."""
        return _find(page, self)

    def search(self, page: Page) -> dict[str, tuple[Binding, list[Spot]]]:
        if len(self._labelled) + len(self._near) > REMEMBERED:
            self._labelled, self._near = {}, {}
        known = self._labelled.get
        lines = [
            (line, words)
            for line, form in enumerate(page.forms)
            if (words := known(form)) or (words is None and (words := self._words(form)))
        ]
        found: dict[str, tuple[Binding, list[Spot]]] = {}
        for number, binding in enumerate(self._bindings):
            if binding.field not in found and (spots := self._spots(page, number, lines)):
                found[binding.field] = binding, spots
        return found

    def _words(self, form: Form) -> frozenset[int]:
        words = self._labelled[form] = frozenset(self._labels.intersection(map(self._cue, words_of(form.text.lower()))))
        return words

    def _spots(self, page: Page, number: int, lines: list[tuple[int, frozenset[int]]]) -> list[Spot]:
        binding = self._bindings[number]
        if binding.around.captioned:
            labelled = (line for line, words in lines if binding.around.label[0] in words)
            spots = list(dict.fromkeys(spot for line in labelled for spot in self._beside(page, number, line)))
        else:
            spots = [(one.line, one.span) for one in self._fitting(Search(page, self._cue), binding, None)]
        if len(spots) < 2 or (self._many(binding.field) and has_word(binding.around.label)):
            return spots
        search = Search(page, self._cue)
        # A column's head or a subtotal may have the same label as the total, which comes last.
        ordered = spots[::-1] if binding.type == "amount" else spots
        return [max(ordered, key=lambda spot: similarity(binding.around, search.around(*spot)))]

    def _beside(self, page: Page, number: int, line: int) -> list[Spot]:
        """The values that a line's label has in that line, or in the next that is not empty."""
        binding, forms, end = self._bindings[number], page.forms, line + 2
        while end < len(forms) and len(forms[end - 1].text) <= len("USD") and "0" not in forms[end - 1].text:
            end += 1
        key = (number, not line, page.frame.breaks[line:end], *forms[line:end])
        if binding.type == "text" or (near := self._near.get(key)) is None:
            fitting = self._fitting(Search(page, self._cue), binding, range(line, min(end, len(forms))))
            own = [
                one for one in fitting if one.line > line or Search(page, self._cue).units(line)[0].end <= one.span[0]
            ]
            near = self._near[key] = [(one.line - line, one.span) for one in own]
        return [(line + offset, span) for offset, span in near]

    def _fitting(self, search: Search, binding: Binding, lines: Sequence[int] | None) -> Iterator[Candidate]:
        if binding.type == "text":
            candidates = search.texts(Example(around=binding.around, opens=not has_word(binding.around.label)), lines)
        else:
            candidates = search.typed("id" if binding.type == "number" else binding.type, lines)
        return (one for one in candidates if _is_at(binding, one))


@by_forms
def _find(page: Page, finder: Finder) -> dict[str, tuple[Binding, list[Spot]]]:
    return finder.search(page)
