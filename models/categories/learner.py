"""Stores the learn stage's training examples, and decides when they justify a new version of the models.

Invariants:
- State holds a bounded memory of examples, the latest of each template, and no weights. Every version is fitted
  afresh from a base model and that memory. So a restart or a replay changes nothing, a corrected label leaves no
  trace, and no run of examples, however long, wears the base model down.
- Weak labels never push a person's label out of memory.
"""

from collections.abc import Iterable

from ...schemas.learning import Example, Memory, Remembered
from ..errors import BadInput
from ..facet import domain_of
from ..state import State
from .names import check_category
from .training import MAILS
from .vectors import is_sound

MEMORY, EXAMPLES = "learn/memory", "learn/example/"
# The most templates remembered: (for one sender and category, for one category, in all). The oldest go first.
# They bound the time that one fit takes.
LIMITS = {"person": (200, 1000, 2000), "weak": (5, 60, 500), "unlabelled": (5, 300, 300)}
MOST_CATEGORIES = 64
# A new version makes every template score mail again, so only a person's label brings one quickly.
PERSON_PAUSE = 5_000  # ms
WEAK_PAUSE = 3_600_000
WEAK_NEWS = 20  # changed weak labels that are worth a version


def _kind(example: Example) -> str:
    return "unlabelled" if example.category is None else "person" if example.source == "person" else "weak"


class Learner:
    """A bounded store of examples. `LearnStage` fits them, and clears `Memory.news`."""

    def __init__(self, state: State) -> None:
        self.state = state

    def memory(self) -> Memory:
        return self.state.load(MEMORY, Memory)

    def take(self, example: Example) -> None:
        """Remember an example. One that is damaged raises BadInput and changes nothing."""
        memory = self.memory()
        self._check(example, memory)
        if self.state.get(EXAMPLES + example.template, Example) == example:
            return
        self._drop(memory, [example.template])
        if example.mails:
            entry = Remembered(_kind(example), example.category, example.time)
            memory.templates[example.template] = entry
            memory.news[entry.kind] = memory.news.get(entry.kind, 0) + 1
            self.state.put(EXAMPLES + example.template, example)
            self._make_room(memory, example.template, entry)
        self.state.put(MEMORY, memory)

    def due(self, now: int) -> bool:
        """Whether it is time for a new version."""
        memory = self.memory()
        waited = abs(now - memory.published)  # a clock that was set back must not stop learning
        if memory.news.get("person"):
            return waited >= PERSON_PAUSE
        return memory.news.get("weak", 0) >= WEAK_NEWS and waited >= WEAK_PAUSE

    def examples(self) -> list[Example]:
        found = (self.state.get(EXAMPLES + template, Example) for template in self.memory().templates)
        return [example for example in found if example]

    def roll_back(self, time: int) -> None:
        """Forget the examples newer than `time`, so that the next version does not bring back what was undone."""
        memory = self.memory()
        self._drop(memory, [template for template, entry in memory.templates.items() if entry.time > time])
        memory.news = {}
        self.state.put(MEMORY, memory)

    def forget(self, domain: str) -> None:
        """Forget the examples of a sender domain, given by its key. The next version holds nothing of them."""
        memory = self.memory()
        self._drop(memory, [template for template in memory.templates if domain_of(template) == domain])
        self.state.put(MEMORY, memory)

    def _drop(self, memory: Memory, templates: Iterable[str]) -> None:
        for template in templates:
            if entry := memory.templates.pop(template, None):
                self.state.delete(EXAMPLES + template)
                if entry.kind == "person":
                    memory.news["person"] = memory.news.get("person", 0) + 1

    def _make_room(self, memory: Memory, template: str, new: Remembered) -> None:
        kind = [name for name, entry in memory.templates.items() if entry.kind == new.kind]
        category = [name for name in kind if memory.templates[name].category == new.category]
        sender = [name for name in category if domain_of(name) == domain_of(template)]
        for group, limit in zip((sender, category, kind), LIMITS[new.kind], strict=True):
            if len(group) > limit:
                self._drop(memory, group[:1])
                return

    def _check(self, example: Example, memory: Memory) -> None:
        if not (example.template.isascii() and 0 < len(example.template) <= 200):
            raise BadInput("the example does not name a template")
        if len(example.mails) > MAILS or not all(map(is_sound, (*example.mails, example.traits))):
            raise BadInput("the example is damaged: too many mails or features, or a value that is out of range")
        if example.category is not None:
            categories = {entry.category for entry in memory.templates.values()} - {None}
            if len(categories | {check_category(example.category)}) > MOST_CATEGORIES:
                raise BadInput(f"the models learn at most {MOST_CATEGORIES} categories")
