"""Reads the slots of one template's mails. Mails with the same patterns in the same layout share the work."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from ...schemas.extraction import StoredSlot
from ...schemas.shape import CELL
from ..values.dates import Span
from .patterns import Parted, Parter, Pattern
from .surroundings import Cue
from .table import Place, place_values
from .wording import Counts

PLANS = 48  # remembered for one template
BLOCK_ROWS = 12  # of an optional block
_INDEX = re.compile(r"\[\d+\]")


class Plan(Struct, gc=False):
    """What a run of patterns holds."""

    places: list[Place]
    inserted: list[tuple[int, bool]]  # lines that may be of an optional block, and whether a value is in the next cell


class SlotReader:
    """Serves as long as the template's wording stays the same."""

    def __init__(self, counts: Counts, cue: Cue) -> None:
        self.counts, self._cue = counts, cue
        self._parter = Parter(counts, cue)
        self._table: Sequence[StoredSlot] = ()
        self._plans: dict[object, Plan] = {}

    def read(
        self,
        lines: Sequence[str],
        breaks: bytes,
        layout: str,
        xpaths: Callable[[], list[str]],
        table: Sequence[StoredSlot],
    ) -> list[tuple[Place, Span]]:
        """Every value of a mail with its span. `layout` names the XPaths, which `xpaths` gives for each line."""
        if table is not self._table or len(self._plans) > PLANS:
            self._table, self._plans = table, {}
        parted = self._parter.lines(lines)

        def planned() -> Plan:
            patterns = [one.pattern for one in parted]
            key = (layout, breaks, *patterns)
            if (plan := self._plans.get(key)) is None:
                paths = [_INDEX.sub("", xpath) for xpath in xpaths()]
                places = place_values(patterns, breaks, paths, table, self._cue)
                plan = self._plans[key] = Plan(places, list(self._inserted(patterns, breaks, places)))
            return plan

        plan = planned()
        again: dict[int, Parted | None] = {at: self._parter.inserted(lines[at], labels) for at, labels in plan.inserted}
        if any(again.values()):
            parted = [again.get(at) or one for at, one in enumerate(parted)]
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
                    if patterns[line].values[0].type == "text":
                        yield line, breaks[line + 1] == CELL
            fixed, between = at, []
