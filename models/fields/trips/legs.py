"""Turns blocks into legs: which place and time is the departure's, and on which days the leg leaves and arrives.

A block has no dates, since one date often heads several legs. Each date goes to one leg at most. A leg without its own
takes the day on which the leg before it arrived.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import combinations

from .blocks import find_blocks
from .clues import DATE, NUMBER, PLACE, TIME, Clue, Sheet
from .days import dated

NEAR = 4  # lines between a block and a date that stands after it
PROSE = 240  # characters; in a longer line, a time needs a label
DAY = 24 * 60  # minutes
_NO_TRAVEL_TIME = {"side", "issued", "check_in", "check_out"}
_DAYS_LATER = re.compile(r"[^\d+]{0,30}\+ ?([12])(?![\d:]| ?\d)")
_START, _END = {"from", "depart"}, {"to", "arrive"}


@dataclass(slots=True)
class Leg:
    block: list[Clue]
    number: Clue | None = None
    origin: Clue | None = None
    to: Clue | None = None
    leaves: Clue | None = None
    lands: Clue | None = None
    dated_by: Clue | None = None
    day: date | None = None
    last_day: date | None = None

    def departs(self) -> str | None:
        if self.day is None:
            return None
        return f"{self.day}T{self.leaves.value}" if self.leaves else str(self.day)

    def arrives(self) -> str | None:
        return f"{self.last_day}T{self.lands.value}" if self.last_day and self.lands else None


# For a leg with its places: the minutes that it usually takes, and how far the clocks at its end are ahead.
Timing = Callable[[Leg], tuple[float, float] | None]


def find_legs(sheet: Sheet, clues: list[Clue], timing: Timing = lambda leg: None) -> list[Leg]:
    """The legs of these labelled clues, in the mail's order. A leg that the mail repeats is there each time."""
    clues = _by_columns(sheet, [clue for clue in clues if clue.kind != TIME or _is_travel_time(sheet, clue)])
    legs = [Leg(block) for block in find_blocks(sheet, [clue for clue in clues if clue.kind != DATE])]
    for leg in legs:
        leg.number = max((c for c in leg.block if c.kind == NUMBER), key=lambda clue: clue.weight, default=None)
        _choose_places(leg)
        _choose_times(leg, timing(leg))
    days = dated(sheet, clues)
    days = [(clue, day) for clue, day in days if not clue.labels & _NO_TRAVEL_TIME] or days
    _Days(sheet, {clue: place for place, clue in enumerate(clues)}, dict(days)).assign(legs, timing)
    return legs


def _is_travel_time(sheet: Sheet, clue: Clue) -> bool:
    if clue.labels & {"depart", "arrive"}:
        return True
    return not clue.labels & _NO_TRAVEL_TIME and len(sheet.lines[clue.line].text) <= PROSE


def _by_columns(sheet: Sheet, clues: list[Clue]) -> list[Clue]:
    """Reorder a table that has a column for each leg, and so a row of several flight numbers, column by column."""

    def column(clue: Clue) -> int:  # from the right, since a row's label may be missing
        return -sum(cell.stop > clue.line for cell in sheet.rows[sheet.row_of[clue.line]])

    rows: dict[int, list[Clue]] = {}
    for clue in clues:
        rows.setdefault(sheet.row_of[clue.line], []).append(clue)
    for row, own in rows.items():
        numbers = {column(clue): clue.value for clue in own if clue.kind == NUMBER}
        if len(set(numbers.values())) < 2 or any(clue.kind == TIME for clue in own):
            continue
        first = last = row
        while first > 1 and len(sheet.rows[first - 1]) - len(numbers) in (0, 1):
            first -= 1
        while last + 1 < len(sheet.rows) and len(sheet.rows[last + 1]) - len(numbers) in (0, 1):
            last += 1
        table = [place for place, clue in enumerate(clues) if first <= sheet.row_of[clue.line] <= last]
        return [*clues[: table[0]], *sorted(clues[table[0] : table[-1] + 1], key=column), *clues[table[-1] + 1 :]]
    return clues


