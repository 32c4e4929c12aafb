"""The facet that fills in an event's fields, kind and slots.

The sources are, the most trusted first: people's lessons, users' rules, markup, the template's bindings, the ranker.

Invariants:
- What belongs to a campaign (codes, the offer, its end) is read from the mail in hand, never from state.
- State holds counts and keyed hashes, and of readable text only what a person typed.
"""

from functools import cache, lru_cache, partial
from typing import cast

from msgspec import Struct

from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.extraction import LearnedRule
from ...schemas.feedback import FieldLabel
from ...schemas.fields import Fields, FieldSource, Kind
from ...schemas.messages import FieldLabelled, Notice, Taught, Untaught
from ...schemas.shape import Shape
from ...schemas.templates import TemplateIndex
from ..errors import BadInput
from ..facet import Context, Facet, Sighting, template_key
from ..slots.catalogue import listed_slots
from ..templates.records import domain_key, resolve
from . import bindings, health, inheritance
from .currency import settle_currency
from .declarations import RANKED
from .finder import Finder, Looked
from .inheritance import RULE
from .kinds import conclude
from .lesson_store import LessonStore
from .lessons import Answer, add_taught
from .lookup import Search, Spot
from .markup import read_markup
from .offers import read_offer
from .page import Page
from .picture_offers import read_pictures
from .reading import Reading, read_fields
from .scalars import settle_merchant
from .slot_store import SlotStore
from .slot_values import TYPES, Placed, event_slots, is_shown
from .sources import NAMES, add_fields, filled
from .structured import add_structured
from .value_features import Varies


class _Stated(Struct, gc=False):
    """What a mail's markup and a user's rule say."""

    fields: Fields
    kind: Kind | None


class _Lookup(Struct, gc=False):
    """What a rule makes of a run of forms."""

    rule: LearnedRule
    version: tuple[object, ...]  # all of the rule and the mail that the rest depends on
    looked: Looked
    usual: bool
    bound: dict[str, list[Spot]]


