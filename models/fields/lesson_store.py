"""Keeps each sender domain's lessons, and reads a mail by them. They last until a person removes them."""

from functools import cache, lru_cache

from msgspec import structs

from ...schemas.extraction import Example, Lesson, Lessons
from ...schemas.feedback import FieldLabel
from ...schemas.templates import Pattern
from ..errors import BadInput
from ..facet import Context, domain_of, template_key
from ..slots.likeness import is_related
from ..slots.surroundings import has_word, similarity
from ..templates.records import LESSONS, domain_key, resolve
from .lessons import LABELLED, Answer, answers
from .lookup import Search
from .page import Page
from .slot_store import SlotStore
from .slot_values import TYPES
from .teaching import CHOICES, check_name, lesson_id

MOST = 200  # of one domain; each is tried on each of its mails


@lru_cache(maxsize=8192)
def _key(template: str) -> str:
    return domain_key(domain_of(template), LESSONS)


class LessonStore:
    """The lessons of one partition's domains."""

    def __init__(self, context: Context, slots: SlotStore) -> None:
        self._context, self._state, self._slots = context, context.state, slots

    def of(self, template: str) -> list[Lesson]:
        """The lessons of a template's domain. A domain's key will do as well."""
        record = self._state.get(_key(template), Lessons)
        return record.lessons if record else []

    def by_slot(self, template: str) -> list[Lesson]:
        """The lessons that name a slot of this template, or of one that was merged into it."""
        return [one for one in self.of(template) if one.template and resolve(self._state, one.template) == template]

    def slots_taught(self, template: str) -> dict[str, str]:
        """By slot of a template, the field that a lesson reads there."""
        table, taught = self._slots.table(template), {}
        for lesson in self.of(template):
            if lesson.examples and table.slots and is_related(lesson.likeness, table.likeness):
                around = lesson.examples[0].around
                nearest = max(table.slots, key=lambda slot: similarity(slot.around, around))
                if similarity(nearest.around, around) >= LABELLED - 1:
                    taught[lesson.field] = nearest.id
        taught |= {lesson.field: lesson.slot or "" for lesson in self.by_slot(template)}
        return {slot: name for name, slot in taught.items()}

    def read(self, template: str, page: Page) -> dict[str, Answer]:
        """What the lessons read in a mail, by field."""
        if not (lessons := self.of(template)):
            return {}
        slots, own = self._slots, self.by_slot(template)
        mail, cue = slots.likeness(template, page), slots.cue(template)

        def is_own(lesson: Lesson) -> bool:
            if lesson.slot is None or lesson in own:
                return lesson.slot is not None
            inherited = any(slot.id == lesson.slot for slot in slots.table(template).slots)
            return inherited and is_related(lesson.likeness, mail)

        subject = self._state.load(template_key(template, "pattern"), Pattern).subject
        return answers(
            lessons,
            Search(page, cue),
            cue,
            mail,
            subject,
            is_own,
            cache(lambda: slots.read(template, page, often=True)),
        )

    def add(self, domain: str, lessons: list[Lesson]) -> None:
        kept = [one for one in self.of(domain) if one.id not in {lesson.id for lesson in lessons}]
        if len(kept) + len(lessons) > MOST:
            raise BadInput(f"a sender may have {MOST} lessons: remove some")
        self._state.put(_key(domain), Lessons(lessons=kept + lessons))

    def add_by_slot(self, template: str, label: FieldLabel, time: int) -> None:
        check_name(label.field)
        table = self._slots.table(template)
        slot = next((slot for slot in table.slots if slot.id == label.slot), None)
        if slot is None:
            raise BadInput("the label names a slot that its template does not have")
        kind = TYPES.get(label.field, slot.type)
        typed = ("amount", "date", "time")
        if label.field in CHOICES or (kind != slot.type and (kind == "date" or slot.type in typed)):
            raise BadInput(f"a slot of type {slot.type} cannot fill {label.field}")
        domain = domain_of(template)
        lesson = Lesson(
            id=lesson_id(self._context.keys, domain, label.field, template),
            field=label.field,
            type=kind,
            examples=(Example(around=slot.around, opens=not has_word(slot.around.label)),),
            likeness=table.likeness,
            template=template,
            slot=slot.id,
        )
        self.add(domain, [structs.replace(lesson, time=time)])

    def remove(self, domain: str, identity: str) -> Lesson:
        lessons = self.of(domain)
        gone = next((lesson for lesson in lessons if lesson.id == identity), None)
        if gone is None:
            raise BadInput("no lesson has this id")
        kept = [lesson for lesson in lessons if lesson is not gone]
        self._state.put(_key(domain), Lessons(lessons=kept) if kept else None)
        return gone
