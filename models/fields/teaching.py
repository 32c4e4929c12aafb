"""Makes lessons from one mail and the values that a person says it has.

Invariant: a lesson holds keyed hashes of words around the value. It holds a value only if the mail does not show it.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import get_args

from msgspec import Struct, structs

from ...schemas.extraction import Example, Lesson, LessonType, Likeness
from ...schemas.fields import Fields, Kind, ParcelStatus
from ...schemas.shape import CELL, Shape
from ..errors import BadInput
from ..privacy.keys import Keys
from ..privacy.tokens import words_of
from ..slots.likeness import likeness_of
from ..slots.surroundings import EDGE, Cue, cue_of, has_word
from ..slots.units import ADDRESS, MARK, WORD, Unit, units_of
from ..values.dates import parse_date, parse_time
from ..values.money import CODES, parse_money
from ..values.normalise import plain
from .lessons import as_written, best_fits, form_of, value_at
from .lookup import Candidate, Search
from .page import Page
from .reading import read_fields
from .slot_values import TYPES, comparable

EXAMPLES = 4  # places kept in one lesson
SHOWN = 12  # places in a message
QUOTED = 45  # characters on each side of a value
LONGEST_CONSTANT = 200
DISTINCT = 5  # characters; a shorter value may stand in two places by chance
CHOICES: dict[str, Sequence[str]] = {
    "kind": get_args(Kind),
    "direction": ("in", "out"),
    "parcel_status": get_args(ParcelStatus),
    "currency": sorted(CODES),
}
_NAMES = ("merchant", "carrier")  # which the mail need not show
_NAME = re.compile(r"[^\W\d][\w.-]{0,63}")
_TYPED = ("amount", "date", "time")
_PLURALS = {"amount": "amounts", "date": "dates", "moment": "dates with a time", "time": "times", "id": "identifiers"}


class Taught(Struct):
    """A lesson, and what to tell its teacher. All but the lesson is as private as the mail."""

    lesson: Lesson
    value: str  # as events will have it
    place: str = ""  # the value among the words around it
    others: list[str] = []  # places with the same value that were passed over


def check_name(name: str) -> None:
    """Raises BadInput unless a lesson can fill a field of this name."""
    if not _NAME.fullmatch(name):
        raise BadInput("a field's name is a letter and up to 63 more letters, digits, `_`, `-` or `.`")
    if name in Fields.__struct_fields__ and name not in TYPES and name not in CHOICES:
        raise BadInput(f"{name} has several parts, so one value cannot teach it: use a name of your own, or a rule")


def lesson_id(keys: Keys, domain: str, name: str, basis: object) -> str:
    """Teaching a field again from the same mail, or for the same template, replaces the lesson."""
    return keys.name("lesson", domain, name, str(basis))[:8]


def teach(shape: Shape, values: Sequence[tuple[str, str]], keys: Keys) -> list[Taught]:
    """A lesson for each name and value. `total@2` names the second of the places that have the value.

    Raises BadInput if a value is absent or ambiguous. Its message quotes the mail.
    """
    domain, page = keys.domain(shape.sender_domain), Page(shape)
    cue = cue_of(keys, domain)
    search = Search(page, cue)
    taught: list[Taught] = []
    for written, value in values:
        name, at, choice = written.strip().partition("@")
        check_name(name)
        if not (value := " ".join(value.split())):
            raise BadInput(f"{name} has no value")
        if at and not (choice.isdecimal() and int(choice)):
            raise BadInput(f"after {name}@ comes the number of a place, from 1")
        if any(one.lesson.field == name for one in taught):
            raise BadInput(f"{name} is given twice: one value is enough")
        taught.append(_taught(search, cue, name, value, int(choice or 0)))
    body = "\n".join(list(page.lines)[1:])
    for one in taught:
        body = body.replace(one.value, "") if len(one.value) >= DISTINCT and one.place else body
    likeness = likeness_of(shape, body.split("\n"), keys, cue)
    basis: Likeness = likeness_of(shape, list(page.lines)[1:], keys, cue)
    for one in taught:
        identity = lesson_id(keys, domain, one.lesson.field, (basis.sender, basis.subject, basis.pairs))
        one.lesson = structs.replace(one.lesson, id=identity, likeness=likeness, time=shape.time)
    return taught


def _taught(search: Search, cue: Cue, name: str, value: str, choice: int) -> Taught:
    if name in CHOICES:
        value = value.upper() if name == "currency" else value.lower()
        if value not in CHOICES[name]:
            choices = "a code such as EUR" if name == "currency" else f"one of {', '.join(CHOICES[name])}"
            raise BadInput(f"{name} must be {choices}")
        return Taught(Lesson(id="", field=name, type="constant", constant=value), value)
    kinds = _kinds(name, value)
    for kind in kinds:
        lesson = Lesson(id="", field=name, type=kind)
        if kind in ("date", "moment"):
            lesson = _with_order(search, lesson, value)
        if places := _places(search, lesson, value):
            break
    else:
        if name not in _NAMES:
            raise BadInput(_absent(search, name, value, kinds[0]))
    if name in _NAMES and not choice and not any(_is_payee(search, place) for place in places):
        return _name(search, cue, name, value, places)
    if choice > len(places):
        raise BadInput(f"{name}: {value!r} stands in {len(places)} of this mail's places:{_listed(search, places)}")
    chosen = [places[choice - 1]] if choice else _chosen(search, lesson, value, places)
    if lesson.type == "id":
        lesson = structs.replace(lesson, form=_own_form(search, cue, chosen[0]))
    lesson = structs.replace(lesson, examples=tuple(_example(search, cue, lesson, one) for one in chosen[:EXAMPLES]))
    read = value_at(search, lesson, (chosen[0].line, chosen[0].span)) or value
    others = [f"@{at} {_quoted(search, one)}" for at, one in enumerate(places, 1) if one not in chosen]
    return Taught(lesson, read, _quoted(search, chosen[0]), others)


def _is_payee(search: Search, place: Candidate) -> bool:
    """Whether a name stands where another mail may have another, as in a bank's notice."""
    labelled = place.around.captioned and place.around.after == (EDGE,) and _is_set_off(search, place)
    return labelled or any(unit.kind == "amount" for unit in search.units(place.line))