_finder = lru_cache(maxsize=2048)(Finder)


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
        settle_merchant(page, event)
        settle_currency(page, event, sighting, state)

        if self.context.settings.slots:
            self._add_slots(sighting, event, page, placed)
        if sighting.teaches:
            found = event.field_sources
            if ruled:  # a rule has a health figure of its own, and may be removed
                found = {name: source for name, source in found.items() if source != "rule" or name in rule.expected}
            located = [name for name in taught if taught[name].spots] if taught else ()
            if health.note_mail(rule, found, located) and sighting.past_k:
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
        lookup = self._look_up(sighting.template, page, rule, category)
        looked, bound = lookup.looked, lookup.bound
        surprising = not lookup.usual or (stated is not None and bindings.has_news(rule, page, stated.fields, looked))
        studied = sighting.teaches and bindings.is_due(rule, surprising)
        if studied:
            bound = bindings.trusted(rule, looked, False)
        if taught:
            bound = bound | {name: one.spots for name, one in taught.items() if name in TYPES and one.spots}
        whole = studied or not lookup.usual
        judge = bindings.judge_rows(rule, studied) if whole or rule.items else None
        varies = self._varies(sighting.template, page) if studied and rule.studies >= bindings.SETTLED else None
        reading = ranked = read_fields(
            page,
            category,
            bound=bound,
            varies=varies,
            judge=judge,
            trips=whole or rule.trips,
            links=whole or rule.links,
        )
        if whole or rule.lost:
            slots = partial(self._slots.read, sighting.template, page)
            if wrong := bindings.substitutes(rule, reading, looked, slots):
                bound = bound | {name: [] for name in wrong}
                reading = ranked = read_fields(page, category, bound=bound, judge=bindings.judge_rows(rule, False))
        filled_in = bound
        if looked and not looked.keys() <= bound.keys():
            sure = {name: spots for name, (one, spots) in looked.items() if one.sure and name not in ranked.places}
            if not sure.keys() <= bound.keys():
                filled_in = sure | bound
                reading = read_fields(page, category, bound=filled_in, judge=bindings.judge_rows(rule, False))
        placed = None
        if studied:
            bindings.note_study(rule, page, category, ranked, stated.kind if stated else None)
            placed = self._study(sighting, page, rule, stated, ranked, bound, reading.fields)
        _fill(event, reading, filled_in, looked)
        return placed

    def _varies(self, template: str, page: Page) -> Varies:
        """Whether a place overlaps a value that differs between the template's mails."""
        placed = cache(lambda: [one for one in self._slots.read(template, page) if one[0].varies])  # slow, so on demand
        return lambda line, span: any(one.line == line and at[0] < span[1] and span[0] < at[1] for one, at in placed())

    def _look_up(self, template: str, page: Page, rule: LearnedRule, category: str) -> _Lookup:
        version = (rule.bindings, rule.studies, category, len(rule.lost), *rule.expected)
        known = cast("_Lookup | None", page.memo.get(_Lookup))
        if known is None or known.rule is not rule or known.version != version:
            looked = self._find(template, page, rule)
            usual = rule.studies >= bindings.SETTLED and bindings.is_usual(rule, page, category, looked)
            known = _Lookup(rule, version, looked, usual, bindings.trusted(rule, looked, usual))
            if not _finder(rule.bindings, self._slots.cue(template)).unlabelled:
                page.memo[_Lookup] = known
        return known

    def _find(self, template: str, page: Page, rule: LearnedRule) -> Looked:
        if not rule.bindings:
            return {}
        finder = _finder(rule.bindings, self._slots.cue(template))
        looked = finder.find(page)
        for binding in finder.unlabelled:
            if binding.field not in looked or not looked[binding.field][0].stated:
                placed = self._slots.read(template, page, often=True)
                if spots := [(place.line, span) for place, span in placed if place.slot.id == binding.slot]:
                    looked[binding.field] = binding, spots
        return looked

    def _study(
        self,
        sighting: Sighting,
        page: Page,
        rule: LearnedRule,
        stated: _Stated | None,
        reading: Reading,
        bound: dict[str, list[Spot]],
        fields: Fields,
    ) -> Placed | None:
        """Learn from the `reading` in which all but the `bound` fields were ranked. `fields` are the final ones."""
        template, slots = sighting.template, self._slots
        # Most templates never get a second mail, least of all personal ones, and one mail shows nothing that varies.
        if (rule.category == "personal" and not sighting.known) or slots.count(template, page) < 2:
            return None
        placed, ranked = slots.read(template, page), RANKED.keys() - bound.keys()
        cue = slots.cue(template)
        voted = placed + bindings.constant_places(Search(page, cue), placed, reading, cue)
        chosen = bindings.vote(rule, page, voted, stated.fields if stated else Fields(), reading, ranked)
        # A price that never changes is a slot all the same.
        new = slots.keep(template, [one for one, _ in voted if one.varies or one.known or one in chosen], page)
        before = [(binding.field, binding.slot) for binding in rule.bindings]
        bindings.bind(rule, slots.table(template).slots)
        looked = self._find(template, page, rule)
        by_lookup = {name: looked[name][1] if name in looked else [] for name in ranked} | bound
        again = read_fields(page, rule.category, bound=by_lookup, judge=None, trips=False)
        bindings.note_agreement(rule, ranked, fields, again.fields)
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


def _fill(event: Event, reading: Reading, bound: dict[str, list[Spot]], looked: Looked) -> None:
    """Start an event's fields with those of a reading."""
    fields = event.fields = reading.fields
    event.kind = None  # a rule's is set again later
    source: FieldSource = "learned" if looked else "text"
    sources = event.field_sources = dict.fromkeys(filled(fields), source)
    for name in sources if looked and len(bound) < len(RANKED) else ():
        if name in RANKED and name not in bound:
            lines = [line for line, _ in looked[name][1]] if name in looked else []
            sources[name] = "learned" if any(find.line in lines for find in reading.places.get(name, ())) else "text"


def _add_documents(shape: Shape, event: Event) -> None:
    page = Page(shape, shape.documents)
    # A mail that says only "see attached" is hard to label, while its document may be plain enough.
    category = "service" if event.category == "other" else event.category
    reading = read_fields(page, category)
    add_fields(event, reading.fields, "text")
