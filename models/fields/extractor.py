"""The facet that fills in an event's fields, kind and slots.

The sources are, the most trusted first: people's lessons, users' rules, markup, the template's bindings, the ranker.

Invariants:
- What belongs to a campaign (codes, the offer, its end) is read from the mail in hand, never from state.
- State holds counts and keyed hashes, and of readable text only what a person typed.
"""

from functools import lru_cache

from msgspec import Struct

from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.extraction import Binding, LearnedRule
from ...schemas.feedback import FieldLabel
from ...schemas.fields import Fields, FieldSource, Kind
from ...schemas.messages import FieldLabelled, Notice, Taught, Untaught
from ...schemas.shape import Shape
from ...schemas.templates import TemplateIndex
from ..errors import BadInput
from ..facet import Context, Facet, Sighting, template_key
from ..slots.catalogue import listed_slots
from ..slots.surroundings import Cue
from ..templates.records import domain_key, resolve
from . import bindings, health, inheritance
from .currency import settle_currency
from .declarations import RANKED
from .inheritance import RULE
from .kinds import conclude
from .lesson_store import LessonStore
from .lessons import Answer, add_taught
from .lookup import Finder, Spot
from .markup import read_markup
from .offers import read_offer
from .page import Page
from .picture_offers import read_pictures
from .reading import Reading, read_fields
from .slot_store import SlotStore
from .slot_values import LISTS, TYPES, Placed, event_slots, is_shown, normalised, set_values
from .sources import NAMES, add_fields, filled
from .structured import add_structured


class _Stated(Struct, gc=False):
    """What a mail's markup and a user's rule say."""

    fields: Fields
    kind: Kind | None


@lru_cache(maxsize=2048)
def _finder(bound: tuple[Binding, ...], cue: Cue) -> Finder:
    return Finder(bound, cue, LISTS.__contains__)


