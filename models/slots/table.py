"""Gives each value of a mail its slot: one of its template's table if the surroundings agree, or else a new one.

Invariants:
- A slot keeps its id whatever becomes of its surroundings. A new slot's id follows from its surroundings alone.
- Outside a repeated block, a slot has at most one value in a mail.
- Names are made from the mail in hand, and are never stored.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, islice, takewhile

from msgspec import Struct, structs

from ...schemas.extraction import StoredSlot, Surroundings
from ...schemas.fields import SlotType
from ...schemas.shape import CELL
from .patterns import SHORT, Pattern
from .rows import repeated_blocks, signature
from .surroundings import CAPTION_WORDS, Cue, Lines, has_word, same_start, similarity

SLOTS = 200  # of one template
VALUES = 400  # of one mail, without later repetitions
LANDMARKS = 8
ENOUGH = 4  # a label, a column's head, or a landmark together with the type
NAME_WORDS = 3  # taken from prose
_WIDTH = {"number": 0, "id": 1, "text": 2}  # a slot's type is the widest of these that its values have had


class Place(Struct, gc=False):
    """A value of a mail, and its slot."""

    line: int
    index: int  # among the spans of the line's pattern
    slot: StoredSlot
    name: str
    varies: bool
    set_off: bool = False  # from its label, by a colon or a line's end
    known: bool = False  # the table has its slot
    row: int | None = None


def place_values(
    patterns: Sequence[Pattern],
    breaks: bytes,
    paths: Sequence[str],
    table: Sequence[StoredSlot],
    cue: Cue,
    masked: bool = False,
) -> list[Place]:
    """Every value of a mail, whether it varies or not, in order. `paths` is as for `repeated_blocks`.

    The lines may be those of a `masked` sample, whose placeholders tell a value's type less well.
    """
    row_of: dict[int, int] = {}
    first_of: dict[int, int] = {}  # for a line of a later repetition, its counterpart in the earliest
    for rows in repeated_blocks(patterns, breaks, paths):
        firsts: dict[object, int] = {}
        for number, row in enumerate(rows):
            seen: Counter[object] = Counter()
            for at in row:
                seen[key := signature(patterns[at], breaks[at], paths[at])] += 1
                row_of[at], first_of[at] = number, firsts.setdefault((key, seen[key]), at)
    kept = [at for at in range(len(patterns)) if first_of.get(at, at) == at]
    places = list(islice(_described([patterns[at] for at in kept], bytes(breaks[at] for at in kept), cue), VALUES))
    by_line = defaultdict(list)
    for place in places:
        at = place.line = kept[place.line]
        repeated = at in row_of and bool(patterns[at].values)
        place.varies |= repeated
        place.slot = structs.replace(place.slot, path=cue(paths[at]) if paths[at] else 0, repeated=repeated)
        by_line[at].append(place)
    _match(places, table, cue, masked)
    return [
        structs.replace(place, line=at, row=row_of.get(at, 0) if place.slot.repeated else None)
        for at, pattern in enumerate(patterns)
        for place in by_line.get(first_of.get(at, at), ())
        if pattern.values or (place.known and pattern.status is not None)
    ]


def _described(patterns: list[Pattern], breaks: bytes, cue: Cue) -> Iterator[Place]:
    lines = Lines([pattern.line for pattern in patterns].__getitem__, breaks)
    before, after = _landmarks(patterns, cue, False), _landmarks(patterns, cue, True)
    for at, pattern in enumerate(patterns):
        name = ""
        for index, value in enumerate(pattern.values):
            around = lines.around(at, value.at, value.at + 1)
            landmarks = (before[at, index], after[at, index])
            name = _name(patterns, lines, at, index, around, name)
            slot = StoredSlot(id="", type=value.type, around=around, landmarks=landmarks)
            yield Place(at, index, slot, name or value.type, value.varies, value.at in (0, *pattern.line.colons))
        if pattern.status is not None and (pattern.status or breaks[at] == CELL or _follows_colon(patterns, at)):
            around = lines.around(at, pattern.status, len(pattern.words))
            if around.captioned:
                name = _words_before(pattern, pattern.status, SHORT) or _caption(patterns, lines.label_line(at))
                yield Place(at, 0, StoredSlot(id="", type="text", around=around), name, False)


def _follows_colon(patterns: list[Pattern], at: int) -> bool:
    return at > 1 and len(patterns[at - 1].words) in patterns[at - 1].line.colons


def _landmarks(patterns: list[Pattern], cue: Cue, backwards: bool) -> dict[tuple[int, int], int]:
    """For each value, a hash of the nearest fixed words on one side and of how many such values stand between."""
    found = {}
    words = ""
    passed: Counter[str] = Counter()
    step = -1 if backwards else 1
    for at, pattern in list(enumerate(patterns))[::step]:
        if at <= 1 and at == (0 if backwards else 1):
            words, passed = "", Counter()  # the subject is no landmark of the body
        if own := " ".join(filter(None, pattern.words)):
            words, passed = own[:80], Counter()
        for index, value in list(enumerate(pattern.values))[::step]:
            family = _family(value.type)
            found[at, index] = cue(f"{step} {not at} {words} {family} {passed[family]}")
            passed[family] += 1
    return found


def _family(kind: SlotType) -> str:
    return "number" if kind == "id" else kind


def _name(patterns: list[Pattern], lines: Lines, at: int, index: int, around: Surroundings, previous: str) -> str:
    """The label beside a value, else its column's head, else the name of the value before it, else nearby words."""
    pattern = patterns[at]
    position = pattern.values[index].at
    if own := _words_before(pattern, position, SHORT if around.captioned else NAME_WORDS):
        return own
    labelling = lines.label_line(at)
    heads = patterns[labelling].words if labelling is not None else ()
    if (
        len(heads) == len(pattern.values) > 1
        and all(heads)
        and not any(pattern.words)
        and not _follows_colon(patterns, at)
    ):
        return heads[index]  # a table in plain text
    if around.captioned and (lines.breaks[at] == CELL or not around.head):
        return _caption(patterns, labelling)
    if around.head:
        return _caption(patterns, lines.head_line(at))
    if index and pattern.values[index].type == "time":
        return previous
    if following := "_".join(takewhile(bool, pattern.words[position + 1 : position + 1 + NAME_WORDS])):
        return following
    heading = next((line for line in range(at - 1, max(at - SHORT, 0), -1) if any(patterns[line].words)), None)
    if heading is None or patterns[heading].values or patterns[heading].line.sentence or lines.breaks[heading] == CELL:
        return previous
    return _caption(patterns, heading) if len(patterns[heading].words) <= CAPTION_WORDS else previous


