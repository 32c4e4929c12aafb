"""Extracts the features of a table row: those of the row alone, and those of how it fits the other rows.

A *trait* is a property of a cell, such as holding a price or a menu word. A row's *outline* says whether each of its
cells is a value, a short text or a long text.

A trait means one thing in a row of one cell, another beside a label, and little in a wide row. So each feature's name
starts with the number of filled cells, which lets a linear model tell these apart. Stored models hold hashes of the
names: to rename a feature, or change what it means, is a new `RowModel.format`.
"""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from .cells import VALUES, Form, Row

Features = dict[str, float]

_TOKEN = re.compile(r"&?\w+")
WORD_SHARE = 0.5  # what all the words of a row weigh against one trait: traits carry over to new tables, words less so
_TELLING = frozenset({"menu", "action", "personal", "boilerplate"})
SHORT_SIZES = frozenset({"", "1", "2", "3", "4"})


def paper_tokens(cells: Sequence[str]) -> Features:
    """The paper's bag of words, in which an empty cell is the word "null", as in its listing 1."""
    return dict(Counter(_TOKEN.findall(" ".join(cell.strip() or "null" for cell in cells).lower())))


def _one(cell: Form, width: int) -> Features:
    short = "long" if cell.size >= "8" or (cell.size == "7" and cell.kind == "prose") else "short"
    names = [f"1 {cell.kind}", f"1 size {cell.size}", f"1 {short} of {width}"]
    return dict.fromkeys(names + [f"1 {short} {trait}" for trait in cell.traits], 1.0)


def _two(left: Form, right: Form) -> Features:
    if left.kind in VALUES:
        role = "value"
    elif "colon" in left.traits or "label" in left.traits:
        role = "label"
    elif left.kind != "name":
        role = left.kind
    else:
        role = "plural" if "plural" in left.traits else "name"
    kind = "value" if right.kind in VALUES else right.kind
    names = [f"2 {role} {kind}", f"2 {role} {kind} {right.size}", f"2 right {kind} {right.size}"]
    names += [f"2 left {left.kind} {left.size}", f"2 right {right.kind}"]
    names += [f"2 left {trait} {kind == 'value'}" for trait in left.traits]
    names += [name for trait in right.traits for name in (f"2 right {trait}", f"2 right {kind} {trait}")]
    names += [f"2 both {trait}" for trait in left.traits if trait in right.traits]
    return dict.fromkeys(names, 1.0)


def _many(filled: Sequence[Form]) -> Features:
    share, features = 1 / len(filled), dict[str, float]()
    values = "3 values" if any(cell.kind in VALUES for cell in filled) else "3 words"
    for cell in filled:
        for trait in (cell.kind, *cell.traits):
            name = f"{values} {trait}"
            features[name] = features.get(name, 0.0) + share
    for trait in ("menu", "script", "letter"):
        if part := features.get(f"{values} {trait}"):
            features[f"{values} {trait} {'most' if part > 0.55 else 'some'}"] = 1.0
    if "menu" in filled[-1].traits and all(cell.kind == "number" or "menu" in cell.traits for cell in filled):
        features["3 pager"] = 1.0
    features[f"{values} {min(len(filled), 6)}"] = 1.0
    return features


def form_features(filled: Sequence[Form], width: int) -> Features:
    if len(filled) > 2:
        features = _many(filled)
    elif filled:
        features = _two(*filled) if len(filled) == 2 else _one(filled[0], width)
    else:
        return {"0": 1.0}
    features[f"filled {min(len(filled), 3)}"] = 1.0
    return features


def word_value(row: Row) -> float:
    """What each occurrence of a word counts for."""
    return WORD_SHARE / math.sqrt(len(row.words) or 1)


def row_features(row: Row) -> Features:
    words = {word: count * word_value(row) for word, count in Counter(row.words).items()}
    return form_features(row.forms, row.width) | words


@lru_cache(maxsize=4096)
def _outline(filled: tuple[Form, ...]) -> str:
    return " ".join(
        "value" if cell.kind in VALUES else "short" if cell.size in SHORT_SIZES else "long" for cell in filled
    )


def fit_features(rows: Sequence[Row], odds: Sequence[float]) -> list[tuple[str, ...]]:
    """For each row of a table: how many others have its outline, and how many of them look like junk alone.

    Blank rows neither get nor give evidence.
    """
    outlines = ["wide" if len(row.forms) > 2 else _outline(row.forms) for row in rows]
    alike = Counter(outlines)
    others = len(rows) - alike.pop("", 0) - 1
    if others < 2:
        return [()] * len(rows)
    junk = sum(value > 0 for value, outline in zip(odds, outlines, strict=True) if outline)
    # Plain cells, in a long column of their like, are a list of things. A menu or a layout has telling wording.
    plain = 5 * sum(not _TELLING.isdisjoint(row.forms[0].traits) for row in rows if len(row.forms) == 1) <= others
    names = {
        (outline, is_junk): (
            f"{outline} peers {bisect((2, 6, 15), count - 1)} {count - 1 >= 0.7 * others} {plain}",
            f"{outline} company {bisect((0.15, 0.4, 0.7), (junk - is_junk) / others)}",
        )
        for outline, count in alike.items()
        for is_junk in (False, True)
    }
    return [names.get((outline, value > 0), ()) for outline, value in zip(outlines, odds, strict=True)]
