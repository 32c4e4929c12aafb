"""Lists the labels and places that gave a template its fields, so that `rules` can draft a rule from them."""

import re
from typing import NamedTuple

from ...schemas.catalogue import Entry
from ...schemas.extraction import LearnedRule
from ...schemas.shape import Shape
from ..facet import template_key
from ..state import State
from ..templates.masking import PLACEHOLDER
from ..values.dates import Span
from .inheritance import RULE
from .page import Page
from .reading import read_fields
from .vocabulary import vocabulary


class Captioned(NamedTuple):
    """Where a template keeps a field."""

    field: str  # such as `total` or `stays.check_in`
    label: str  # the mail may write it in another case, and with punctuation
    offset: int  # lines or cells from the label to the value: 0 for its own line


class Place(NamedTuple):
    """Where one mail has a value."""

    field: str  # as Captioned.field, or `items.name`, `items.quantity`, `items.amount`
    text: str  # as the mail writes it
    leaf: int  # that holds the text, or its start
    label_leaf: int  # the first leaf of its line if words precede it there, or else of the line before
    group: int = 0  # which item


def captioned_fields(state: State, entry: Entry) -> list[Captioned]:
    """The fields that are bound to slots with a label. Items, and values without a label, need a mail: see `places`."""
    found: dict[str, Captioned] = {}
    for slot in entry.slots:
        if slot.field and slot.name != slot.type and slot.placeholder is not None and (slot.line or 0) >= 0:
            line = entry.sample[slot.line or 0]
            start = list(re.finditer(PLACEHOLDER, line))[slot.placeholder].start()
            inline = any(map(str.isalpha, line[:start].rpartition("\t")[2]))
            found.setdefault(slot.field, Captioned(slot.field, slot.name.replace("_", " "), 0 if inline else 1))
    rule = state.load(template_key(entry.template, RULE), LearnedRule)
    for field, anchor in rule.anchors.items():
        if known := vocabulary().labels.get(anchor // 2):
            found.setdefault(field, Captioned(field, known[1], abs(rule.offsets.get(anchor, 1)) if anchor % 2 else 0))
    return list(found.values())


def places(shape: Shape, category: str = "purchase") -> list[Place]:
    """Each value that the text of a mail's body yields."""
    page = Page(shape)
    reading = read_fields(page, category)
    found = [
        _place(page, field, find.line, find.span)
        for field, finds in reading.places.items()
        for find in finds
        if find.line
    ]
    found.sort(key=lambda place: place.leaf)
    for group, row in enumerate(reading.rows):
        found += [_place(page, f"items.{part}", line, span, group) for part, line, span in row.parts(page)]
    return found


def _place(page: Page, field: str, line: int, span: Span, group: int = 0) -> Place:
    starts, whole = page.frame.leaves, page.lines[line]
    text = whole[span[0] : span[1]]
    leaf = next((leaf for leaf, _ in page.leaves(line) if text in page.shape.leaves[leaf]), starts[line])
    inline = line == 1 or any(map(str.isalpha, whole[: span[0]]))
    return Place(field, text, leaf, starts[line if inline else line - 1], group)
