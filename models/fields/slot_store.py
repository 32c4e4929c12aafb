"""Keeps each template's wording and slots, and hands them on when templates merge, split or are redesigned.

Invariant: these records are replaced, never changed in place. So a reader can tell when they are new.
"""

from collections.abc import Sequence

from msgspec import Struct, structs

from ...schemas.extraction import Likeness, SlotTable, SlottedTemplates, StoredSlot, Wording
from ..facet import Context, domain_of, template_key
from ..lru import LruCache
from ..privacy.keys import Keys
from ..slots import table
from ..slots.likeness import COMPARED, is_related, is_same_kind, likeness_of
from ..slots.reader import SlotReader
from ..slots.surroundings import Cue, cue_of
from ..slots.table import Place
from ..slots.wording import Counts
from ..templates.records import domain_key
from .page import Page
from .slot_values import Placed, place_slots

WORDING, SLOTS, SLOTTED = "wording", "slots", "slotted"
PREDECESSORS = 16  # templates of a domain that a new one is compared with
CACHE_BYTES = 96 << 20  # of readers: some 600 templates
READER_BYTES = 160_000  # for a template of ordinary mail
_NO_TABLE, _NO_WORDING = SlotTable(), Wording()


class _Cached(Struct, gc=False):
    reader: SlotReader
    size: int = READER_BYTES


_readers: LruCache[tuple[Keys, str], _Cached] = LruCache(CACHE_BYTES)  # shared by the partitions of a process


class SlotStore:
    """The slots of one partition's templates."""

    def __init__(self, context: Context) -> None:
        self._context, self._state = context, context.state

    def cue(self, template: str) -> Cue:
        return cue_of(self._context.keys, domain_of(template))

    def table(self, template: str) -> SlotTable:
        return self._state.get(template_key(template, SLOTS), SlotTable) or _NO_TABLE

    def wording(self, template: str) -> Wording:
        return self._state.get(template_key(template, WORDING), Wording) or _NO_WORDING

    def read(self, template: str, page: Page, often: bool = False) -> Placed:
        """The page's values, each with its slot. `often` says that most of the template's mails will be read so."""
        wording, cached = self.wording(template), _readers.get(key := (self._context.keys, template))
        if cached is None:
            reader = SlotReader(Counts(wording, self._context.keys, template), self.cue(template))
            cached = _Cached(reader)
            if often or self._context.settings.slots:  # or else it is needed only for the few mails that are studied
                _readers.put(key, cached)
        elif cached.reader.counts.wording is not wording:
            cached.reader.use(Counts(wording, self._context.keys, template))
        return place_slots(page, cached.reader, self.table(template).slots)

    def count(self, template: str, page: Page) -> int:
        """Count a mail's words, and return how many mails have been counted."""
        counts = Counts(self.wording(template), self._context.keys, template)
        wording = counts.counted(list(page.lines), page.frame.breaks)
        self._state.put(template_key(template, WORDING), wording)
        return wording.mails

    def keep(self, template: str, places: Sequence[Place], page: Page | None = None) -> bool:
        """Store the slots of these places, and what the page is like. Returns whether one of them is new."""
        before = self.table(template)
        slots = table.updated(before.slots, places)
        likeness = before.likeness
        if page is not None and slots:
            varying = {place.line for place in places if place.slot.type == "text"}
            fixed = (text for line, text in enumerate(page.lines) if line and line not in varying)
            likeness = likeness_of(page.shape, fixed, self._context.keys, self.cue(template))
            self._list(template)
        if slots != before.slots or likeness != before.likeness:
            self._state.put(template_key(template, SLOTS), SlotTable(slots=slots, likeness=likeness))
        return len(slots) > len(before.slots)

    def _list(self, template: str) -> None:
        key = domain_key(domain_of(template), SLOTTED)
        listed = self._state.load(key, SlottedTemplates).templates
        if template not in listed:
            self._state.put(key, SlottedTemplates(templates=[*listed, template][-PREDECESSORS:]))

    def likeness(self, template: str, page: Page) -> Likeness:
        """What a page is like, for comparing it with stored likenesses."""
        body = (form.text for form in page.forms[1:])
        return likeness_of(page.shape, body, self._context.keys, self.cue(template), COMPARED)

    def predecessors(self, template: str, page: Page) -> list[tuple[str, bool]]:
        """The sender's templates that a new one is related to, with whether each is of its kind. Those come first."""
        listed = self._state.get(domain_key(domain_of(template), SLOTTED), SlottedTemplates)
        if listed is None:
            return []
        mail = self.likeness(template, page)
        kept = {other: self.table(other) for other in reversed(listed.templates) if other != template}
        related = [other for other, one in kept.items() if one.slots and is_related(one.likeness, mail)]
        return sorted(((one, is_same_kind(kept[one].likeness, mail)) for one in related), key=lambda pair: not pair[1])

    def add(self, template: str, slots: Sequence[StoredSlot]) -> dict[str, str]:
        """Give a template another's slots. Returns its own id for each that it had already under another."""
        before = self.table(template)
        merged, same = table.merged(before.slots, slots)
        if len(merged) > len(before.slots):
            self._state.put(template_key(template, SLOTS), structs.replace(before, slots=merged))
        return same