class Extractor(Facet):
    """Fills in an event's fields, their sources, its kind and its slots. It keeps what a user's rule has read."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._slots = SlotStore(context)
        self._lessons = LessonStore(context, self._slots)

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        shape, template, state = sighting.shape, sighting.template, self.context.state
        page, key = Page(shape), template_key(template, RULE)
        rule = state.get(key, LearnedRule) or inheritance.first_rule(state, self._slots, sighting, page)
        page.day_first = rule.day_first
        ruled = _Stated(event.fields, event.kind) if event.field_sources or event.kind else None
        marked = read_markup(shape.json_ld + shape.microdata) if shape.json_ld or shape.microdata else None
        stated = _stated(ruled, marked and _Stated(marked.fields, marked.stated or marked.implied))
        taught = self._lessons.read(template, page)

        placed = self._read_body(sighting, event, page, rule, stated, taught)
        if offer := read_offer(page, event.offer):
            add_fields(event, offer, "text")
        implied = add_structured(shape, event, marked)
        if shape.documents and not event.fields.total:
            _add_documents(shape, event)
        if sighting.picture_text and (offer := read_pictures(shape, sighting.picture_text, event.offer)):
            add_fields(event, offer, "image")
        if ruled:
            add_fields(event, ruled.fields, "rule", trusted=True)
            event.kind = ruled.kind or event.kind
        if taught:
            add_taught(event, taught)
        usual_kind = rule.kind if rule.kind_votes >= bindings.ENOUGH and event.field_sources else None
        conclude(page, event, implied or usual_kind)
        settle_currency(page, event, sighting, state)

        if self.context.settings.slots:
            self._add_slots(sighting, event, page, placed)
        if sighting.teaches:
            found = [name for name, source in event.field_sources.items() if source != "rule" or name in rule.expected]
            if health.note_mail(rule, found, [name for name in taught if taught[name].spots]) and sighting.past_k:
                self.context.stale.add(template)
            state.put(key, rule)

    def _read_body(
        self,
        sighting: Sighting,
        event: Event,
        page: Page,
        rule: LearnedRule,
        stated: _Stated | None,
        taught: dict[str, Answer],
    ) -> Placed | None:
        """Read the fields in a mail's text, and learn from the mail if that is due. Returns its slots if it was."""
        category = event.category
        looked = self._look_up(sighting.template, page, rule)
        usual = rule.studies >= bindings.SETTLED and bindings.is_usual(rule, page, category, looked)
        surprising = not usual or (stated is not None and bindings.has_news(rule, page, stated.fields, looked))
        studied = sighting.teaches and bindings.is_due(rule, surprising)
        bound: dict[str, list[Spot]] = {}
        if usual and not studied:
            bound = {name: [] for name, run in rule.agreed.items() if run >= bindings.AGREED}
        for name, (binding, spots) in looked.items():
            if binding.stated or name in bound:
                bound[name] = spots
        for name, answer in taught.items():
            if name in TYPES and answer.spots:
                bound[name] = answer.spots
        judge = bindings.judge_rows(rule, studied) if rule.items or studied or not usual else None
        reading = ranked = read_fields(page, category, bound=bound, judge=judge)
        unranked = frozenset(bound)
        sure = (name for name, (binding, _) in looked.items() if binding.sure and name not in bound)
        if gaps := {name: looked[name][1] for name in sure if name not in ranked.places}:
            bound |= gaps
            reading = read_fields(page, category, bound=bound, judge=bindings.judge_rows(rule, False))
        _fill(event, page, reading, bound, looked)
        if not studied:
            return None
        bindings.note_study(rule, page, category, ranked, stated.kind if stated else None)
        return self._study(sighting, page, rule, stated, ranked, {*RANKED, *ranked.places} - unranked, category)

    def _look_up(self, template: str, page: Page, rule: LearnedRule) -> bindings.Looked:
        return _finder(rule.bindings, self._slots.cue(template)).find(page) if rule.bindings else {}

    def _study(
        self,
        sighting: Sighting,
        page: Page,
        rule: LearnedRule,
        stated: _Stated | None,
        reading: Reading,
        ranked: set[str],
        category: str,
    ) -> Placed | None:
        template, slots = sighting.template, self._slots
        # Most templates never get a second mail, least of all personal ones, and one mail shows nothing that varies.
        if (category == "personal" and not sighting.known) or slots.count(template, page) < 2:
            return None
        placed = slots.read(template, page)
        ranked &= RANKED.keys()
        chosen = bindings.vote(rule, page, placed, stated.fields if stated else Fields(), reading, ranked)
        for place in chosen:
            place.varies = True  # a price that never changes is a slot all the same
        new = slots.keep(template, [place for place, _ in placed if place.varies or place.known], page)
        before = [(binding.field, binding.slot) for binding in rule.bindings]
        bindings.bind(rule, slots.table(template).slots)
        bindings.note_agreement(rule, page, reading, ranked, self._look_up(template, page, rule))
        if sighting.past_k and (new or before != [(binding.field, binding.slot) for binding in rule.bindings]):
            self.context.stale.add(template)
        return placed

    def _add_slots(self, sighting: Sighting, event: Event, page: Page, placed: Placed | None) -> None:
        template, slots = sighting.template, self._slots
        mails = slots.wording(template).mails
        shown = [one for one in placed or slots.read(template, page) if is_shown(one[0], mails)]
        event.slots = event_slots(page, shown)
        # Whoever sees a slot in an event may name it in a label.
        new = [one for one, _ in shown if not one.known] if sighting.teaches and mails > 1 and not placed else []
        if new and slots.keep(template, new) and sighting.past_k:
            self.context.stale.add(template)

    def on_notice(self, notice: Notice) -> None:
        if isinstance(notice, Taught) and notice.domain:
            self._lessons.add(notice.domain, notice.lessons)
            self.context.stale.update(self._templates(notice.domain))
        elif isinstance(notice, Untaught) and notice.domain:
            name = self._lessons.remove(notice.domain, notice.lesson).field
            for template in self._templates(notice.domain):
                rule = self._rule(template)
                if rule and name in rule.expected and name not in rule.votes:
                    self._accept_loss(template, rule, name)
                self.context.stale.add(template)
        elif isinstance(notice, FieldLabelled):
            self._take_label(notice.label, notice.time)

    def _take_label(self, label: FieldLabel, time: int) -> None:
        template = resolve(self.context.state, label.template)
        if template is None:
            raise BadInput("the label names a template that is not known, or has expired")
        if (label.slot is None) != label.lost:
            raise BadInput('a label of a field has either "slot" or "lost": true')
        if label.slot is not None:
            self._lessons.add_by_slot(template, label, time)
        elif (rule := self._rule(template)) and label.field in rule.expected:
            self._accept_loss(template, rule, label.field)
        else:
            raise BadInput("the label names a field that its template is not expected to yield")
        self.context.stale.add(template)

    def _accept_loss(self, template: str, rule: LearnedRule, name: str) -> None:
        health.accept_loss(rule, name)
        self.context.state.put(template_key(template, RULE), rule)

    def _templates(self, domain: str) -> list[str]:
        return list(self.context.state.load(domain_key(domain, "index"), TemplateIndex).cues)

    def describe(self, entry: Entry) -> None:
        template = entry.template
        rule, table = self._rule(template) or LearnedRule(), self._slots.table(template)
        entry.fields = [name for name in NAMES if name in rule.fields or name in entry.fields]
        entry.extraction_success, entry.lost_fields = health.success(rule), list(rule.lost)
        if rule.lost:
            entry.extraction = "failing"
        elif rule.bindings or rule.expected or rule.anchors:
            entry.extraction = "learned" if rule.mails > 2 else "learning"
        bound = {binding.slot: binding.field for binding in reversed(rule.bindings)}
        taught = self._lessons.slots_taught(template)
        bound = {slot: name for slot, name in bound.items() if name not in taught.values()} | taught
        entry.slots = listed_slots(entry, table.slots, bound, self._slots.cue(template))

    def pins(self, template: str) -> bool:
        return bool(self._lessons.by_slot(template))

    def merge(self, source: str, target: str) -> None:
        inheritance.merge(self.context.state, self._slots, source, target)

    def split(self, source: str, target: str) -> None:
        inheritance.split(self.context.state, self._slots, source, target)

    def _rule(self, template: str) -> LearnedRule | None:
        return self.context.state.get(template_key(template, RULE), LearnedRule)


