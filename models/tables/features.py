"""The features of a row alone, and of how it fits the other rows of its table.

A trait means one thing in a row of one cell, another beside a label, and little in a wide row. So each feature's name
starts with the number of filled cells, which lets a linear model tell these apart. Stored models hold hashes of the
names: to rename a feature, or change what it means, is a new `RowModel.format`.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence

from .cells import VALUES, Cell

Features = dict[str, float]

_TOKEN = re.compile(r"&?\w+")
WORD_SHARE = 0.5  # what all the words of a row weigh against one trait: traits carry over to new tables, words less so
SHORT_SIZES = frozenset({"", "1", "2", "3", "4"})


def paper_tokens(cells: Sequence[str]) -> Features:
    """The paper's bag of words, in which an empty cell is the word "null", as in its listing 1."""
    return dict(Counter(_TOKEN.findall(" ".join(cell.strip() or "null" for cell in cells).lower())))


def _one(cell: Cell, width: int) -> Features:
    short = "short" if cell.size in SHORT_SIZES or cell.size in "56" else "long"
    names = [f"1 {cell.kind}", f"1 size {cell.size}", f"1 {short} of {min(width, 4)}"]
    return dict.fromkeys(names + [f"1 {short} {trait}" for trait in cell.traits], 1.0)


def _two(left: Cell, right: Cell) -> Features:
    if left.kind != "name" and left.kind not in VALUES:
        role = left.kind
    elif left.kind in VALUES:
        role = "value"
    elif "colon" in left.traits or "label" in left.traits:
        role = "label"
    else:
        role = "plural" if left.words and left.words[-1].endswith("s") else "name"
    kind = "value" if right.kind in VALUES else right.kind
    names = [f"2 {role} {kind}", f"2 {role} {kind} {right.size}", f"2 right {kind} {right.size}"]
    names += [f"2 left {left.kind} {left.size}", f"2 right {right.kind}"]
    names += [f"2 left {trait} {kind == 'value'}" for trait in left.traits]
    names += [name for trait in right.traits for name in (f"2 right {trait}", f"2 right {kind} {trait}")]
    names += [f"2 both {trait}" for trait in left.traits if trait in right.traits]
    return dict.fromkeys(names, 1.0)


def _many(filled: list[Cell]) -> Features:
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


def row_features(filled: list[Cell], width: int) -> Features:
    if len(filled) > 2:
        features = _many(filled)
    elif filled:
        features = _two(*filled) if len(filled) == 2 else _one(filled[0], width)
    else:
        return {"0": 1.0}
    features[f"filled {min(len(filled), 3)}"] = 1.0
    if words := [word for cell in filled[:6] for word in cell.words]:
        features.update(dict.fromkeys(words, WORD_SHARE / len(words) ** 0.5))
    return features


def _outline(filled: list[Cell]) -> str:
    if len(filled) > 2:
        return "wide"
    return " ".join(
        "value" if cell.kind in VALUES else "short" if cell.size in SHORT_SIZES else "long" for cell in filled
    )


def fit_features(rows: list[list[Cell]], odds: list[float]) -> list[tuple[str, ...]]:
    """For each row of a table: how many others have its outline, and how many of them look like junk alone.

    Blank rows neither get nor give evidence.
    """
    outlines = [_outline(filled) for filled in rows]
    alike = Counter(outlines)
    others = len(rows) - alike[""] - 1
    junk = sum(value > 0 for value, outline in zip(odds, outlines, strict=True) if outline)
    # Plain cells, in a long column of their like, are a list of things. A menu or a layout has telling wording.
    worded = sum(
        any(trait in ("menu", "action", "personal", "boilerplate") for trait in filled[0].traits)
        for filled in rows
        if len(filled) == 1
    )
    plain = worded * 5 <= others
    features: list[tuple[str, ...]] = []
    for outline, value in zip(outlines, odds, strict=True):
        if not outline or others < 2:
            features.append(())
            continue
        peers = bisect((2, 6, 15), alike[outline] - 1)
        usual = alike[outline] - 1 >= 0.7 * others
        company = bisect((0.15, 0.4, 0.7), (junk - (value > 0)) / others)
        features.append((f"{outline} peers {peers} {usual} {plain}", f"{outline} company {company}"))
    return features
