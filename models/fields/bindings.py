"""Learns which of a template's slots hold which fields, from the mails that it *studies*.

Evidence is a mail's markup or a user's rule whose value equals a slot's, and else the ranker's choice. People's
lessons outweigh both, and are kept apart (`lessons.py`).

Invariants:
- No single mail makes or moves a binding that outweighs the ranker.
- Lookup replaces the ranker for a field only after both gave the same in several studied mails in a row, and only in
  a mail that has no label or value that is new to the template.
- The rule holds counts, ids and keyed hashes, never text of a mail.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter

from ...schemas.extraction import Binding, LearnedRule, StoredSlot, Votes
from ...schemas.fields import Fields, Kind
from ..slots.surroundings import Cue, has_word
from ..slots.table import Place
from ..tables import is_junk
from ..values.dates import Span
from .finder import Looked
from .items import Judge, PlacedItem
from .links import LINKED
from .lookup import Search, Spot
from .page import Find, Page
from .reading import Reading
from .slot_values import LISTS, TYPES, Placed, comparable, normalised, values_of

SETTLED = 8  # first mails, which are all studied
ROLL = 500  # mails; as with the template's sample, one in so many adds a few microseconds to each
SPARE, EARNED = 32, 100  # studies of mail that surprises the rule: so many, and one more for so many mails
ENOUGH = 3  # votes; two mails may be odd in the same way, as a mail and its copy are
AGREED = 5
MEMORY = 32  # votes at which a field's are halved, so that they follow a changing template
CANDIDATES, BOUND = 8, 3  # slots for one field that votes are kept of, and that are looked up
PHRASES = 512
BUILDS = 16  # of item rows
ROW_VOTES = 12  # rows of one build that the junk filter is asked about
_UNBOUND = ("coupon_codes", "offer_text", "offer_expires")  # they belong to a campaign
_PARTIES = {"merchant", "carrier"}  # who is the one decides who is the other
_PHRASES, _HAS_DIGITS = attrgetter("phrases"), attrgetter("has_digits")
_STATED = [name for name in TYPES if name not in _UNBOUND]


def _outline(page: Page) -> tuple[set[int], int]:
    return set(chain.from_iterable(map(_PHRASES, page.forms))), sum(map(_HAS_DIGITS, page.forms))


def is_usual(rule: LearnedRule, page: Page, category: str, looked: Looked) -> bool:
    """Whether a mail is like those that the rule was learned from."""
    phrases, numbered = _outline(page)
    if (
        category != rule.category
        or not phrases <= rule.phrases
        or (numbered > rule.numbered_lines and not (rule.items or rule.trips))
    ):
        return False
    absent = (name for name in rule.expected if name in rule.votes and name not in looked and name not in rule.lost)
    return all(rule.agreed.get(name, AGREED) < AGREED for name in absent)  # such a field is ranked anyway


def trusted(rule: LearnedRule, looked: Looked, usual: bool) -> dict[str, list[Spot]]:
    """The fields that need no ranking, with their places. In a mail that is not usual, only what has been stated."""
    bound: dict[str, list[Spot]] = {name: [] for name, run in rule.agreed.items() if run >= AGREED and usual}
    return bound | {name: spots for name, (binding, spots) in looked.items() if binding.stated or name in bound}


def substitutes(rule: LearnedRule, reading: Reading, looked: Looked, placed: Callable[[], Placed]) -> list[str]:
    """The expected fields whose own slot is missing, and for which the ranker took a slot that was always beside it.

    A template that loses its total must not go on with its subtotal.
    """
    missing = (one for one in rule.bindings if one.field in rule.expected and one.field not in looked)
    sure = {one.field for one in missing if _strength(rule.votes[one.field][one.slot])[1] >= ENOUGH}
    return [
        name
        for name in sorted(sure & reading.places.keys() - {*LISTS})
        for place, span in placed()
        if _has(find := reading.places[name][0], place, span)
        and (place.known or not place.varies)
        and (place.slot.around.captioned or not find.role)
        and place.slot.id not in rule.votes[name]
    ]


def is_due(rule: LearnedRule, surprising: bool) -> bool:
    """Whether to study a mail: the first ones, then ever fewer, and within a budget those that surprise."""
    if rule.studies < SETTLED or rule.mails >= min(4 * rule.studied_at, rule.studied_at + ROLL):
        return True
    if rule.studies < SPARE // 2 and min(rule.agreed.values(), default=0) < AGREED:
        return True  # as when the category changed, or an early mail had an optional block
    return surprising and rule.studies < SPARE + rule.mails // EARNED


def has_news(rule: LearnedRule, page: Page, stated: Fields, looked: Looked) -> bool:
    """Whether markup or a rule gives a value that the bindings have yet to be held against."""
    for name in _STATED:
        if getattr(stated, name):
            if name not in looked:
                if TYPES[name] != "text" or name in rule.votes:  # a shop's name is in no slot
                    return True
            elif not looked[name][0].stated or _values(page, *looked[name]) != _stated(stated, name):
                return True
    return False


def _stated(fields: Fields, name: str) -> set[object]:
    return {comparable(value, TYPES[name]) for value in values_of(fields, name)}


def _values(page: Page, binding: Binding, spots: Sequence[Spot]) -> set[object]:
    kind = TYPES.get(binding.field, binding.type)
    return {comparable(value, kind) for line, span in spots if (value := normalised(page, line, span, kind))}


def vote(
    rule: LearnedRule, page: Page, placed: Placed, stated: Fields, reading: Reading, ranked: set[str]
) -> list[Place]:
    """Count a mail's evidence, and return the places that it was for. `ranked` names the fields that were ranked."""
    chosen: list[Place] = []
    for name in _STATED:
        if wanted := _stated(stated, name):
            places = [place for place, span in placed if _holds(page, place, span, name, wanted)]
            if places:  # markup that the text does not bear out says nothing of any slot
                chosen += _count(rule, name, placed, places, True)
    for name in sorted(ranked - {*_UNBOUND}):
        finds = reading.places.get(name, ())
        if finds and not (name in TYPES and getattr(stated, name)):
            places = [place for place, span in placed if any(_has(find, place, span) for find in finds)]
            chosen += _count(rule, name, placed, places, False)
    return chosen


