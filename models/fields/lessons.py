"""Reads the fields that people have taught, from any mail of the sender that is like the taught one.

A lesson comes from one mail, so nobody knows which of the words around its value are fixed. The place that agrees
with most of them wins, if it agrees with enough.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import cast

from msgspec import Struct, structs

from ...schemas.event import Event
from ...schemas.extraction import Example, Lesson, Likeness
from ...schemas.fields import Fields, Kind
from ..slots.likeness import is_related, is_same_kind
from ..slots.surroundings import EDGE, Cue, has_word, in_same_cell, is_word, similarity
from ..slots.units import WORD, units_of
from ..values.dates import parse_date
from .lookup import Candidate, Search, Spot
from .slot_values import LISTS, Placed, normalised, set_values
from .sources import NAMES, add_fields

# Similarity that a place needs: a label in prose and one more word, or else three words further off.
LABELLED, UNLABELLED = 5.0, 3.0
_DIGITS = re.compile(r"[0-9]+")
SHORTEST_FORM = 6  # characters


class Answer(Struct, gc=False):
    """What a lesson reads in one mail."""

    lesson: Lesson
    values: list[str]
    spots: list[Spot] = []
    listed: bool = False  # it is a slot of a repeated block


def form_of(identifier: str, cue: Cue) -> int:
    """A hash of an identifier's letters and marks, or 0 if too many others could look like it."""
    form = _DIGITS.sub("0", identifier)
    return cue(f"form {form}") if len(identifier) >= SHORTEST_FORM and len(form) > 1 and "0" in form else 0


def best_fits(search: Search, lesson: Lesson, example: Example, cue: Cue) -> list[Candidate]:
    """The places that fit an example best, if any fits well enough."""
    candidates = search.texts(example) if lesson.type == "text" else search.typed(lesson.type)
    upwards, scored = structs.replace(example.around, below=()), []
    for one in candidates:
        formed = bool(lesson.form) and form_of(search.page.lines[one.line][slice(*one.span)], cue) == lesson.form
        score = similarity(example.around, one.around)
        if _fits(lesson, example, one, score, formed):
            # Of several days of one event, only the last is followed by what follows an only one.
            rank = similarity(upwards, one.around) if lesson.type in ("date", "moment") or example.typed else score
            scored.append(((search.page.is_current(one.line, one.span), rank + 2 * formed + one.typical), one))
    best = max((score for score, _ in scored), default=None)
    return [one for score, one in scored if score == best]


def _fits(lesson: Lesson, example: Example, candidate: Candidate, score: float, formed: bool) -> bool:
    ours, theirs = example.around, candidate.around
    if in_same_cell(ours, theirs) and candidate.typical:
        return True
    if has_word(ours.label) and ours.label[:1] == theirs.label[:1]:
        whole = ours.label[:2] == theirs.label[:2]
        if lesson.type == "amount" and ours.captioned:
            return whole  # "gift card total" is not "order total"
        if ours.captioned and (whole or EDGE in (*ours.label[1:2], *theirs.label[1:2])):
            return whole or candidate.typical
        # "Start date" is not "end date", but "your order" may be "this order".
        return (formed or (score >= LABELLED and (whole or not ours.captioned))) and (candidate.typical or whole)
    if ours.captioned:
        # A sender may drop a word of an identifier's label, or add one.
        shorter, longer = sorted((set(filter(is_word, one.label)) for one in (ours, theirs)), key=len)
        return lesson.type == "id" and theirs.captioned and len(shorter) > 1 and shorter < longer
    return score + 2 * formed >= UNLABELLED and candidate.typical and not (theirs.captioned and lesson.type == "amount")


def _located(search: Search, lesson: Lesson, cue: Cue) -> list[Spot]:
    for example in lesson.examples:
        if fits := best_fits(search, lesson, example, cue):
            chosen = fits if lesson.field in LISTS else [fits[min(example.nth, len(fits) - 1)]]
            return [(one.line, one.span) for one in chosen]
    if lesson.form:
        lines, in_subject = search.page.lines, lesson.examples[0].in_subject
        formed = {
            text: (one.line, one.span)
            for one in search.typed("id")
            if (not one.line) == in_subject and form_of(text := lines[one.line][slice(*one.span)], cue) == lesson.form
        }
        if len(formed) == 1:
            return list(formed.values())
    return []


