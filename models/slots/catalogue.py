"""Lists a template's slots for its catalogue entry, each with its place in the masked sample.

Invariant: a name is made of the masked sample's words alone, so the list shows no text that the entry does not.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ...schemas.catalogue import Entry, SlotEntry
from ...schemas.extraction import StoredSlot
from ...schemas.shape import CELL, LINE, ROW
from ..privacy.tokens import words_of
from ..templates.masking import PLACEHOLDER
from .patterns import Pattern, part
from .surroundings import Cue
from .table import place_values
from .units import ADDRESS, Unit, units_of

SUBJECT = -1  # in place of a line of the sample
_KINDS = {"{money}": "amount", "{url}": ADDRESS, "{email}": ADDRESS, "*": "id"}
_IN_BODY, _IN_SUBJECT = re.compile(PLACEHOLDER), re.compile(r"\*")


def listed_slots(entry: Entry, table: Sequence[StoredSlot], fields: Mapping[str, str], cue: Cue) -> list[SlotEntry]:
    """The slots in the order of the sample, and then those that it does not show. `fields` is by slot."""
    placed = _placed(entry.subject, tuple(entry.sample), tuple(table), cue)
    types = {slot.id: slot.type for slot in table}
    repeated = {slot.id for slot in table if slot.repeated}
    listed = []
    for slot in placed | types:
        name, line, placeholder = placed.get(slot, ("", None, None))
        listed.append(
            SlotEntry(
                id=slot,
                name=name or types[slot],
                type=types[slot],
                repeated=slot in repeated,
                field=fields.get(slot),
                line=line,
                placeholder=placeholder,
            )
        )
    return listed


@lru_cache(maxsize=256)
def _placed(
    subject: str, sample: tuple[str, ...], table: tuple[StoredSlot, ...], cue: Cue
) -> dict[str, tuple[str, int, int | None]]:
    """The name, line and placeholder of each slot. The sample is read like a mail whose values are placeholders."""
    cells = [(SUBJECT, subject, ROW)]
    for number, line in enumerate(sample):
        opening = ROW if "\t" in line or (number and "\t" in sample[number - 1]) else LINE
        cells += [(number, cell, CELL if at else opening) for at, cell in enumerate(line.split("\t"))]
    patterns: list[Pattern] = []
    numbers: list[list[int | None]] = []  # for each value of each cell, which placeholder of its line it is
    passed = 0
    for number, cell, before in cells:
        passed = passed if before == CELL else 0
        units, starts = _units(cell, _IN_SUBJECT if number == SUBJECT else _IN_BODY)
        parted = part(units, lambda _: True, lambda unit: unit.text == "?", cue)
        patterns.append(parted.pattern)
        numbers.append([passed + starts.index(start) if start in starts else None for start, _ in parted.spans])
        passed += len(starts)
    breaks = bytes(before for _, _, before in cells)
    placed: dict[str, tuple[str, int, int | None]] = {}
    for place in place_values(patterns, breaks, [""] * len(cells), table, cue, masked=True):
        if place.known:
            name = "" if place.name == place.slot.type else place.name
            if not name and place.slot.repeated and place.line:
                column = place.line - max(at for at in range(place.line + 1) if breaks[at] != CELL)
                name = _head(sample, cells[place.line][0], column)
            placed.setdefault(place.slot.id, (name, cells[place.line][0], numbers[place.line][place.index]))
    return placed


def _head(sample: Sequence[str], line: int, column: int) -> str:
    """The head of a column. The sample may show a few rows between, where a product is common."""
    tabs = sample[line].count("\t")
    while line and tabs and sample[line - 1].count("\t") == tabs:
        line -= 1
    return (
        ""
        if not tabs or _IN_BODY.search(sample[line])
        else "_".join(words_of(sample[line].split("\t")[column].lower()))
    )


def _units(cell: str, placeholders: re.Pattern[str]) -> tuple[list[Unit], list[int]]:
    """A cell's units, in which a placeholder is a value with the text `?`, and where each placeholder starts."""
    found = list(placeholders.finditer(cell))
    blanked = placeholders.sub(lambda match: "\0" * len(match[0]), cell)
    units = [unit for unit in units_of(blanked) if unit.text != "\0"]
    units += [Unit(*match.span(), _KINDS.get(match[0], match[0].strip("{}")), "?") for match in found]
    return sorted(units, key=lambda unit: unit.start), [match.start() for match in found]