def _is_set_off(search: Search, place: Candidate) -> bool:
    before = search.page.lines[place.line][: place.span[0]] or search.page.lines[place.line - 1]
    return before.rstrip().endswith(":") or (not place.span[0] and search.lines.breaks[place.line] == CELL)


def _name(search: Search, cue: Cue, name: str, value: str, places: list[Candidate]) -> Taught:
    """The sender's own name. If the mail shows it, the lesson keeps only the hashes of its words."""
    units = units_of(value)
    shown = places or value.casefold() in search.page.shape.sender_name.casefold()
    if shown and all(unit.kind in (WORD, MARK) for unit in units) and units[0].kind == units[-1].kind == WORD:
        words = tuple(cue(unit.text) for unit in units if unit.kind == WORD)
        return Taught(Lesson(id="", field=name, type="text", words=words), value)
    if places:
        return _taught(search, cue, name, value, 1)
    if len(value) > LONGEST_CONSTANT:
        raise BadInput(f"{name} is longer than {LONGEST_CONSTANT} characters")
    return Taught(Lesson(id="", field=name, type="constant", constant=value), value)


def _kinds(name: str, value: str) -> list[LessonType]:
    """The types that a value may have, the likeliest first."""
    if name in TYPES:
        return [TYPES[name]]
    kinds = [unit.kind for unit in units_of(value) if unit.kind != MARK]
    if sorted(kinds) == ["date", "time"]:
        return ["moment", "text"]
    if len(kinds) != 1 or kinds[0] in (WORD, ADDRESS):
        return ["text"]
    by_kind: dict[str, list[LessonType]] = {
        "amount": ["amount"],
        "date": ["date", "id"],
        "time": ["time"],
        "id": ["id", "amount"],
        "number": ["number", "amount"],
    }
    return [*by_kind[kinds[0]], "text"]