def constant_places(search: Search, placed: Placed, reading: Reading, cue: Cue) -> Placed:
    """Slots for the ranker's choices that are fixed text, as is the carrier of a shop that has only one."""
    found = []
    for name in sorted(reading.places.keys() & TYPES.keys()):
        for find in reading.places[name]:
            around = search.around(find.line, find.span)
            if (has_word(around.label) or has_word(around.after)) and not any(_has(find, *one) for one in placed):
                identity = f"{cue(f'{name} {around.label[:2]} {around.after[:1]}') & 0xFFFFFFFF:08x}"
                slot = StoredSlot(id=identity, type="id" if TYPES[name] == "id" else "text", around=around)
                found.append((Place(find.line, 0, slot, "", False), find.span))
    return found


def _has(find: Find, place: Place, span: Span) -> bool:
    return find.line == place.line and find.span[0] < span[1] and span[0] < find.span[1]


def _holds(page: Page, place: Place, span: Span, name: str, wanted: set[object]) -> bool:
    kind = TYPES[name]
    if place.slot.type not in (kind, "number", "id", "text") or (place.row is not None and name not in LISTS):
        return False
    if place.slot.type == "text" and (kind in ("amount", "date") or not place.varies):
        return False
    value = normalised(page, place.line, span, kind)
    return bool(value and comparable(value, kind) in wanted)


def _count(rule: LearnedRule, name: str, placed: Placed, places: list[Place], stated: bool) -> list[Place]:
    tally = rule.votes.setdefault(name, {})
    hit = dict.fromkeys(place.slot.id for place in places)
    for slot in ({place.slot.id for place, _ in placed} - hit.keys()) & tally.keys():
        if stated or not tally[slot].stated:
            tally[slot].against += 1
    for slot in hit:
        votes = tally.setdefault(slot, Votes())
        votes.stated += stated
        votes.ranked += not stated
    if any(votes.stated + votes.ranked + votes.against > MEMORY for votes in tally.values()):
        for votes in tally.values():
            votes.stated, votes.ranked, votes.against = votes.stated // 2, votes.ranked // 2, votes.against // 2
    rule.votes[name] = dict(sorted(tally.items(), key=lambda item: _strength(item[1]), reverse=True)[:CANDIDATES])
    return places


def _is_stated(votes: Votes) -> bool:
    return votes.stated >= ENOUGH and votes.stated > 2 * votes.against