def _words_before(pattern: Pattern, position: int, most: int) -> str:
    start = position
    while start and pattern.words[start - 1] and position - start < most:
        start -= 1
        if start in pattern.stops and position not in pattern.line.colons:
            break
    return "_".join(pattern.words[start:position])


def _caption(patterns: list[Pattern], line: int | None) -> str:
    return "" if line is None else "_".join(list(filter(None, patterns[line].words))[-SHORT:])


def _cues(slot: StoredSlot) -> Iterator[int]:
    """Two slots can be one only if they share one of these."""
    around = slot.around
    yield from (run[0] for run in (around.label, around.after) if has_word(run))
    yield from filter(None, (around.head, *slot.landmarks))


@lru_cache(maxsize=16384)
def _fit(ours: StoredSlot, theirs: StoredSlot, masked: bool) -> float:
    """How surely a stored slot and a value's description are the same place."""
    one, other = ours.around, theirs.around
    labelled = one.captioned and other.captioned
    if labelled and (one.label[0] != other.label[0] or not same_start(one.label, other.label)):
        return 0
    followed = has_word(one.after) and has_word(other.after)
    if followed and one.after[0] != other.after[0] and not labelled and one.label[:2] != other.label[:2]:
        return 0
    shared = sum(landmark in ours.landmarks for landmark in theirs.landmarks)
    if (
        one.captioned != other.captioned
        and one.label[:1] != other.label[:1]
        and (not shared or _is_inline(ours, theirs))
    ):
        return 0
    same_type = _family(ours.type) == _family(theirs.type)
    typed = 1 if same_type else -1 if masked or (labelled and one.after[:1] == other.after[:1]) else -6
    shared += 2 * bool(shared and same_type and ours.repeated)  # a list's only row is a row all the same
    return similarity(one, other) + 3 * shared + typed + (2 if ours.path and ours.path == theirs.path else 0)


