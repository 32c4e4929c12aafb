"""Reads the slots of one template's mails. Mails with the same patterns in the same layout share the work."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from operator import attrgetter

from msgspec import Struct

from ...schemas.extraction import StoredSlot
from ...schemas.shape import CELL
from ..values.dates import Span
from .patterns import Parter, Pattern
from .rows import common_items
from .surroundings import Cue
from .table import Place, place_values
from .wording import Counts

PLANS, PATTERNS = 64, 1000  # remembered for one template
COMMON_ITEMS = 3  # in a row; each is known by its neighbour
BLOCK_ROWS = 12  # of an optional block
_PATTERN = attrgetter("pattern")
_stripped = lru_cache(maxsize=8192)(partial(re.compile(r"\[\d+\]").sub, ""))


class Plan(Struct, gc=False):
    """What a run of patterns holds."""

    places: list[Place]
    paths: list[str]
    counts: Counts | None = None  # by which the next two were found
    common: list[tuple[int, frozenset[str]]] = []  # as from `common_items`
    inserted: list[tuple[int, bool]] = []  # lines that may be of an optional block, and whether a cell follows


class SlotReader:
    """Reads the mails of one template. Its caches change no answer."""

    def __init__(self, counts: Counts, cue: Cue) -> None:
        self._cue = cue
        self._patterns: dict[Pattern, Pattern] = {}
        self._table: Sequence[StoredSlot] = ()
        self._plans: dict[object, Plan] = {}
        self.use(counts)

    def use(self, counts: Counts) -> None:
        """Go by the template's wording as it is now."""
        self.counts, self._parter = counts, Parter(counts, self._cue, self._patterns)

    def read(
        self,
        lines: Sequence[str],
        breaks: bytes,
        layout: str,
        xpaths: Callable[[], list[str]],
        table: Sequence[StoredSlot],
    ) -> list[tuple[Place, Span]]:
        """Every value of a mail with its span. `layout` names the XPaths, which `xpaths` gives for each line."""
        if (table is not self._table and table != self._table) or len(self._plans) > PLANS:
            self._plans = {}
        if len(self._patterns) > PATTERNS:
            self._patterns.clear()
        self._table, parted = table, self._parter.lines(lines)

        def planned() -> Plan:
            patterns = list(map(_PATTERN, parted))
            key = (layout, breaks, *patterns)
            if (plan := self._plans.get(key)) is None:
                paths = list(map(_stripped, xpaths()))
                plan = self._plans[key] = Plan(place_values(patterns, breaks, paths, table, self._cue), paths)
            if plan.counts is not self.counts:
                plan.counts, plan.inserted = self.counts, list(self._inserted(patterns, breaks, plan.places))
                plan.common = list(common_items(patterns, breaks, plan.paths, self.counts.are_adjacent))
            return plan

        plan = planned()
        again = {at: one for at, labels in plan.inserted if (one := self._parter.inserted(lines[at], labels))}
        if again:
            parted = [again.get(at, one) for at, one in enumerate(parted)]
            plan = planned()
        for _ in range(COMMON_ITEMS):
            if not plan.common or self.counts.mails < 2:
                break
            for at, fixed in plan.common:
                parted[at] = self._parter.listed(lines[at], fixed)
            plan = planned()
        return [(place, parted[place.line].spans[place.index]) for place in plan.places]

    def _inserted(self, patterns: list[Pattern], breaks: bytes, places: list[Place]) -> Iterator[tuple[int, bool]]:
        """The rows that open with varying text, between two fixed rows that some mail had side by side."""
        listed = {place.line for place in places if place.row is not None and (place.known or place.row > 1)}
        fixed = 0
        between: list[int] = []
        for at in range(1, len(patterns)):
            pattern = patterns[at]
            if breaks[at] == CELL or not pattern.words:
                continue
            if not pattern.words[0]:
                between.append(at)
                continue
            optional = fixed and 0 < len(between) <= BLOCK_ROWS and listed.isdisjoint(between)
            if optional and self.counts.were_adjacent(patterns[fixed].words[0], pattern.words[0]):
                for line in between:
                    cells = takewhile(lambda cell: breaks[cell] == CELL, range(line + 1, at))
                    if patterns[line].values[0].type == "text" and sum(len(patterns[one].values) for one in cells) < 2:
                        yield line, breaks[line + 1] == CELL
            fixed, between = at, []
