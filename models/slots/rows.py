"""Finds the blocks of lines that a mail repeats, such as the rows of an order's items."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from ...schemas.shape import CELL, ROW
from .patterns import Pattern

BLOCK_LINES = 24
EXTRA_LINES = 2  # that one repetition may have and the first lacks, such as a product's size
ALIKE = 0.6  # the share of the first repetition's lines that another must have
Rows = list[range]  # the lines of each repetition


def signature(pattern: Pattern, before: int, path: str) -> tuple[object, ...]:
    """What a line shares with its counterpart in another repetition."""
    types = tuple(["number" if value.type == "id" else value.type for value in pattern.values])
    return pattern.words, types, before == CELL, path


def repeated_blocks(patterns: Sequence[Pattern], breaks: bytes, paths: Sequence[str]) -> list[Rows]:
    """The repeated blocks of a body, from the top. `paths` has each line's stripped XPath, or "" in plain text."""
    numbers: dict[object, int] = {}
    lines = [numbers.setdefault(one, len(numbers)) for one in map(signature, patterns, breaks, paths)]

    def is_telling(at: int) -> bool:
        """Whether a line would not recur by chance, as the lines of an address do."""
        pattern = patterns[at]
        if pattern.bulleted or any(pattern.words) or any(value.type != "text" for value in pattern.values):
            return True
        return bool(paths[at]) and (breaks[at] in (CELL, ROW) or "/li" in paths[at])

    def rows_from(start: int) -> Rows:
        for second in range(start + 1, min(start + BLOCK_LINES + 1, len(lines))):
            if lines[second] != lines[start]:
                continue
            block = lines[start:second]
            matched = _matched(lines, breaks, block, second)
            missed = set(block).difference(lines[at] for at in matched)
            if matched[-1] - second >= len(matched) and any(any(patterns[lines.index(one)].words) for one in missed):
                continue  # one label stands in the place of another, so this is no repetition
            valued = any(value.varies for at in matched for value in patterns[at].values)
            varied = bool(paths[start]) and len({lines[at] for at in matched}) > 1
            if valued and len(matched) >= ALIKE * len(block) and (varied or any(map(is_telling, matched))):
                return _all_rows(lines, patterns, breaks, block, start)
        return []

    blocks, at = [], 1
    while at < len(lines):
        rows = rows_from(at) if breaks[at] != CELL and patterns[at].line.cues else []
        blocks += [rows] if rows else []
        at = rows[-1].stop if rows else at + 1
    return blocks


def _matched(lines: list[int], breaks: bytes, block: list[int], start: int) -> list[int]:
    """The lines from `start` that repeat the block's, in their order."""
    matched: list[int] = []
    done = extra = 0
    for at in range(start, len(lines)):
        if breaks[at] == CELL and matched[-1] < breaks.rfind(ROW, start, at):
            continue  # a cell of a row that is not the block's
        if lines[at] in block[done:]:
            done = block.index(lines[at], done) + 1
            matched.append(at)
        elif lines[at] in block or done == len(block) or (extra := extra + 1) > EXTRA_LINES:
            break
    return matched


def _all_rows(lines: list[int], patterns: Sequence[Pattern], breaks: bytes, block: list[int], start: int) -> Rows:
    rows = [range(start, start + len(block))]
    while True:
        end = rows[-1].stop
        following = next((at for at in range(end, end + EXTRA_LINES + 1) if lines[at : at + 1] == block[:1]), None)
        matched = [] if following is None else _matched(lines, breaks, block, following)
        if len(matched) < ALIKE * len(block):
            return rows
        # A subtotal ends a list, even where a discount after it looks like an item.
        between = [value.type for pattern in patterns[end:following] for value in pattern.values]
        if following != end and (len(block) == 1 or len(matched) < len(block) or "amount" in between):
            return rows
        rows[-1:] = [range(rows[-1].start, matched[0]), range(matched[0], matched[-1] + 1)]


def common_items(
    patterns: Sequence[Pattern], breaks: bytes, paths: Sequence[str], are_adjacent: Callable[[str, str], bool]
) -> Iterator[tuple[int, frozenset[str]]]:
    """The lines that name an item which is in so many mails that it passes for a label, with their truly fixed words.

    Such a row has a price and another number, is built like its neighbour, and is not always followed by the same row.
    """
    starts = [at for at in range(1, len(patterns)) if breaks[at] != CELL]
    rows = [range(start, end) for start, end in pairwise([*starts, len(patterns)])]

    def build(row: range) -> tuple[int, str, list[str]]:
        types: list[str] = [value.type for at in row for value in patterns[at].values if value.type != "text"]
        return len(row), paths[row.start], types

    builds = list(map(build, rows))
    for number, row in enumerate(rows[:-1]):
        first, following = patterns[row.start], patterns[row.stop]
        priced = "amount" in builds[number][2] and len(builds[number][2]) > 1
        if not (priced and any(first.words)) or first.line.colons or first.line.sentence:
            continue
        if first.words[0] and any(following.words[:1]) and are_adjacent(first.words[0], following.words[0]):
            continue
        for other in (number + 1, number - 1)[: 1 + (number > 0)]:
            neighbour = patterns[rows[other].start]
            alike = builds[other] == builds[number] and any(value.type == "text" for value in neighbour.values)
            heads = other < number and builds[other][::2] == (len(row), []) and len(row) > 2
            if alike or heads:
                fixed = frozenset(() if heads else neighbour.words)
                if not fixed.issuperset(filter(None, first.words)):
                    yield row.start, fixed
                break
