"""Stores the learn stage's examples, the latest of each template, so that the models can be fitted again.

People's labels are all kept. Of the others only the latest are, which limits a refit but not what is learned.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from msgspec import structs

from ...schemas.event import CATEGORIES
from ...schemas.learning import Example, Memory, Remembered, SenderExamples
from ..errors import BadInput
from ..facet import domain_of
from ..state import State
from .names import check_category
from .training import MAILS
from .vectors import is_sound

MEMORY, EXAMPLES, SENDERS = "learn/memory", "learn/example/", "learn/sender/"
KEPT = {"weak": 2000, "unlabelled": 300}  # about 10 KB each
PER_SENDER = 5  # weak labels of one category, or unlabelled examples: one large sender must not wear the models down
MOST_CATEGORIES = 64


def kind_of(example: Example) -> str:
    return "unlabelled" if example.category is None else "person" if example.source == "person" else "weak"


class Examples:
    """The examples, and an index of them with one record for each sender domain."""

    def __init__(self, state: State) -> None:
        self._state = state

    @cached_property
    def index(self) -> dict[str, Remembered]:
        """By template, the oldest first. Call `save` after changing an entry. First use migrates the released index."""
        state, memory = self._state, self._state.load(MEMORY, Memory)
        entries = [one for key in state.scan(SENDERS) for one in state.load(key, SenderExamples).templates.items()]
        for template, entry in memory.templates.items():
            memory.examples += 1
            entries.append((template, entry))
            entry.number, entry.declared = memory.examples, entry.category not in (None, *CATEGORIES)
            state.edit(SENDERS + domain_of(template), SenderExamples).templates[template] = entry
        if memory.templates:
            memory.templates, memory.refit = {}, True
            state.put(MEMORY, memory)
        return dict(sorted(entries, key=lambda item: item[1].number))

    @cached_property
    def _counts(self) -> Counter[tuple[str, str | None]]:
        return Counter((entry.kind, entry.category) for entry in self.index.values())

    def get(self, template: str) -> Example | None:
        return self._state.get(EXAMPLES + template, Example)

    def of_sender(self, domain: str) -> dict[str, Remembered]:
        index = self.index
        return {one: index[one] for one in self._state.load(SENDERS + domain, SenderExamples).templates}

    def check(self, example: Example) -> None:
        if not (example.template.isascii() and 0 < len(example.template) <= 200):
            raise BadInput("the example does not name a template")
        if len(example.mails) > MAILS or not all(map(is_sound, (*example.mails, example.traits))):
            raise BadInput("the example is damaged: too many mails or features, or a value that is out of range")
        if example.category is not None:
            check_category(example.category)
            if len({name for _, name in +self._counts if name} | {example.category}) > MOST_CATEGORIES:
                raise BadInput(f"the models learn at most {MOST_CATEGORIES} categories")

    def has_room(self, example: Example) -> bool:
        kind, entries = kind_of(example), self.of_sender(domain_of(example.template)).values()
        return kind == "person" or sum((e.kind, e.category) == (kind, example.category) for e in entries) < PER_SENDER

    def add(self, example: Example, entry: Remembered) -> str | None:
        """Store the example of a template that has none. Returns a template that should be dropped to make room."""
        self._counts[entry.kind, entry.category] += 1
        self.index[example.template] = entry
        self._state.put(EXAMPLES + example.template, example)
        self.save([example.template])
        if (
            entry.kind in KEPT
            and sum(n for (kind, _), n in self._counts.items() if kind == entry.kind) > KEPT[entry.kind]
        ):
            return next(template for template, other in self.index.items() if other.kind == entry.kind)
        return None

    def drop(self, template: str) -> None:
        entry = self.index[template]
        self._counts[entry.kind, entry.category] -= 1
        del self.index[template]
        self._state.delete(EXAMPLES + template)
        self.save([template])

    def undo(self, template: str) -> None:
        """Drop a label's features, and remember not to take it again when its template sends newer ones."""
        self.index[template].status = "undone"
        if example := self.get(template):
            self._state.put(EXAMPLES + template, structs.replace(example, mails=[], traits=Example(template="").traits))
        self.save([template])

    def save(self, templates: Iterable[str]) -> None:
        for template in templates:
            key = SENDERS + domain_of(template)
            record = self._state.edit(key, SenderExamples)
            if template in self.index:
                record.templates[template] = self.index[template]
            elif record.templates.pop(template, None) and not record.templates:
                self._state.delete(key)