def _choose_places(leg: Leg) -> None:
    mentions: dict[str, list[Clue]] = {}
    for clue in leg.block:
        if clue.kind == PLACE:
            mentions.setdefault(clue.value, []).append(clue)

    def weight(same: list[Clue]) -> float:
        return max(clue.weight + 0.5 * bool(clue.labels) for clue in same) + 0.1 * len(same)

    def lateness(same: list[Clue]) -> int:
        return sum(bool(clue.labels & _END) - bool(clue.labels & _START) for clue in same)

    chosen = sorted(mentions.values(), key=weight, reverse=True)[:2]
    ends = sorted((same for same in mentions.values() if same in chosen), key=lateness)
    best = [min(same, key=lambda clue: (len(clue.codes), -clue.weight, clue.start - clue.end)) for same in ends]
    if len(best) == 2:
        leg.origin, leg.to = best
    elif best and lateness(ends[0]) > 0:
        leg.to = best[0]
    elif best:
        leg.origin = best[0]


def _choose_times(leg: Leg, timing: tuple[float, float] | None) -> None:
    """The two times whose labels, order and distance fit best, or a lone departure."""
    times = [clue for clue in leg.block if clue.kind == TIME]

    def fit(pair: tuple[Clue, Clue | None]) -> float:
        leaves, lands = pair
        score = 3 * ("depart" in leaves.labels) - 4 * ("arrive" in leaves.labels) - 0.3 * times.index(leaves)
        if lands is None:
            return score
        score += 2.5 + 3 * ("arrive" in lands.labels) - 0.2 * abs(times.index(lands) - times.index(leaves) - 1)
        score -= 3 * ("depart" in lands.labels and lands.line != leaves.line) + 1.5 * (leaves.value == lands.value)
        return score - min(misfit(leaves, lands, timing), 2 if abs(lands.line - leaves.line) <= 2 * NEAR else 4)

    pairs: list[tuple[Clue, Clue | None]] = [*combinations(times, 2), *((clue, None) for clue in times)]
    if len(times) == 1 and times[0].labels == {"arrive"}:
        leg.lands = times[0]
    elif pairs:
        leg.leaves, leg.lands = max(pairs, key=fit)


def misfit(leaves: Clue | None, lands: Clue | None, timing: tuple[float, float] | None) -> float:
    """How far the time between two clocks is from the usual one. 1 is about what winds and timetables account for."""
    if not (leaves and lands and timing):
        return 0.0
    usual, ahead = timing
    return abs((_minutes(lands) - _minutes(leaves) - ahead) % DAY - usual) / (25 + usual / 7)


def _minutes(clue: Clue) -> int:
    return int(clue.value[:2]) * 60 + int(clue.value[3:5])


