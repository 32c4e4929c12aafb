"""The learn stage: lessons in, versions of the models out.

Invariants:
- A fit is slow, so it runs apart from the stage, on a copy of the examples. Its result is dropped if the base was
  changed meanwhile, and is followed by another fit if lessons came meanwhile.
- The version in use, and the base of every kept version, are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec import structs

from ..schemas.learning import Example, Memory, Weights
from ..schemas.versions import Adopt, LearnRequest, ModelRegistry, RollBack, Version
from .categories.classifier import Model, starter_weights
from .categories.learner import EXAMPLES, MEMORY, Learner
from .categories.training import fit, judge_example
from .errors import BadInput
from .state import State, Store

REGISTRY, WEIGHTS = "shelf", "weights/"
KEPT_VERSIONS = 12  # each takes about a megabyte


@dataclass(frozen=True)
class Fit:
    """Work to do. `run` takes seconds, and may be called on any thread."""

    run: Callable[[], Weights]
    base: str | None
    lessons: int  # the stage's counts when it began
    turns: int


class LearnStage:
    """The only writer of the models. The shell applies `state.take_changes()`, and announces `current()`."""

    def __init__(self, store: Store) -> None:
        self.state = State(store)
        self._learner = Learner(self.state)
        self._lessons = 0
        self._turns = 0  # adoptions and rollbacks

    def registry(self) -> ModelRegistry:
        return self.state.load(REGISTRY, ModelRegistry)

    def current(self) -> Weights | None:
        """The weights in use, or None for the starter model."""
        return self._weights(self.registry().current)

    def check(self, example: Example, model: Model) -> bool | None:
        """Whether the model agrees with a label that it has not been given yet. None if this is no such label."""
        known = self.state.get(EXAMPLES + example.template, Example)
        if example.category is None or not example.mails:
            return None
        if known and (known.category, known.source) == (example.category, example.source):
            return None
        try:
            return judge_example(model, example)[0].category == example.category
        except ValueError:
            return None  # damaged, as `take` will say

    def take(self, lesson: LearnRequest, now: int) -> None:
        """A lesson that raises BadInput changes nothing."""
        if isinstance(lesson, Example):
            self._learner.take(lesson)
        elif isinstance(lesson, Adopt):
            weights = Model(lesson.weights).weights
            self._shelve(weights, "train", weights.version, now)
            self._turns += 1
        elif isinstance(lesson, RollBack):
            self._roll_back(lesson.version)
            self._turns += 1
        else:
            self._learner.forget(lesson.domain)
        self._lessons += 1

    def has_new_labels(self) -> bool:
        """Whether people's labels have changed since the last version."""
        return bool(self._memory().news.get("person"))

    def due(self, now: int) -> bool:
        return self._learner.due(now)

    def begin(self, now: int) -> Fit:
        registry = self.registry()
        base = next((one.base for one in registry.versions if one.version == registry.current), None)
        run = partial(fit, self._learner.examples(), self._weights(base), time=now)
        return Fit(run, base, self._lessons, self._turns)

    def end(self, work: Fit, weights: Weights | None, now: int) -> None:
        """Without weights, the fit is given up: the version in use stays until there is more to learn."""
        if work.turns != self._turns:
            return
        memory = self._memory()
        memory.published = now
        if work.lessons == self._lessons:
            memory.news = {}
        self.state.put(MEMORY, memory)
        if weights is None:
            return
        if weights.version == (work.base or starter_weights().version):  # no example is left
            self.state.put(REGISTRY, structs.replace(self.registry(), current=work.base))
        else:
            self._shelve(weights, "stream", work.base, weights.time)

    def _memory(self) -> Memory:
        return self.state.load(MEMORY, Memory)

    def _weights(self, version: str | None) -> Weights | None:
        return None if version is None else self.state.get(WEIGHTS + version, Weights)

    def _shelve(self, weights: Weights, source: Literal["stream", "train"], base: str | None, time: int) -> None:
        name = weights.version
        new = Version(
            version=name, source=source, base=base, time=time, examples=weights.examples, categories=weights.categories
        )
        versions = [*(one for one in self.registry().versions if one.version != name), new]
        needed = {name for one in versions[-KEPT_VERSIONS:] for name in (one.version, one.base)}
        for one in versions:
            if one.version not in needed:
                self.state.delete(WEIGHTS + one.version)
        self.state.put(WEIGHTS + name, weights)
        self.state.put(
            REGISTRY, ModelRegistry(current=name, versions=[one for one in versions if one.version in needed])
        )

    def _roll_back(self, version: str | None) -> None:
        registry = self.registry()
        times: dict[str | None, int] = {one.version: one.time for one in registry.versions}
        if version is not None and version not in times:
            raise BadInput("there is no such version of the models to roll back to")
        self._learner.roll_back(times.get(version, -1))
        self.state.put(REGISTRY, structs.replace(registry, current=version))
