"""Journeys by train, bus and ferry, which are read like flights but with any name as a place; and the hire of cars."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from ....schemas.fields import Journey
from ....schemas.shape import GLUED
from .captions import labelled
from .clues import CLUES, DATE, PLACE, TIME, Clue, Sheet
from .days import dated
from .legs import Leg, find_legs
from .names import NAME, is_plain

SURE, LIKELY, DOUBTFUL = 2.0, 1.5, 0.7  # the weight of a name
LEGS = 20
NEAR = 5  # lines between the date of a pick-up and its time or place
SHORT = 120  # characters; in a longer line, a name needs a preposition
_NO_NAME = {
    "depart",
    "arrive",
    "to",
    "leg",
    "side",
    "when",
    "train",
    "bus",
    "ferry",
    "pick_up",
    "drop_off",
    "old",
    "new",
}
_ARROW = re.compile(r" ?(?:[-–—]+ |[-=]*[>→➔➝⇒]+) ?")


def read_journeys(sheet: Sheet, mode: Literal["train", "bus", "ferry"]) -> list[Journey]:
    clues = labelled(sheet, _names(sheet) + sheet.dates_and_times())
    places = _weighed(sheet, clues)
    legs = find_legs(sheet, [clue for clue in clues if clue.kind != PLACE or clue in places])
    legs = [leg for leg in legs if leg.day and leg.origin and leg.to and (leg.leaves or leg.origin.labels)]
    for wanted in (lambda leg: leg.lands, lambda leg: leg.leaves and leg.block[0].line, lambda leg: leg.leaves):
        if fuller := list(filter(wanted, legs)):
            legs = fuller
            break
    legs = legs or _without_times(sheet, [clue for clue in clues if clue.kind != PLACE or clue in places])
    journeys: dict[str | None, Journey] = {}
    for leg in legs[:LEGS]:
        if not _sums_up(leg, legs):
            origin, to = (sheet.text(end.line, end.start, end.end) if end else None for end in (leg.origin, leg.to))
            journey = Journey(mode=mode, origin=origin, to=to, departs=leg.departs(), arrives=leg.arrives())
            journeys.setdefault(journey.departs, journey)
    return list(journeys.values())


def _without_times(sheet: Sheet, clues: list[Clue]) -> list[Leg]:
    """A ticket for a day, whose two stops have labels."""
    origin, to = (
        next((c for c in clues if c.kind == PLACE and c.line and end in c.labels), None) for end in ("from", "to")
    )
    days = dated(sheet, clues)
    days = [entry for entry in days if "depart" in entry[0].labels] or days
    if not (origin and to) or len({day for _, day in days}) != 1:
        return []
    return [Leg([origin, to], origin=origin, to=to, day=days[0][1])]


def _sums_up(leg: Leg, legs: list[Leg]) -> bool:
    """Whether a leg is the whole way, of which the mail also lists the first part."""
    return any(one.departs() == leg.departs() and (one.arrives() or "~") < (leg.arrives() or "") for one in legs)


def _names(sheet: Sheet) -> list[Clue]:
    names = [Clue(PLACE, number, *span) for number in range(len(sheet.lines)) for span in _name_spans(sheet, number)]
    return names[:CLUES]


def _name_spans(sheet: Sheet, number: int) -> Iterator[tuple[int, int]]:
    line, page = sheet.lines[number], sheet.page
    text = list(line.text)
    words = [word for word in line.words if word.lists & _NO_NAME or ("from" in word.lists and not word.start)]
    words = [word for word in words if "station" not in word.lists]
    for start, end in (*line.dates, *line.times, *((word.start, word.end) for word in words)):
        text[start:end] = "|" * (end - start)
    for leaf, (start, _) in page.leaves(number)[1:]:  # elements side by side, with no word between them
        if 0 < start <= len(text) and text[start - 1] == " " and not page.frame.marks[leaf] & GLUED:
            text[start - 1] = "|"
    for match in NAME.finditer("".join(text)):
        start, end = match.span()
        is_numbered = re.match(r" ?0|:", line.text[end : end + 2]) and text[end : end + 2].count("|") == 0
        is_short = end - start < 3 and match[0].isascii()
        if not (is_numbered or is_short or "0" in match[0] or is_plain(line, start, end)):
            # Two stops may stand with nothing between them. The first then ends in a word such as "Central".
            ends = [word.end for word in line.words if "station" in word.lists and start < word.start < word.end < end]
            if len(line.times) == 2 and ends and not start and " " in line.text[ends[0] + 1 : end]:
                yield start, ends[0]
                start = ends[0] + 1
            yield start, end


def _weighed(sheet: Sheet, clues: list[Clue]) -> set[Clue]:
    """The names that may be stops, with their weights. A name that opens a longer one is the same place."""
    names = [clue for clue in clues if clue.kind == PLACE]
    for clue in names:
        line = sheet.lines[clue.line]
        is_station = any("station" in word.lists and clue.start <= word.start < clue.end for word in line.words)
        if is_station or (clue.labels and len(line.text) <= SHORT):
            clue.weight = SURE
        elif clue.labels & {"from", "to"} or (line.times and len(line.text) <= SHORT):
            clue.weight = LIKELY
        else:
            clue.weight = DOUBTFUL if clue.start == 0 and clue.end > len(line.text) / 2 else 0.0
    for first, second in pairwise(names):
        if first.line == second.line:
            between = sheet.text(first.line, first.end, second.start)
            if _ARROW.fullmatch(between) or ("to" in second.labels and len(between) < 12):
                first.weight, second.weight = max(first.weight, LIKELY), max(second.weight, LIKELY)
            elif between in (", ", " (") and not second.labels:
                second.weight = 0.0  # the region or the code of the same place
    texts = {clue: sheet.text(clue.line, clue.start, clue.end).casefold() for clue in names if clue.weight}
    known = sorted(set(texts.values()), key=len)
    for clue, text in texts.items():
        longer = [other for other in known if other.startswith(f"{text} ")]
        clue.value = longer[0] if len(longer) == 1 else text
    return set(texts)


def read_car(sheet: Sheet) -> list[Journey]:
    """The hire of a car, from its pick-up to its return."""
    if not any("pick_up" in clue.labels for clue in labelled(sheet, sheet.dates_and_times())):
        return []  # it only offers one
    clues = labelled(sheet, _names(sheet) + sheet.dates_and_times())
    days = dated(sheet, clues)
    ends: list[tuple[str | None, str | None]] = []
    for label in ("pick_up", "drop_off"):
        clue, day = next((one for one in days if label in one[0].labels), (None, None))
        if clue is None:
            ends.append((None, None))
            continue
        near = [one for one in clues if one.line and abs(one.line - clue.line) <= NEAR and one.kind != DATE]
        near = [one for one in near if label in one.labels or (one.line >= clue.line and one.labels <= {"when"})]
        near.sort(key=lambda one: (label not in one.labels, abs(one.line - clue.line)))
        time = next((one.value for one in near if one.kind == TIME), None)
        place = next((sheet.text(one.line, one.start, one.end) for one in near if one.kind == PLACE), None)
        ends.append((place, f"{day}T{time}" if time else str(day)))
    (origin, departs), (to, arrives) = ends
    return [Journey(mode="car", origin=origin, to=to, departs=departs, arrives=arrives)] if departs else []