def _named(search: Search, lesson: Lesson, cue: Cue) -> str | None:
    """The taught name, as this mail writes it."""
    page, size = search.page, len(lesson.words)
    for line in (page.shape.sender_name, *page.lines):
        words = [unit for unit in units_of(line) if unit.kind == WORD]
        cues = tuple([cue(unit.text) for unit in words])
        for at in range(len(cues) - size + 1):
            if cues[at : at + size] == lesson.words:
                return line[words[at].start : words[at + size - 1].end]
    return None


def as_written(search: Search, kind: str, spot: Spot) -> str:
    time = search.time_of(spot[0], spot[1][0]) if kind == "moment" else None
    return " ".join(search.page.lines[line][slice(*span)] for line, span in filter(None, (spot, time)))


def value_at(search: Search, lesson: Lesson, spot: Spot) -> str | None:
    """The normalised value. A date whose day and month could be swapped stays as it is written in a custom field."""
    page, (line, span) = search.page, spot
    if lesson.type not in ("date", "moment"):
        return normalised(page, line, span, lesson.type)
    text = page.lines[line][slice(*span)]
    day = parse_date(text, page.sent(), lesson.day_first) or normalised(page, line, span, "date")
    if day is None:
        return None if lesson.field in NAMES else as_written(search, lesson.type, spot)
    time = search.time_of(line, span[0]) if lesson.type == "moment" else None
    clock = normalised(page, *time, "time") if time else None
    return f"{day}T{clock}" if clock else day


def answers(
    lessons: Sequence[Lesson],
    search: Search,
    cue: Cue,
    mail: Likeness,
    fixed_subject: Sequence[int],
    is_own: Callable[[Lesson], bool],
    placed: Callable[[], Placed],
) -> dict[str, Answer]:
    """By field, what the lesson reads that is nearest to this mail and, among those, the latest.

    `is_own` tells a lesson that names a slot of the mail's template, and `placed` reads the mail's slots.
    """

    def nearness(lesson: Lesson) -> int:
        if is_own(lesson) or is_same_kind(lesson.likeness, mail, fixed_subject):
            return 2
        by_sender = lesson.field in ("merchant", "carrier") and lesson.likeness.sender == mail.sender
        return (by_sender or bool(lesson.examples)) and is_related(lesson.likeness, mail)

    found: dict[str, Answer] = {}
    for near, _, lesson in sorted(((nearness(one), at, one) for at, one in enumerate(lessons)), reverse=True):
        if not near or lesson.field in found:
            continue
        spots, listed = [], False
        if is_own(lesson):
            own = [(place, span) for place, span in placed() if place.slot.id == lesson.slot]
            spots, listed = [(place.line, span) for place, span in own], any(place.row is not None for place, _ in own)
        spots = spots or _located(search, lesson, cue)
        values = [value for spot in spots if (value := value_at(search, lesson, spot))]
        if not values and (value := lesson.constant or (_named(search, lesson, cue) if lesson.words else None)):
            spots, values = [], [value]
        if values:
            found[lesson.field] = Answer(lesson, values, spots, listed)
    return found


def add_taught(event: Event, answers: Mapping[str, Answer]) -> None:
    """Put what lessons read in the place of what other sources gave."""
    taught = Fields()
    for name, answer in answers.items():
        if name == "kind":
            event.kind = cast(Kind, answer.values[0])
        elif name in NAMES:
            set_values(taught, name, answer.values)
        else:
            taught.custom[name] = [*answer.values] if answer.listed else answer.values[0]
    if taught.custom:
        taught.custom = event.fields.custom | taught.custom
    add_fields(event, taught, "taught", trusted=True)