def _with_order(search: Search, lesson: Lesson, value: str) -> Lesson:
    """With the order of day and month, if only one of them makes a date of the mail the given one."""
    orders = [one for one in (True, False) if _places(search, structs.replace(lesson, day_first=one), value)]
    return structs.replace(lesson, day_first=orders[0]) if len(orders) == 1 else lesson


def _places(search: Search, lesson: Lesson, value: str) -> list[Candidate]:
    """Where the mail has a value, as it is written or once normalised."""
    page, kind = search.page, lesson.type
    if kind == "text":
        return list(_text_places(search, value))
    wanted = {comparable(value, "id")}
    if kind == "amount" and (money := parse_money(value)):
        wanted.add(comparable(money.amount, kind))
    elif kind == "time":
        wanted.add(parse_time(value))
    elif kind in ("date", "moment") and (day := parse_date(value, page.sent(), lesson.day_first) or ""):
        wanted.add(f"{day}T{parse_time(value)}" if kind == "moment" else day)

    def has_it(place: Candidate) -> bool:
        read = value_at(search, lesson, (place.line, place.span))
        written = comparable(as_written(search, kind, (place.line, place.span)), "id")
        return written in wanted or (comparable(read, kind) if read and kind == "amount" else read or "") in wanted

    places = list(filter(has_it, search.typed(kind)))
    return [place for place in places if place.typical] or places


def _text_places(search: Search, value: str) -> Iterator[Candidate]:
    pattern = re.compile(r"\s*".join(map(re.escape, plain(value.rstrip(" .,;:!") or value).split())))
    for line, text in enumerate(search.page.lines):
        for match in pattern.finditer(plain(text)):
            cut = (unit for unit in units_of(text) if any(unit.start < end < unit.end for end in match.span()))
            if not any(cut):
                yield Candidate(line, match.span(), search.around(line, match.span()))


def _chosen(search: Search, lesson: Lesson, value: str, places: list[Candidate]) -> list[Candidate]:
    """The place that is meant, and then those that only repeat it. Raises BadInput if several may be meant."""
    places = [place for place in places if search.page.is_current(place.line, place.span)] or places
    labelled = [
        place for place in places if (place.around.captioned or place.around.head or place.around.row) and place.line
    ]
    repeats = [place for place in places if place not in labelled]
    if lesson.type in ("id", "text") and len(value) >= DISTINCT:
        named = [place for place in labelled if _has_name(search, place, lesson.field)]
        return [*named, *(place for place in labelled if place not in named), *repeats]
    if len(value) < DISTINCT and lesson.type != "amount":
        repeats = [] if labelled else repeats
    rivals = labelled or repeats
    if len({(place.around.label[:2], place.around.head, place.around.row) for place in rivals}) > 1 or (
        not labelled and len(rivals) > 1
    ):
        named = [place for place in rivals if _has_name(search, place, lesson.field)]
        ranked = [place for place in named or rivals if _is_ranked(search.page, place)]
        rivals = named if len(named) == 1 else ranked
        if not rivals and (labelled or len(value) < DISTINCT):
            raise BadInput(
                f"{lesson.field}: {value!r} is ambiguous, as it stands in {len(places)} places of this mail:"
                f"{_listed(search, places)}\nChoose one, as in {lesson.field}@{len(places)}=…, "
                "or teach from a mail in which they differ."
            )
    first = rivals[:1] or repeats[:1]
    return [*first, *(place for place in repeats if place not in first and has_word(place.around.label))]


def _has_name(search: Search, place: Candidate, name: str) -> bool:
    """Whether the words before a value are those of its field's name."""
    lines = search.page.lines
    head = search.lines.head_line(place.line) if not place.around.captioned else None
    label = lines[head] if head else lines[place.line][: place.span[0]].strip() or lines[max(place.line - 1, 0)]
    words = words_of(plain(label))[-4:]
    return any(len(word) > 2 and word in words for word in words_of(plain(name)))


