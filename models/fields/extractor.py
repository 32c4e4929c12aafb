"""The facet that fills in an event's fields and kind: from markup, else by the template's rule, else from the text.

Invariants:
- What belongs to a campaign (codes, the offer, its end) is read from the mail in hand, never from state.
- State holds a `LearnedRule` for each template, and nothing else.
- A total and its currency come from one source, unless both sources give the same amount.
"""

from decimal import Decimal

from msgspec.structs import astuple

from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.extraction import LearnedRule
from ...schemas.fields import Fields, FieldSource
from ..facet import Facet, Sighting, template_key
from . import learning
from .calendars import read_calendars
from .markup import read_markup
from .offers import read_offer, read_pictures
from .page import Page
from .reading import Reading, read_page

RULE = "fields"
_NAMES = Fields.__struct_fields__
_CAMPAIGN = ("coupon_codes", "offer_text", "offer_expires")


class Extractor(Facet):
    """Fills in an event's fields, their sources and its kind."""

    def see(self, sighting: Sighting, event: Event) -> None:
        shape, key = sighting.shape, template_key(sighting.template, RULE)
        rule = self.context.state.get(key, LearnedRule) or LearnedRule()
        page = Page(shape)
        page.day_first = rule.day_first
        tried = rule.sampled >= learning.READY and rule.category == event.category
        reading, source = self._read(sighting, page, rule, event.category, tried)
        event.fields, event.kind = fields, _ = reading.fields, reading.kind
        names = [name for name, value in zip(_NAMES, astuple(fields), strict=True) if value]
        event.field_sources = sources = dict.fromkeys(names, source)
        if event.offer or page.labels:
            read_offer(page, event.offer, fields)
            sources.update((name, "text") for name in _CAMPAIGN if getattr(fields, name))
        if shape.json_ld or shape.microdata or shape.calendars:
            _add_markup(sighting, event)
        if shape.documents and not fields.total:
            _add_documents(sighting, event)
        if sighting.picture_text:
            _add(event, read_pictures(shape, sighting.picture_text, event.offer), "image")
        if sighting.teaches and (sighting.sampled or (tried and rule.anchors)):
            changed = sighting.sampled and learning.note_fields(rule, list(sources))
            if tried and rule.anchors:
                succeeded = source == "learned" and all(name in sources for name in rule.expected)
                changed |= learning.note_attempt(rule, succeeded)
            self.context.state.put(key, rule)
            if changed and sighting.past_k:
                self.context.stale.add(sighting.template)

    def _read(
        self, sighting: Sighting, page: Page, rule: LearnedRule, category: str, tried: bool
    ) -> tuple[Reading, FieldSource]:
        teaches = sighting.teaches and sighting.sampled
        followed = None
        if tried and (finds := learning.follow(rule, page)) is not None:
            judge = learning.judge_rows(rule, False) if rule.items else None
            followed = read_page(page, finds, category, judge, rule.links)
            if not (teaches and learning.is_due(rule)) and _is_whole(followed, rule):
                return followed, "learned"
        finds, searched = learning.search(rule, page, category, teaches)
        if teaches:
            rule.category = category
            learning.learn(rule, page, finds, searched)
        if followed and _covers(followed.fields, searched.fields):
            return followed, "learned"
        return searched, "text"

    def describe(self, entry: Entry) -> None:
        rule = self._rule(entry.template) or LearnedRule()
        entry.fields = [name for name in _NAMES if name in rule.fields]
        entry.extraction_success = learning.success(rule)
        if rule.failing:
            entry.extraction = "failing"
        elif rule.anchors:
            entry.extraction = "learned" if rule.sampled >= learning.READY else "learning"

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


def _is_whole(reading: Reading, rule: LearnedRule) -> bool:
    """Whether each field that a label has always given is there. If not, it may stand in a link this time."""
    return all(getattr(reading.fields, name) for name in rule.expected if name in rule.anchors)


def _covers(followed: Fields, searched: Fields) -> bool:
    return all(not theirs or ours == theirs for ours, theirs in zip(astuple(followed), astuple(searched), strict=True))


def _add(event: Event, more: Fields, source: FieldSource, trusted: bool = False) -> None:
    """Take each field that is missing, or every field from a source that is trusted more."""
    fields = event.fields
    if more.total and fields.total and Decimal(more.total) != Decimal(fields.total):
        if trusted:
            fields.currency = None
            event.field_sources.pop("currency", None)
        else:
            more.currency = None
    for name, value in zip(_NAMES, astuple(more), strict=True):
        if value and (trusted or name not in event.field_sources):
            setattr(fields, name, value)
            event.field_sources[name] = source


def _add_markup(sighting: Sighting, event: Event) -> None:
    shape = sighting.shape
    if shape.calendars:
        fields, kind = read_calendars(shape.calendars)
        if event.fields.flights or event.fields.stays:
            fields.events = []  # the same trip again, for the reader's diary
        _add(event, fields, "markup", trusted=True)
        event.kind = kind or event.kind
    if shape.json_ld or shape.microdata:
        marked = read_markup(shape.json_ld + shape.microdata)
        _add(event, marked.fields, "markup", trusted=True)
        event.kind = marked.stated or event.kind or marked.implied
        if marked.fields.total and event.kind not in (None, "cancellation"):
            _add(event, Fields(direction="in" if event.kind == "refund" else "out"), "markup", trusted=True)


def _add_documents(sighting: Sighting, event: Event) -> None:
    page = Page(sighting.shape, sighting.shape.documents)
    # A mail that says only "see attached" is hard to label, while its document may be plain enough.
    category = "service" if event.category == "other" else event.category
    _, reading = learning.search(LearnedRule(), page, category)
    _add(event, reading.fields, "text")
    event.kind = event.kind or reading.kind
