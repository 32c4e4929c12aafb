"""Cuts a mail's flight numbers, places and times into blocks, one for each leg.

Senders put a leg's parts in any order, repeat some, and mention others in passing. So no order is assumed. A block is
a run of clues, and scores by how nearly it has one number, two places and two times, and by how close they stand.
Dynamic programming finds the cuts with the highest sum; clues in no block are passed over.

The scores were set by hand, so that one whole leg outweighs any two halves, and a repeated clue costs nothing.
"""

from functools import lru_cache
from itertools import accumulate, pairwise

from .clues import NUMBER, PLACE, TIME, Clue, Sheet

LONGEST = 18  # clues in a block
BLOCK_COST = 4.4  # more than a number, two places or two times gain alone
FIRST_TIME, SECOND_TIME, WHOLE, WITH_BOTH_TIMES = 2.5, 1.5, 1.0, 7.0
FURTHEST = 16  # lines between two clues of a block
_SURPLUS = {NUMBER: 1.0, PLACE: 0.9, TIME: 1.3}  # for each, times its weight

# A clue without its text: its kind, a number for its value, its weight, which end of a leg its label names (-1 for
# the departure, 1 for the arrival), and the cost of the gap before it.
_Sign = tuple[int, int, float, int, float]


def find_blocks(sheet: Sheet, clues: list[Clue]) -> list[list[Clue]]:
    """The blocks of these clues, which are in reading order and have no dates among them."""
    values: dict[tuple[int, str], int] = {}
    lengths = sheet.once(_lengths)
    gaps = [0.0, *(_gap(sheet, lengths, before, clue) for before, clue in pairwise(clues))]
    signs = tuple(
        (
            clue.kind,
            values.setdefault((clue.kind, clue.value), len(values)),
            clue.weight,
            ("arrive" in clue.labels) - ("depart" in clue.labels),
            gap,
        )
        for clue, gap in zip(clues, gaps, strict=False)
    )
    return [clues[first:end] for first, end in _cuts(signs)]


def _lengths(sheet: Sheet) -> list[int]:
    """The characters before each line."""
    return [0, *accumulate(len(line.text) for line in sheet.lines)]


def _gap(sheet: Sheet, lengths: list[int], before: Clue, clue: Clue) -> float:
    """What it costs to keep two neighbours in one block. Those in one line or row attract each other."""
    if before.line == clue.line:
        return -0.3 if clue.start - before.end < 40 else 0.0
    first, last = sorted((before.line, clue.line))
    if sheet.side_by_side(first, last):
        return -0.2
    if not first or last - first > FURTHEST:
        return 100.0
    headed = any("leg" in line.lists and len(line.text) < 60 for line in sheet.lines[first + 1 : last + 1])
    parted = sheet.row_of[first] != sheet.row_of[last]
    return round(0.1 * (last - first) + 0.1 * parted + (lengths[last] - lengths[first + 1]) / 150 + 2.5 * headed, 1)


@lru_cache(maxsize=1024)  # the mails of one template mostly have the same signs
def _cuts(signs: tuple[_Sign, ...]) -> list[tuple[int, int]]:
    numbers, times = (len({sign[1] for sign in signs if sign[0] == kind}) for kind in (NUMBER, TIME))
    both_times = WITH_BOTH_TIMES if times >= 1.5 * numbers else 0.0  # else the mail gives only departures
    best, ends = [0.0] * (len(signs) + 1), [0] * len(signs)
    for first in reversed(range(len(signs))):
        best[first] = best[first + 1]
        for end, score in enumerate(_scores(signs[first : first + LONGEST], bool(numbers), both_times), first + 1):
            if score > 0 and score + best[end] >= best[first]:
                best[first], ends[first] = score + best[end], end
    cuts, first = [], 0
    while first < len(signs):
        if ends[first]:
            cuts.append((first, ends[first]))
        first = ends[first] or first + 1
    return cuts


def _scores(signs: tuple[_Sign, ...], numbered: bool, both_times: float) -> list[float]:
    """The score of each block that starts with the first of these signs."""
    weights: dict[int, dict[int, float]] = {NUMBER: {}, PLACE: {}, TIME: {}}
    parts = dict.fromkeys(weights, 0.0)
    scores: list[float] = []
    cost = BLOCK_COST
    for kind, value, weight, end, gap in signs:
        cost += gap if scores else 0.0
        if cost > 30:
            break
        seen = weights[kind]
        if weight > seen.get(value, 0.0):
            seen[value] = weight
            ranked = sorted(seen.values(), reverse=True)
            wanted = 1 if kind == NUMBER else 2
            gain = FIRST_TIME + SECOND_TIME * (len(seen) > 1) if kind == TIME else sum(ranked[:wanted])
            parts[kind] = gain - _SURPLUS[kind] * sum(ranked[wanted:])
            if kind == TIME and end == (1 if len(seen) == 1 else -1) and gap >= 0:
                cost += 3.0  # an arrival before any departure, or a second departure
        routed = len(weights[PLACE]) > 1
        bonus = 0.5 * routed
        if routed and weights[TIME] and (weights[NUMBER] or not numbered):
            bonus += WHOLE + both_times * (len(weights[TIME]) > 1)
        elif weights[NUMBER] and len(weights[TIME]) > 1:
            bonus += WHOLE
        scores.append(sum(parts.values()) + bonus - cost)
    return scores
