"""Lists the labels and places that gave a template its fields, so that `rules` can draft a rule from them."""

from typing import NamedTuple

from ...schemas.extraction import LearnedRule
from ...schemas.shape import Shape
from ..facet import template_key
from ..state import State
from ..values.dates import Span
from .extractor import RULE
from .learning import MOVING, search
from .page import Page
from .vocabulary import TYPES, vocabulary


class Slot(NamedTuple):
    """Where a template keeps a field."""

    field: str  # such as `total` or `stays.check_in`
    type: str  # money, date, text, flight, order, booking or tracking
    label: str  # a phrase of our vocabulary; the mail may write it in another case, and with punctuation
    offset: int | None  # lines or cells from the label to the value: 0 for its own line, None if that varies


class Place(NamedTuple):
    """Where one mail has a value."""

    field: str  # as Slot.field, or `items.name`, `items.quantity`, `items.amount`
    text: str  # as the mail writes it
    leaf: int  # that holds the text, or its start
    label_leaf: int | None  # the first leaf of the label's line
    group: int = 0  # which item


def learned_slots(state: State, template: str) -> list[Slot]:
    """The labelled fields of a template's rule. Items, and numbers known by their format, need a mail: see `places`."""
    rule = state.load(template_key(template, RULE), LearnedRule)
    slots = []
    for field, anchor in rule.anchors.items():
        if known := vocabulary().labels.get(anchor // 2):
            offset = rule.offsets.get(anchor, MOVING) if anchor % 2 else 0
            slots.append(Slot(field, TYPES[known[0]], known[1], None if offset == MOVING else offset))
    return slots


def places(shape: Shape, category: str = "purchase") -> list[Place]:
    """Each value that the text of a mail's body yields."""
    page = Page(shape)
    reading = search(LearnedRule(), page, category)
    found = [
        _place(page, field, find.line, find.span, find.line - find.offset)
        for field, finds in reading.places.items()
        for find in finds
        if find.line
    ]
    for group, row in enumerate(reading.rows):
        found += [_place(page, f"items.{part}", line, span, None, group) for part, line, span in row.parts(page)]
    return found


def _place(page: Page, field: str, line: int, span: Span, label: int | None, group: int = 0) -> Place:
    leaves, starts = page.shape.leaves, page.frame.leaves
    text, end = page.lines[line][span[0] : span[1]], starts[line + 1] if line + 1 < len(starts) else len(leaves)
    leaf = next((leaf for leaf in range(starts[line], end) if text in leaves[leaf]), starts[line])
    return Place(field, text, leaf, None if label is None else starts[label], group)
