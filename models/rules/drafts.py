"""Drafts a rule for a person to edit, from what a template has learned or from one mail.

Invariant: a draft holds phrases of our vocabulary, labels that the catalogue shows, tag names and positions, and no
other text of any mail.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from typing import Any

from msgspec import to_builtins

from ...schemas.rules import RULE_SCHEMA, Rule, RuleField, RuleValue
from ...schemas.shape import Shape
from ..fields.export import Captioned, Place, places
from ..fields.page import Page
from ..fields.reading import read_fields
from ..fields.vocabulary import TYPES as LABEL_TYPES
from ..fields.vocabulary import vocabulary
from ..mail.body_parts import BodyParts
from .expressions import words
from .index import RULE_STEPS, locale_of, tree_of
from .program import LISTS, TYPES, Fault, Program
from .tree import Tree
from .xpath import compile_xpath

_LINE = "ancestor::*[self::p or self::td or self::div or self::li or self::line or self::body or self::subject][1]"
_STAY = ("stays.name", "stays.check_in", "stays.check_out")
_LABELS = LISTS | {"total": "money", "merchant": "text", "stays.name": "text"}  # the rest are dates
_INDEX = re.compile(r"\[\d+\]")


def _labelled(field: str, label: str, offset: int) -> dict[str, Any]:
    """The keys that find a value so many lines or cells after its label."""
    anchor = f"//text()[says(., '{words(label)}')]"
    if offset:  # the label stands alone, but for punctuation
        anchor += f"[string-length(normalize-space()) < {len(label) + 5}]"
        keys = {"xpath": f"following::text()[string-length(normalize-space()) > 1][{offset}]"}
    else:
        spelled = r"\W+".join(re.findall(r"[^\W\d_]+", label))
        keys = {"xpath": _LINE, "regex": rf"(?i){spelled}[\s:#.]*(.{{1,60}})"}
    if field == "total":
        anchor = f"({anchor})[last()]"  # a column's heading may say the same
    return {"anchor": anchor} | keys | ({"type": "id"} if field in LISTS else {})


def _assembled(found: dict[str, dict[str, Any]]) -> dict[str, RuleField]:
    fields = {name: RuleField(**keys) for name, keys in found.items() if name in TYPES}
    if parts := {name.partition(".")[2]: RuleValue(**found[name]) for name in _STAY if name in found}:
        fields["stays"] = RuleField(parts=parts)
    return fields


def from_captions(captioned: Iterable[Captioned]) -> dict[str, RuleField]:
    """The labelled fields that a template has learned."""
    return _assembled({one.field: _labelled(*one) for one in captioned})


def from_mail(shape: Shape, body_parts: BodyParts, category: str, *, labels: bool = True) -> dict[str, RuleField]:
    """Each field that a rule can read from this mail just as the built-in reading does.

    A value is found by its label, else by its position. Without `labels`, all are found by position.
    """
    tree, locale = tree_of(shape, body_parts), locale_of(shape)
    wanted = to_builtins(read_fields(Page(shape), category).fields)

    def reads(name: str, field: RuleField) -> Any:
        tree.steps = RULE_STEPS
        try:
            program = Program(Rule(schema=RULE_SCHEMA, name="draft", domain="draft", fields={name: field}))
            return to_builtins(program.run(tree, locale)).get(name)
        except Fault:
            return None

    def is_right(name: str, keys: dict[str, Any]) -> bool:
        [(head, field)] = _assembled({name: keys}).items()
        part, got = name.partition(".")[2], reads(head, field)
        return bool(got) and (got[0][part] == wanted[head][0].get(part) if part else got == wanted[head])

    everywhere, found = places(shape, category), {}
    for place in everywhere:
        name = place.field
        if name not in found and (name in TYPES or name in _STAY) and name.partition(".")[0] in wanted:
            ways = [*(_by_label(shape, place) if labels else ()), *_by_position(shape, place)]
            if right := next((keys for keys in ways if is_right(name, keys)), None):
                found[name] = right
    fields = _assembled(found)
    rows = [place for place in everywhere if place.field.startswith("items.")]
    for field in _groups(tree, shape, rows, labels) if rows and shape.layout.html and "items" in wanted else ():
        if reads("items", field) == wanted["items"]:
            return fields | {"items": field}
    return fields


@cache
def _phrases(kind: str) -> list[tuple[str, str]]:
    """The labels of a type of value, the longest first: as they are compared, and as they are spelled."""
    spellings = [spelling for role, spelling in vocabulary().labels.values() if LABEL_TYPES[role] == kind]
    return [(f" {words(spelling)} ", spelling) for spelling in sorted(spellings, key=len, reverse=True)]


def _by_label(shape: Shape, place: Place) -> Iterator[dict[str, Any]]:
    said = f" {words(shape.leaves[place.label_leaf])} "
    label = next((label for phrase, label in _phrases(_LABELS.get(place.field, "date")) if phrase in said), None)
    if label:
        yield from (_labelled(place.field, label, offset) for offset in sorted({0, 1, _leaves_after_label(place)}))


def _leaves_after_label(place: Place) -> int:
    return max(place.leaf - place.label_leaf, 0)


def _by_position(shape: Shape, place: Place) -> Iterator[dict[str, Any]]:
    xpath = shape.layout.xpaths[place.leaf] if shape.layout.html else f"(//line)[{place.leaf + 1}]"
    typed = {"type": "id"} if place.field in LISTS else {}
    yield {"xpath": xpath} | typed
    yield {"xpath": xpath, "regex": r":\s*(.+)"} | typed


def _groups(tree: Tree, shape: Shape, cells: list[Place], anywhere: bool) -> Iterator[RuleField]:
    """Ways to find the rows of line items, the one that depends least on the rest of the mail first."""
    first = {
        cell.field.partition(".")[2]: shape.layout.xpaths[cell.leaf].split("/") for cell in cells if not cell.group
    }
    row = [same[0] for same in takewhile(lambda steps: len(set(steps)) == 1, zip(*first.values(), strict=False))]
    count = cells[-1].group + 1
    parts = {
        name: RuleValue(
            xpath="/".join([*steps[len(row) :], "text()"]),
            optional=sum(cell.field == f"items.{name}" for cell in cells) < count,
        )
        for name, steps in first.items()
    }
    tree.steps = RULE_STEPS
    for node in compile_xpath("/".join(row)).run(tree, 0, 1, 1)[:1]:
        tag, element = tree.tags[node], tree.elements[node]
        before, after = (sum(1 for _ in element.itersiblings(tag, preceding=back)) for back in (True, False))
        inner = f"{tag}[position() > {before} and position() <= last() - {after - count + 1}]"
        ways = [f"//{tag}[count(*) = {len(element)}]", _INDEX.sub("", "/".join(row))] if anywhere else []
        for xpath in (*ways, "/".join([*row[:-1], tag]), "/".join([*row[:-1], inner])):
            yield RuleField(xpath=xpath, parts=parts)