@dataclass
class _Days:
    sheet: Sheet
    order: dict[Clue, int]
    free: dict[Clue, date]  # the dates that no leg has taken or passed
    trailing: bool | None = None  # whether this mail puts a leg's date after all its other parts

    def assign(self, legs: list[Leg], timing: Timing) -> None:
        subject = [day for clue, day in self.free.items() if not clue.line]
        previous: Leg | None = None
        for place, leg in enumerate(legs):
            end = self.order[legs[place + 1].block[0]] if place + 1 < len(legs) else len(self.order)
            self._take(leg, end)
            if previous and (not leg.day or self._has_only_arrival(leg)):
                onward = _onward_day(previous, leg)
                if not leg.day or onward == leg.day - timedelta(days=1):
                    leg.day = onward
            elif leg.day and self._has_only_arrival(leg) and subject[:1] == [leg.day - timedelta(days=1)]:
                leg.day = subject[0]
            if not leg.day and leg.block[0].line:
                later = [day for clue, day in self.free.items() if clue.line]
                leg.day = next(iter(subject or (later if len(set(later)) == 1 else [])), None)
            if leg.day and leg.lands:
                leg.last_day = self._arrival(leg, leg.day, timing(leg))
            previous = leg if leg.day and leg.block[0].line else previous

    def _take(self, leg: Leg, end: int) -> None:
        first, last, order, beside = leg.block[0], leg.block[-1], self.order, self.sheet.side_by_side
        leaves = leg.leaves or first
        own = [clue for clue in self.free if order[clue] < end and bool(clue.line) == bool(first.line)]
        own = [clue for clue in own if order[clue] < order[last] or clue.line - last.line <= NEAR]
        inside = [
            c
            for c in own
            if order[first] < order[c] < order[last] or beside(c.line, first.line) or beside(c.line, last.line)
        ]
        above = [clue for clue in own if order[clue] < order[first] and clue not in inside]
        below = [clue for clue in own if order[clue] > order[last] and clue not in inside]
        below = [clue for clue in below if "leg" not in self.sheet.lines[clue.line].lists]
        while len(above) > 1 and above[-1].line - above[-2].line <= 1 and self._follows(above[-2], above[-1]):
            inside.insert(0, above.pop())  # the days of departure and arrival, side by side
        if not inside and below and self.trailing is None and leg.leaves:
            self.trailing = not above or first.line - above[-1].line > 2 * (below[0].line - last.line) + 1
        if inside:
            opens = next((clue for clue in inside if "depart" in clue.labels), inside[0])
            if above and (order[opens] > order[leaves] or order[opens] < order[first]) and "depart" not in opens.labels:
                is_arrivals = opens.line != leaves.line or (leg.lands is not None and order[opens] > order[leg.lands])
                if is_arrivals and self._follows(above[-1], opens):
                    opens = above[-1]
        elif below and self.trailing:
            opens = below[0]
        elif above:
            opens = next(clue for clue in above if clue.line == above[-1].line)
        else:
            return
        leg.day, leg.dated_by = self.free[opens], opens
        if self.trailing is None and first.line and leg.lands:
            self.trailing = order[opens] > order[last]
        rest = [clue for clue in inside if order[clue] > order[opens]]
        if not rest and leg.lands:
            follows_time = order[opens] > order[leaves]
            rest = [clue for clue in below if clue is not opens and (follows_time or "arrive" in clue.labels)][:1]
        closes = next((clue for clue in rest if "arrive" in clue.labels), rest[0] if rest else None)
        if closes and self._follows(opens, closes, -1):
            leg.last_day = self.free[closes]
        else:
            closes = None
        passed = max(order[clue] for clue in (last, opens, closes or opens, *inside))
        self.free = {clue: day for clue, day in self.free.items() if order[clue] > passed}

    def _has_only_arrival(self, leg: Leg) -> bool:
        """Whether an overnight leg's date stands after its time of arrival."""
        if not (leg.leaves and leg.lands and leg.dated_by) or leg.lands.value > leg.leaves.value:
            return False
        return leg.dated_by.line == leg.lands.line and leg.dated_by.start > leg.lands.start

    def _follows(self, first: Clue, second: Clue, least: int = 0) -> bool:
        return least <= (self.free[second] - self.free[first]).days <= 2

    def _arrival(self, leg: Leg, day: date, timing: tuple[float, float] | None) -> date:
        """By the mail's own word, else the first day on which the arrival comes after the departure."""
        assert leg.lands is not None
        line = leg.lands.line
        below = self.sheet.text(line + 1) if line + 1 < len(self.sheet.lines) else ""
        after = f"{self.sheet.text(line, leg.lands.end)} {below}"
        if leg.last_day and leg.last_day != day:
            return leg.last_day
        if later := _DAYS_LATER.match(after):
            return day + timedelta(days=int(later[1]))
        if any("next_day" in one.lists for one in self.sheet.lines[line : line + 2]):
            return day + timedelta(days=1)
        if not leg.leaves:
            return day
        usual, ahead = timing or (DAY / 2, 0.0)
        shown = _minutes(leg.lands) - _minutes(leg.leaves) - ahead
        days = round((usual - shown) / DAY) if timing else int(shown < 0)
        return day if leg.last_day and shown > 0 else day + timedelta(days=days)


def _onward_day(previous: Leg, leg: Leg) -> date | None:
    """The day of a leg that has no date. A way back is never assumed to be on the day of the way out."""
    route, before = ([end and end.value for end in (one.origin, one.to)] for one in (leg, previous))
    if route == before[::-1] and all(route):
        return None
    if not (previous.lands and previous.last_day and leg.leaves) or route[0] == before[0]:
        return previous.day
    landed = datetime.combine(previous.last_day, time.fromisoformat(previous.lands.value))
    return previous.last_day + timedelta(days=time.fromisoformat(leg.leaves.value) < landed.time())
