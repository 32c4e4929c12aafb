"""Converts HTML microdata to JSON-LD, so that later stages read only one kind of markup."""

from collections.abc import Sequence

import msgspec

from ...schemas.shape import GLUED
from .folding import fold

VALUE_ATTRIBUTES = ("content", "datetime", "href", "src", "value")  # the first that an element has wins over its text
_MAX_DEPTH = 16  # of items within items; schema.org's examples for mail reach 4
_MAX_TEXT = 2000
_MAX_LEAVES = 50  # of one value
_MAX_MARKED = 2000

# Of an element with `itemscope` or `itemprop`: whether it has the first, its itemprop, its itemtype, and its value.
Marked = tuple[bool, str, str, str | None]
# Where it lies: the number of the nearest such element around it, or -1, then the range of its leaves.
Place = list[int]
Item = dict[str, object]


def microdata(marked: Sequence[Marked], places: Sequence[Place], leaves: list[str], marks: bytes) -> list[str]:
    """Return each top-level item of a document as JSON-LD text."""
    tops: list[Item] = []
    scopes: list[tuple[Item | None, int]] = []  # for each element: the item that holds what is inside it, and its depth
    for (is_item, names, kinds, given), (above, first, last) in zip(marked[:_MAX_MARKED], places, strict=False):
        owner, depth = scopes[above] if above >= 0 else (None, 0)
        properties = names[:200].split()[:4]
        value: Item | str
        if not is_item:
            scopes.append((owner, depth))
            last = min(last, first + _MAX_LEAVES)
            value = _joined(leaves[first:last], marks[first:last]) if given is None else fold(given[:_MAX_TEXT])
        elif owner is None or not properties:
            tops.append({"@context": "https://schema.org"} | _typed(kinds))
            scopes.append((tops[-1], 1))
            continue
        else:
            value = _typed(kinds)
            scopes.append((value, depth + 1))
            del properties[1:]  # items under several names, one within another, would grow exponentially
        if owner is not None and depth < _MAX_DEPTH:
            for name in properties:
                _add(owner, name, value)
    return [msgspec.json.encode(item).decode() for item in tops]


def _typed(kinds: str) -> Item:
    urls = kinds[:200].split()
    return {"@type": urls[0].rstrip("/").rpartition("/")[2]} if urls else {}


def _joined(leaves: list[str], marks: bytes) -> str:
    words = (("" if mark & GLUED else " ") + leaf[:_MAX_TEXT] for leaf, mark in zip(leaves, marks, strict=True))
    return "".join(words)[:_MAX_TEXT].strip()


def _add(item: Item, name: str, value: object) -> None:
    if name not in item:
        item[name] = value
    elif isinstance(held := item[name], list):
        held.append(value)
    else:
        item[name] = [held, value]
