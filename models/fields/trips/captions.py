"""Gives each clue its labels, and marks those that a change has superseded.

A clue takes its labels from the words before it in its line, else from the head of its column, else from a caption in
the lines above it. A label serves the first clue of each kind that follows it.
"""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from ....schemas.shape import STRUCK
from .clues import CAPTION, DATE, NUMBER, PLACE, TIME, Clue, Line, Sheet, read_line
from .words import Word

_ENDS = {"depart", "arrive", "pick_up", "drop_off"}
_TIMED = {*_ENDS, "check_in", "check_out", "side", "issued", "when"}
LABELS = {NUMBER: {"flight", "codeshare"}, PLACE: {*_ENDS, "from", "to"}, DATE: _TIMED, TIME: _TIMED}
_ANY_LABEL = set().union(*LABELS.values())
_END_OF = {"from": "depart", "to": "arrive"}  # as a caption, a preposition also heads the times below it
_ASIDE = {"side", "issued", "codeshare"}
REACH = 60  # characters from a label to its value
BELOW = 4  # lines from a caption to its values
SUPERSEDED = 14  # lines under a heading such as "previous flight", or between an old value and its new one
PREPOSITIONS = 12  # read of one line, since each pair of them is tried
REMEMBERED = 16  # results for one layout
_SENTENCE_END = re.compile(r"[a-z]{3}[.!?] ")

ByLine = dict[int, list[Clue]]


def labelled(sheet: Sheet, clues: list[Clue]) -> list[Clue]:
    """The clues in reading order, with their labels, and without those that are superseded."""
    clues = sorted(clues, key=lambda clue: clue.place)
    key = tuple([(clue.kind, clue.line, clue.start, clue.end) for clue in clues])
    if (known := sheet.memo.get(key)) is None:  # labels follow from places alone, whatever the digits are
        current = set(_label(sheet, clues))
        known = [(clue.labels, clue.old, clue in current) for clue in clues]
        if len(sheet.memo) < REMEMBERED:
            sheet.memo[key] = known
    for clue, (labels, old, _) in zip(clues, known, strict=True):
        clue.labels, clue.old = labels, old
    return [clue for clue, (_, _, is_current) in zip(clues, known, strict=True) if is_current]


def _label(sheet: Sheet, clues: list[Clue]) -> list[Clue]:
    by_line: ByLine = defaultdict(list)
    for clue in clues:
        by_line[clue.line].append(clue)
        clue.old = bool(sheet.page.marks(clue.line, (clue.start, clue.end)) & STRUCK)
    heads, columns = column_heads(sheet)
    for number, own in by_line.items():
        _label_within(sheet, sheet.lines[number], own)
        for clue in own if number in columns else ():
            head = sheet.lines[columns[number]].lists
            clue.labels = clue.labels or head & LABELS[clue.kind]
            clue.old |= "old" in head and "new" not in head
    _label_below(sheet, by_line, heads)
    if any(sheet.lists[name] for name in ("old", "was", "new", "change")):
        _mark_old(sheet, by_line, heads)
    return _current(sheet, clues)


def column_heads(sheet: Sheet) -> tuple[set[int], dict[int, int]]:
    """The lines in rows of captions, and for each line beneath such a row the line that heads its column."""
    return sheet.once(_column_heads)


def _column_heads(sheet: Sheet) -> tuple[set[int], dict[int, int]]:
    heads: set[int] = set()
    columns: dict[int, int] = {}
    captions: list[int] = []
    for row in sheet.rows:
        if len(row) < 2:
            continue
        lines = sheet.lines[row[0].start : row[-1].stop]
        named = sum(any(_is_caption(sheet.lines[number]) for number in cell) for cell in row)
        has_values = any(line.times or line.dates or (line.text.endswith(":") and named < len(row)) for line in lines)
        if named >= 2 - (len(row) > 3) and not has_values:
            captions = [next((at for at in cell if _is_caption(sheet.lines[at])), cell.start) for cell in row]
            heads.update(range(row[0].start, row[-1].stop))
        elif captions and len(row) - len(captions) in (0, 1):  # the corner of a table is often empty
            compares = any("old" in sheet.lines[head].lists for head in captions)
            if len(row) == len(captions) and _is_caption(lines[0]) and lines[0].lists & _ANY_LABEL and not compares:
                continue  # a label and its value
            for head, cell in zip(reversed(captions), reversed(row), strict=False):
                columns |= dict.fromkeys(cell, head)
    return heads, columns


def _is_caption(line: Line) -> bool:
    """Whether a line is mostly a label."""
    return bool(line.words) and _is_mostly_label(line.text)