def _strength(votes: Votes) -> tuple[bool, int]:
    return _is_stated(votes), votes.stated + votes.ranked - 2 * votes.against


def bind(rule: LearnedRule, table: Sequence[StoredSlot]) -> None:
    """Make the rule's bindings from its votes."""
    slots = {slot.id: (at, slot) for at, slot in enumerate(table)}

    def best(name: str, tally: dict[str, Votes]) -> Iterator[Binding]:
        def order(slot: str) -> tuple[object, ...]:
            # Of slots that always agreed, as a subtotal and the total may, the later amount is the total.
            at, stored = slots[slot]
            return *_strength(tally[slot]), stored.around.captioned, at if stored.type == "amount" else -at

        good = [slot for slot, votes in tally.items() if slot in slots and _strength(votes)[1] > 0]
        good.sort(key=order, reverse=True)
        for slot in good[:BOUND]:
            votes, stored = tally[slot], slots[slot][1]
            if slot != good[0] and _is_stated(tally[good[0]]) and stored.type == "amount":
                return  # where the total is missing, the amount that used to equal it is not the total
            sure = votes.stated + votes.ranked >= max(ENOUGH, min(rule.studies, MEMORY // 2) / 2) and not votes.against
            kind = (
                "id"
                if TYPES.get(name) == "id"
                else "amount"
                if TYPES.get(name) == "amount" and stored.type != "text"
                else stored.type
            )
            yield Binding(field=name, slot=slot, type=kind, around=stored.around, stated=_is_stated(votes), sure=sure)

    rule.bindings = tuple(binding for name, tally in rule.votes.items() for binding in best(name, tally))


def note_agreement(rule: LearnedRule, ranked: set[str], fields: Fields, by_lookup: Fields) -> None:
    """For each field that was ranked, count whether a reading by lookup alone gave the same."""
    differing = {name for name in ranked if getattr(fields, name) != getattr(by_lookup, name)}
    if differing & _PARTIES:
        differing |= _PARTIES
    for name in sorted(ranked):
        rule.agreed[name] = 0 if name in differing else min(rule.agreed.get(name, 0) + 1, AGREED)


def note_study(rule: LearnedRule, page: Page, category: str, reading: Reading, kind: Kind | None) -> None:
    """Take in what a studied mail shows beside its values. `kind` is the one that its markup or a rule gave."""
    phrases, numbered = _outline(page)
    if len(rule.phrases) < PHRASES:
        rule.phrases |= phrases
    if category != rule.category:
        rule.category, rule.agreed = category, {}
    rule.numbered_lines = max(rule.numbered_lines, numbered)
    rule.studies, rule.studied_at = rule.studies + 1, rule.mails
    rule.items |= bool(reading.rows)
    rule.links |= any(getattr(reading.fields, name) and name not in reading.places for name in LINKED)
    rule.trips |= any((reading.fields.flights, reading.fields.journeys, reading.fields.stays, reading.fields.events))
    if (order := page.shown_order()) is not None:
        rule.day_first = order
    if kind and (kind == rule.kind or not rule.kind_votes):
        rule.kind, rule.kind_votes = kind, min(rule.kind_votes + 1, MEMORY // 2)
    elif kind:
        rule.kind_votes -= 1


def add_votes(ours: LearnedRule, theirs: LearnedRule, slots: Mapping[str, str]) -> None:
    """Add another template's evidence. `slots` gives our id for each of its slots."""
    for name, tally in theirs.votes.items():
        for slot, votes in tally.items():
            own = ours.votes.setdefault(name, {}).setdefault(slots.get(slot, slot), Votes())
            own.stated += votes.stated
            own.ranked += votes.ranked
            own.against += votes.against
    ours.day_first = theirs.day_first if ours.day_first is None else ours.day_first


def judge_rows(rule: LearnedRule, learning: bool) -> Judge:
    """The junk filter, decided for all rows of one build in a template by the first few of them."""
    votes = rule.rows if learning else dict(rule.rows)

    def judge(build: str, page: Page, row: PlacedItem) -> bool:
        kept, junk = votes.get(build, (0, 0))
        if kept + junk < ROW_VOTES and (learning or build not in rule.rows):
            kept, junk = (kept, junk + 1) if is_junk(row.cells(page)) else (kept + 1, junk)
            if len(votes) < BUILDS or build in votes:
                votes[build] = kept, junk
        return kept >= junk

    return judge