def _is_inline(ours: StoredSlot, theirs: StoredSlot) -> bool:
    """An amount or a date with a caption is never the one without: an optional row is not the total."""
    return "text" not in (ours.type, theirs.type) and not (ours.repeated and theirs.repeated)


def _match(places: list[Place], table: Sequence[StoredSlot], cue: Cue, masked: bool) -> None:
    """Give each place its slot's id. The best fits choose first, and values that vary before those that do not."""
    having = defaultdict(list)
    for number, slot in enumerate(table):
        for one in _cues(slot):
            having[one].append(number)
    fits = sorted(
        (not place.varies, -fit, at, number)
        for at, place in enumerate(places)
        for number in {number for one in _cues(place.slot) for number in having.get(one, ())}
        if (fit := _fit(table[number], place.slot, masked)) >= (ENOUGH if place.varies else 1.5 * ENOUGH)
        and (place.slot.landmarks or table[number].type == "text")
    )
    taken = set()
    for _, _, at, number in fits:
        if not places[at].known and number not in taken:
            taken.add(number)
            places[at].known, places[at].slot = True, _renewed(table[number], places[at].slot)
    ids = {slot.id for slot in table}
    for place in places:
        if not place.known:
            place.slot = structs.replace(place.slot, id=next(one for one in _ids(place.slot, cue) if one not in ids))
            ids.add(place.slot.id)


def _renewed(stored: StoredSlot, seen: StoredSlot) -> StoredSlot:
    """A stored slot, as the mail in hand has it."""
    widened = stored.type in _WIDTH and seen.type in _WIDTH and _WIDTH[stored.type] > _WIDTH[seen.type]
    return structs.replace(
        seen,
        id=stored.id,
        type=stored.type if widened and stored.type != "text" else seen.type,
        landmarks=tuple(dict.fromkeys((*stored.landmarks, *seen.landmarks)))[-LANDMARKS:],
        repeated=stored.repeated or seen.repeated,
    )


def _ids(slot: StoredSlot, cue: Cue) -> Iterator[str]:
    basis = slot.around.label if slot.around.captioned else slot.landmarks[:1]
    return (f"{cue(f'{basis} {attempt}') & 0xFFFFFFFF:08x}" for attempt in count())


def updated(table: Sequence[StoredSlot], places: Sequence[Place]) -> list[StoredSlot]:
    """The table with these places' slots, in place of their earlier descriptions or at its end."""
    slots = {slot.id: slot for slot in table} | {place.slot.id: place.slot for place in places}
    return list(slots.values())[:SLOTS]


def merged(ours: Sequence[StoredSlot], theirs: Sequence[StoredSlot]) -> tuple[list[StoredSlot], dict[str, str]]:
    """Our table with the slots of another that it lacks, and our id for each of the others."""
    ids = {slot.id for slot in ours}
    free = [slot for slot in ours if slot.id not in {other.id for other in theirs}]
    table, same = list(ours), {}
    for other in theirs:
        if other.id in ids:
            continue
        fits = [_fit(slot, other, False) for slot in free]
        if max(fits, default=0) >= ENOUGH:
            same[other.id] = free.pop(fits.index(max(fits))).id
        else:
            table.append(other)
    return table[:SLOTS], same