@lru_cache(maxsize=4096)
def _is_mostly_label(text: str) -> bool:
    words = read_line(text).words
    labels = [
        word for word in words if word.lists & _ANY_LABEL or word.lists & {"old", "new", "hotel", "event", "venue"}
    ]
    return "00" not in text and 0 < len(text) <= min(2 * CAPTION, 2.5 * sum(word.end - word.start for word in labels))


def _label_within(sheet: Sheet, line: Line, clues: list[Clue]) -> None:
    last: dict[int, Clue] = {}
    # Chinese and Japanese join the label to the end of its time.
    timed = {clue.end: clue for clue in clues if clue.kind == TIME}
    suffixes = [word for word in line.words if word.start in timed and word.lists & _ENDS]
    for word in suffixes:
        timed[word.start].labels = word.lists & _ENDS
    words = [word for word in reversed(line.words) if word not in suffixes]
    for clue in clues:
        before = last.get(clue.kind)
        start = max(before.end if before else 0, clue.start - REACH)
        for word in () if clue.labels else words:
            if start <= word.start and word.end <= clue.start and (labels := word.lists & LABELS[clue.kind]):
                between = line.text[word.end : clue.start]
                is_preposition = labels <= {"from", "to"}
                if not (between.strip(" :：(") if is_preposition else _SENTENCE_END.search(between)):
                    clue.labels = labels
                    break
            elif (
                word.end <= clue.start and "flight" in word.lists and line.lists & {"check_in", "side"} == {"check_in"}
            ):
                break  # in "check in for your flight at 10:40", the time is the flight's
        if before and not clue.labels and clue.kind == TIME and before.labels - _ENDS and sheet.is_range(before, clue):
            clue.labels = before.labels
        last[clue.kind] = clue


def _label_below(sheet: Sheet, by_line: ByLine, heads: set[int]) -> None:
    run: list[frozenset[str]] = []  # captions that follow each other, with no value between them
    for number, line in enumerate(sheet.lines):
        if line.lists.isdisjoint(_ANY_LABEL):
            continue
        if not number or number in heads or not (labels := _open_labels(line, by_line.get(number, []))):
            continue
        for one in labels:
            run += [one] if not run or not one & run[-1] else []
        following = sheet.lines[number + 1 : number + 2]
        if following and not by_line.get(number + 1) and _open_labels(following[0], []):
            continue
        has_values = any(at in by_line for at in range(number + 1, number + 1 + max(3 * len(run), BELOW)))
        for kind, known in LABELS.items() if has_values else ():
            wanted = [one & known for one in run if one & known]
            if not wanted or any(clue.kind == kind and clue.labels for clue in by_line.get(number, ())):
                continue
            reach = 1 if wanted[-1] & _ASIDE or (kind == TIME and "check_in" in wanted[-1]) else BELOW
            values = _values_below(sheet, by_line, number, kind, 3 * len(run))
            if len(wanted) > 1 and len(values) == len(wanted):
                for clue, one in zip(values, wanted, strict=True):
                    clue.labels = one
            elif len(set(labels)) == 1 and labels[0] & known:
                for clue in _values_below(sheet, by_line, number, kind, reach)[:1]:
                    clue.labels = wanted[-1]
        run = []


def _open_labels(line: Line, clues: list[Clue]) -> list[frozenset[str]]:
    """The labels of a caption, which no value follows in their own line."""
    if len(line.text) > CAPTION and not line.text.endswith(":"):
        return []
    end = max((clue.end for clue in clues if clue.kind in (DATE, TIME)), default=0)
    words = [word for word in line.words if word.lists & _ANY_LABEL and word.start >= end]
    if words and words[-1].lists & _ASIDE and "0" in line.text[words[-1].end :]:
        return []  # it has a value of another form, such as a duration
    if not _is_caption(line):
        words = [word for word in words if not word.lists & _ANY_LABEL <= {"from", "to", "flight"}]
    return [word.lists & _ANY_LABEL | {_END_OF[name] for name in word.lists & _END_OF.keys()} for word in words]


def _values_below(sheet: Sheet, by_line: ByLine, caption: int, kind: int, reach: int) -> list[Clue]:
    values: list[Clue] = []
    for number in range(caption + 1, min(caption + 1 + reach, len(sheet.lines))):
        line, own = sheet.lines[number], [clue for clue in by_line.get(number, ()) if clue.kind == kind]
        if any(clue.labels for clue in own) or (not own and _is_caption(line) and line.lists & LABELS[kind] - {"when"}):
            break
        values += own
    return values


