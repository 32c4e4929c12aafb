"""Looks up the values of a template's bindings. Only the lines around a label or a column's head are analysed.

Unlike a lesson's, the surroundings of a slot are all fixed text, so they must agree and need not be weighed.
"""

from collections.abc import Iterable

from ...schemas.extraction import Binding, Example
from ...schemas.shape import CELL, ROW
from ..privacy.tokens import words_of
from ..slots.surroundings import EDGE, Cue, has_word, head_cue, line_of, same_start, similarity
from ..slots.units import units_of
from ..values.dates import Span
from .forms import Form
from .lookup import Search, Spot
from .page import Page
from .slot_values import LISTS

Looked = dict[str, tuple[Binding, list[Spot]]]  # by field, the best of its bindings that a page has, and where
REMEMBERED = 2000  # lines, for one template


def _trigger(binding: Binding) -> int:
    """The cue that a line at or just before the value must have, or 0 if there is none."""
    around = binding.around
    if has_word(around.label) and (around.captioned or not around.head):
        return around.label[0]
    return around.head or (around.after[0] if has_word(around.after) else 0)


class Finder:
    """Serves one template while its bindings stay the same. Its caches change no answer."""

    def __init__(self, bindings: tuple[Binding, ...], cue: Cue) -> None:
        self._cue, self._bindings = cue, [(binding, _trigger(binding)) for binding in bindings]
        # Where no word is beside a value, only the reading of all slots can find it.
        self.unlabelled = [binding for binding, trigger in self._bindings if binding.stated and not trigger]
        self._wanted = frozenset(trigger for _, trigger in self._bindings)
        self._triggers: dict[Form, tuple[tuple[int, bool], ...]] = {}  # each with whether it ends its line
        self._near: dict[tuple[object, ...], list[tuple[int, Span]]] = {}

    def find(self, page: Page) -> Looked:
        """The result depends on the page's forms alone."""
        if len(self._triggers) + len(self._near) > REMEMBERED:
            self._triggers, self._near = {}, {}
        lines: dict[int, list[tuple[int, bool]]] = {}
        for line, triggers in enumerate(map(self._triggers.get, page.forms)):
            if triggers != ():
                for trigger, ends in triggers or self._triggers_of(page.forms[line]):
                    lines.setdefault(trigger, []).append((line, ends))
        found: Looked = {}
        for binding, trigger in self._bindings:
            if binding.field in found:
                continue
            spots = [spot for at in lines.get(trigger, ()) for spot in self._after(page, binding, trigger, *at)]
            if spots:
                found[binding.field] = binding, self._chosen(page, binding, spots) if len(spots) > 1 else spots
        return found

    def _triggers_of(self, form: Form) -> tuple[tuple[int, bool], ...]:
        cues = list(map(self._cue, words_of(form.text.lower())))
        found = self._wanted.intersection((*cues, head_cue(cues))) if cues else ()
        last = line_of(units_of(form.text), self._cue)[0].cues[-1:] if found else ()
        triggers = self._triggers[form] = tuple([(trigger, (trigger,) == last) for trigger in found])
        return triggers

    def _chosen(self, page: Page, binding: Binding, spots: list[Spot]) -> list[Spot]:
        spots = list(dict.fromkeys(spots))
        if len(spots) == 1 or (binding.field in LISTS and has_word(binding.around.label)):
            return spots
        search = Search(page, self._cue, by_forms=True)
        # A column's head or a subtotal may have the same label as the total, which comes last.
        ordered = spots[::-1] if binding.type == "amount" else spots
        return [max(ordered, key=lambda spot: similarity(binding.around, search.around(*spot)))]

    def _after(self, page: Page, binding: Binding, trigger: int, line: int, ends: bool) -> list[Spot]:
        """The values that go with a line that has the trigger."""
        forms, breaks = page.forms, page.frame.breaks
        if trigger == binding.around.head:
            line = _beneath(breaks, line)
            end = line + 1 if line else 0
        elif not ends:
            end = line + 1
        else:
            end = line + 2
            while end < len(forms) and len(forms[end - 1].text) <= len("USD") and "0" not in forms[end - 1].text:
                end += 1
        key = (binding, not line, breaks[line:end], *forms[line:end])
        if (near := self._near.get(key)) is None:
            search = Search(page, self._cue, by_forms=True)
            spots = self._fitting(search, binding, trigger, range(line, min(end, len(forms))))
            near = self._near[key] = [(at - line, span) for at, span in spots]
        return [(line + offset, span) for offset, span in near]

    def _fitting(self, search: Search, binding: Binding, trigger: int, lines: range) -> Iterable[Spot]:
        """Nothing outside these lines decides."""
        around = binding.around
        for line in lines:
            cues = search.lines.line(line).cues
            for first, end, span in _stretches(search, binding, line):
                followed = not has_word(around.after) or same_start(around.after, (*cues[end:], EDGE))
                if trigger == around.head:
                    fits = not first or followed
                elif (trigger,) != around.label[:1]:
                    fits = line == lines.start and followed
                elif first or (line > lines.start and search.lines.previous(line) in lines):
                    fits = same_start(around.label, search.lines.label(line, first)) and (around.captioned or followed)
                else:
                    fits = False
                if fits:
                    yield line, span


def _kind(binding: Binding) -> str:
    return "number" if binding.field == "account" else "id" if binding.type == "number" else binding.type


def _example(binding: Binding) -> Example:
    return Example(around=binding.around, opens=not has_word(binding.around.label))


def _stretches(search: Search, binding: Binding, line: int) -> list[tuple[int, int, Span]]:
    """The values of a binding's type in a line: where each starts and ends among the line's cues, and its span."""
    if binding.type != "text":
        return [(at, at + 1, (unit.start, unit.end)) for at, unit in search.values(_kind(binding), line)]
    return [(*search.positions(line, span), span) for span in search.extents(_example(binding), line)]


def _beneath(breaks: bytes, head: int) -> int:
    """The first line of the cell under a head, or 0."""
    column, line = breaks.count(CELL, breaks.rfind(ROW, 0, head + 1), head + 1), breaks.find(ROW, head + 1)
    end = breaks.find(ROW, line + 1) % (len(breaks) + 1)
    for _ in range(column if line > 0 else 0):
        if (line := breaks.find(CELL, line + 1, end)) < 0:
            break
    return max(line, 0)