def _stated(ruled: _Stated | None, marked: _Stated | None) -> _Stated | None:
    """A rule's values, and for the other fields those of the markup."""
    if not (ruled and marked):
        return ruled or marked
    values = {name: getattr(one.fields, name) for one in (marked, ruled) for name in filled(one.fields)}
    return _Stated(Fields(**values), ruled.kind or marked.kind)


def _fill(event: Event, page: Page, reading: Reading, bound: dict[str, list[Spot]], looked: bindings.Looked) -> None:
    """Start an event's fields with those of a reading."""
    fields = event.fields = reading.fields
    for name, (binding, spots) in looked.items():
        if name in TYPES and name in bound and (not getattr(fields, name) or (binding.stated and name not in RANKED)):
            set_values(fields, name, [value for spot in spots if (value := normalised(page, *spot, TYPES[name]))])
    event.kind = fields.direction = None  # both follow from the final fields
    source: FieldSource = "learned" if looked else "text"
    sources = event.field_sources = dict.fromkeys(filled(fields), source)
    for name in (RANKED.keys() & sources.keys()) - bound.keys() if looked else ():
        spots = looked[name][1] if name in looked else []
        if not any(find.line == line for find in reading.places.get(name, ()) for line, _ in spots):
            sources[name] = "text"


def _add_documents(shape: Shape, event: Event) -> None:
    page = Page(shape, shape.documents)
    # A mail that says only "see attached" is hard to label, while its document may be plain enough.
    category = "service" if event.category == "other" else event.category
    reading = read_fields(page, category)
    reading.fields.direction = None
    add_fields(event, reading.fields, "text")