def _mark_old(sheet: Sheet, by_line: ByLine, heads: set[int]) -> None:
    until = 0  # the end of the lines under a heading of what is old
    for number, line in enumerate(sheet.lines):
        if not (own := by_line.get(number, [])) and line.lists.isdisjoint(("old", "new")):
            continue
        turns = [word for word in line.words if word.lists & {"old", "new"}]
        if turns and "new" in turns[0].lists:
            until = 0
        for clue in own:
            turn = next((word for word in reversed(turns) if word.end <= clue.start), None)
            clue.old |= _governs(line, turn, clue) if turn else number < until
            clue.old |= any("was" in word.lists and 0 <= clue.start - word.end <= 5 for word in line.words)
        if "change" in line.lists:
            _mark_changed(line, own)
        if turns and "new" in turns[-1].lists and len(line.text) <= 2 * CAPTION:
            _mark_replaced(sheet, by_line, number)
        is_heading = line.text.count(" ") < 5 or line.text.endswith(":")
        if turns and "old" in turns[-1].lists and number and number not in heads and is_heading:
            row = sheet.rows[sheet.row_of[number]]
            if number < row[-1].start:
                until = row[-1].stop
            elif not any(clue.start > turns[-1].start for clue in own):
                until = number + (2 if line.lists & _TIMED else SUPERSEDED)


def _mark_replaced(sheet: Sheet, by_line: ByLine, number: int) -> None:
    """A "new departure" supersedes a plain "departure" just above it."""
    above = [at for at in range(max(number - BELOW, 1), number) if "new" not in sheet.lines[at].lists]
    for new in by_line.get(number) or by_line.get(number + 1, []):
        for clue in (clue for at in above for clue in by_line.get(at, ())):
            clue.old |= clue.kind == new.kind != PLACE and bool(clue.labels & new.labels & _TIMED)


def _governs(line: Line, word: Word, clue: Clue) -> bool:
    between = line.text[word.end : clue.start]
    closed = between.count(")") > between.count("(") or _SENTENCE_END.search(between)
    return "old" in word.lists and not closed


def _mark_changed(line: Line, clues: list[Clue]) -> None:
    """In "moved from 8 May, 20:00 to 9 May, 19:00", what stands between the two prepositions."""
    moments = [clue for clue in clues if clue.kind in (DATE, TIME)]
    prepositions = [word for word in line.words if word.lists & {"from", "to"}][:PREPOSITIONS]
    for place, opening in enumerate(prepositions):
        for closing in reversed(prepositions[place + 1 :]) if "from" in opening.lists else ():
            old = [clue for clue in moments if opening.end <= clue.start < closing.start]
            new = [clue for clue in moments if clue.start >= closing.end]
            if "to" in closing.lists and old and new and old[0].kind == new[0].kind and old[0].start - opening.end < 16:
                for clue in old:
                    clue.old = True
                return
    # In "on 8 May has been moved to 9 May", what stands before the preposition. German puts the verb last.
    for verb in [word for word in line.words if "change" in word.lists][:1] if len(moments) > 1 else ():
        is_last = verb.start > moments[-1].start
        for word in prepositions:
            is_pivot = 0 <= word.start - verb.end <= 1 or (is_last and word.start > moments[0].start)
            if "to" in word.lists and is_pivot and word.start < moments[-1].start:
                for clue in moments:
                    clue.old = clue.start < word.start
                return
    # In "on 8 May is postponed. The new date is 9 May", what stands before the word "new".
    for word in [word for word in line.words if "new" in word.lists][:1]:
        later = {clue.kind for clue in moments if clue.start >= word.end and not clue.old}
        for clue in moments:
            clue.old |= clue.start < word.start and clue.kind in later
    for first, second in pairwise(moments):
        first.old |= first.kind == second.kind and line.text[first.end : second.start].strip() in ("→", "->", "=>")


def _current(sheet: Sheet, clues: list[Clue]) -> list[Clue]:
    """An old clue stays where nothing of its kind replaces it: a notice of a new time may not repeat the date."""
    if not any(clue.old for clue in clues):
        return clues
    new = [clue for clue in clues if not clue.old and clue.line and not clue.labels & _ASIDE]
    replaced = set()
    for kind in LABELS:
        old_lines = {clue.line for clue in clues if clue.old and clue.kind == kind}
        near = [
            clue for clue in new if clue.kind == kind and any(abs(clue.line - at) <= SUPERSEDED for at in old_lines)
        ]
        if len(near) > (kind == PLACE):
            replaced.add(kind)
    return [clue for clue in clues if not (clue.old and clue.kind in replaced)]