def _is_ranked(page: Page, place: Candidate) -> bool:
    """Whether the ranker takes this place for a field, as it takes the total among equal amounts."""
    finds = (find for finds in read_fields(page, "purchase", judge=None).places.values() for find in finds)
    return any(
        find.line == place.line and find.span[0] < place.span[1] and place.span[0] < find.span[1] for find in finds
    )


def _own_form(search: Search, cue: Cue, place: Candidate) -> int:
    """The form of an identifier, unless another in the same subject or body has it too."""
    lines = search.page.lines
    own = lines[place.line][slice(*place.span)]
    others = {lines[one.line][slice(*one.span)] for one in search.typed("id") if bool(one.line) == bool(place.line)} - {
        own
    }
    form = form_of(own, cue)
    return 0 if any(form_of(other, cue) == form for other in others) else form


def _example(search: Search, cue: Cue, lesson: Lesson, place: Candidate) -> Example:
    example = Example(around=place.around, in_subject=not place.line)
    if lesson.type == "text":
        start, end = place.span
        units = units_of(search.page.lines[place.line])
        inner: list[Unit] = [unit for unit in units if start <= unit.start < end]
        following = [unit for unit in units if unit.start >= end]
        ends_typed = bool(inner) and inner[0].kind in _TYPED and inner[-1].kind in _TYPED
        marked = following and following[0].kind == MARK and following[0].text not in [unit.text for unit in inner]
        stops = marked and (any(unit.kind != MARK for unit in following) or following[0].text not in ".,;:!")
        example = structs.replace(
            example,
            opens=all(unit.kind == MARK for unit in units if unit.start < start),
            stop=cue(following[0].text) if stops else 0,
            typed=tuple(unit.kind for unit in inner if unit.kind in _TYPED) if ends_typed else (),
        )
    fits = [(one.line, one.span[1] > place.span[0]) for one in best_fits(search, lesson, example, cue)]
    return structs.replace(example, nth=fits.index((place.line, True)) if (place.line, True) in fits else 0)


def _quoted(search: Search, place: Candidate) -> str:
    """A value in brackets, after its label."""
    lines, (start, end) = search.page.lines, place.span
    text = lines[place.line]
    labelling = None if start else search.lines.head_line(place.line) if not place.around.captioned else None
    labelling = labelling or (None if start else search.lines.label_line(place.line))
    before = f"{lines[labelling]} | " if labelling else text[:start]
    where = "" if place.line else "(subject) "
    return f"{where}{'…' * (len(before) > QUOTED)}{before[-QUOTED:]}[{text[start:end]}]{text[end : end + QUOTED // 2]}"


def _listed(search: Search, places: Sequence[Candidate], numbered: bool = True) -> str:
    rows = [f"\n  {f'@{at} ' * numbered}{_quoted(search, one)}" for at, one in enumerate(places[:SHOWN], 1)]
    return "".join(rows) + (f"\n  and {len(places) - SHOWN} more" if len(places) > SHOWN else "")


def _absent(search: Search, name: str, value: str, kind: str) -> str:
    lines = search.page.lines
    message = f"{name}: {value!r} is not in this mail."
    places = [] if kind == "text" else [one for one in search.typed("id" if kind == "number" else kind) if one.typical]
    if places:
        places.sort(key=lambda one: not one.around.captioned)
        return f"{message} Its {_PLURALS.get(kind, 'numbers')} are:{_listed(search, places, False)}"
    short = [line[: 3 * QUOTED] for line in lines if line]
    near = get_close_matches(value[: 3 * QUOTED], short, n=SHOWN // 2, cutoff=0.3)
    return f"{message} Its {'nearest' if near else 'first'} lines are:" + "".join(
        f"\n  {one}" for one in near or short[:SHOWN]
    )
