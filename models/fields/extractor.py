"""The facet that fills in an event's fields and kind: from markup, else by the template's rule, else from the text.

Invariants:
- What belongs to a campaign (codes, the offer, its end) is read from the mail in hand, never from state.
- State holds a `LearnedRule` for each template, and the currencies that each sender has shown.
"""

from msgspec.structs import astuple

from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.extraction import LearnedRule
from ...schemas.fields import Fields, FieldSource, Kind
from ...schemas.shape import Shape
from ..facet import Facet, Sighting, template_key
from . import learning
from .calendars import read_calendars
from .currency import settle_currency
from .kinds import conclude
from .markup import read_markup
from .offers import read_offer
from .page import Page
from .picture_offers import read_pictures
from .sources import NAMES, add_fields, filled

RULE = "fields"


class Extractor(Facet):
    """Fills in an event's fields, their sources and its kind."""

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        shape, key = sighting.shape, template_key(sighting.template, RULE)
        rule = self.context.state.load(key, LearnedRule)
        page = Page(shape)
        page.day_first = rule.day_first
        tried = rule.studied >= learning.READY and rule.category == event.category
        reading = learning.apply(rule, page) if tried else None
        source: FieldSource = "learned"
        checked = rule.studied < learning.SETTLED or (sighting.sampled and sighting.sample_full)
        studied = sighting.teaches and (reading is None or checked)
        if reading is None or studied:
            searched = learning.search(rule, page, event.category, studied)
            if reading is None or not _covers(reading.fields, searched.fields):
                reading, source = searched, "text"
        event.fields, reading.fields.direction = reading.fields, None
        event.field_sources = sources = dict.fromkeys(filled(reading.fields), source)
        if offer := read_offer(page, event.offer):
            add_fields(event, offer, "text")
        implied = _add_markup(shape, event) if shape.json_ld or shape.microdata or shape.calendars else None
        if shape.documents and not event.fields.total:
            _add_documents(shape, event)
        if sighting.picture_text and (offer := read_pictures(shape, sighting.picture_text, event.offer)):
            add_fields(event, offer, "image")
        conclude(page, event, implied)
        settle_currency(page, event, sighting, self.context.state)
        if sighting.teaches and (studied or sources or rule.anchors):
            changed = learning.note_fields(rule, sources, studied)
            if tried and rule.anchors:
                changed |= learning.note_attempt(rule, source == "learned" and all(map(sources.get, rule.expected)))
            self.context.state.put(key, rule)
            if changed and sighting.past_k:
                self.context.stale.add(sighting.template)

    def describe(self, entry: Entry) -> None:
        rule = self._rule(entry.template) or LearnedRule()
        entry.fields = [name for name in NAMES if name in rule.fields]
        entry.extraction_success = learning.success(rule)
        if rule.failing:
            entry.extraction = "failing"
        elif rule.anchors:
            entry.extraction = "learned" if rule.studied >= learning.READY else "learning"

    def merge(self, source: str, target: str) -> None:
        """The target's rule serves, and takes in the source's labels as their mails come."""
        theirs, ours = self._rule(source), self._rule(target)
        if theirs is None:
            return
        if ours is not None:
            ours.fields += [name for name in theirs.fields if name not in ours.fields]
            ours.expected = [name for name in ours.expected if name in theirs.expected]
            ours.items, ours.links = ours.items or theirs.items, ours.links or theirs.links
            ours.day_first = theirs.day_first if ours.day_first is None else ours.day_first
        self.context.state.put(template_key(target, RULE), ours or theirs)

    def split(self, source: str, target: str) -> None:
        """The parts were found to differ, but one sender writes its dates in one way."""
        if (rule := self._rule(source)) and rule.day_first is not None:
            self.context.state.put(template_key(target, RULE), LearnedRule(day_first=rule.day_first))

    def _rule(self, template: str) -> LearnedRule | None:
        return self.context.state.get(template_key(template, RULE), LearnedRule)


def _covers(followed: Fields, searched: Fields) -> bool:
    return all(not theirs or ours == theirs for ours, theirs in zip(astuple(followed), astuple(searched), strict=True))


def _add_markup(shape: Shape, event: Event) -> Kind | None:
    """Returns the kind that the markup only implies."""
    if shape.calendars:
        fields, kind = read_calendars(shape.calendars)
        if event.fields.flights or event.fields.stays:
            fields.events = []  # the same trip again, for the reader's diary
        add_fields(event, fields, "markup", trusted=True)
        event.kind = kind or event.kind
    if shape.json_ld or shape.microdata:
        marked = read_markup(shape.json_ld + shape.microdata)
        add_fields(event, marked.fields, "markup", trusted=True)
        event.kind = marked.stated or event.kind
        return marked.implied
    return None


def _add_documents(shape: Shape, event: Event) -> None:
    page = Page(shape, shape.documents)
    # A mail that says only "see attached" is hard to label, while its document may be plain enough.
    category = "service" if event.category == "other" else event.category
    reading = learning.search(LearnedRule(), page, category)
    reading.fields.direction = None
    add_fields(event, reading.fields, "text")
