"""The learn stage, which takes training examples and operators' requests and produces versions of the models.

A *fit* trains a new version from the stored examples on top of a *base*: the starter model, or weights that an
operator adopted from `train`.

Invariants:
- A fit is slow, so it runs outside the stage, on a copy of the examples. Its result is dropped if the base changed
  meanwhile, and another fit follows if requests arrived meanwhile.
- The version in use, and the base of every kept version, are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec import structs

from ..schemas.learning import Example, Weights
from ..schemas.versions import Adopt, LearnRequest, ModelRegistry, Promote, RollBack, Version
from .categories.classifier import Model, starter_weights
from .categories.learner import EXAMPLES, MEMORY, Learner
from .categories.training import fit, judge_example
from .errors import BadInput
from .state import State, Store

REGISTRY, WEIGHTS = "shelf", "weights/"
KEPT_VERSIONS = 12  # each takes about a megabyte


@dataclass(frozen=True)
class Fit:
    """A training job. `run` takes seconds, and may be called on any thread."""

    run: Callable[[], Weights]
    base: str | None
    requests: int  # the stage's counts when it began
    base_changes: int


class LearnStage:
    """The only writer of the models. The caller stores `state.take_changes()`, and announces `current()`."""

    def __init__(self, store: Store) -> None:
        self.state = State(store)
        self._learner = Learner(self.state)
        self._requests = 0
        self._base_changes = 0  # adoptions and rollbacks
        self._fitted = False  # once is enough for a new starter model, even if that fit fails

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

    def take(self, request: LearnRequest, now: int) -> None:
        """Apply one request. A request that raises BadInput changes nothing."""
        if isinstance(request, Example):
            self._learner.take(request)
        elif isinstance(request, Adopt):
            weights = Model(request.weights).weights
            self._register(weights, "train", weights.version, now)
            self._base_changes += 1
        elif isinstance(request, RollBack):
            self._roll_back(request.version)
            self._base_changes += 1
        elif isinstance(request, Promote):
            raise BadInput("no such version of the models is held")
        else:
            self._learner.forget(request.domain)
        self._requests += 1

    def has_new_labels(self) -> bool:
        """Whether people's labels have changed since the last version."""
        return bool(self._learner.memory().news.get("person"))

    def due(self, now: int) -> bool:
        return self._learner.due(now) or self._starter_is_new()

    def _starter_is_new(self) -> bool:
        """Whether the version in use was fitted on another release's starter model.

        Merely opening a state changes nothing, so this waits for a request. A version that was rolled back to stays.
        """
        registry = self.registry()
        if self._fitted or not self._requests or not registry.versions:
            return False
        latest = registry.versions[-1]
        if latest.version != registry.current or latest.base is not None:
            return False
        weights = self.current()
        return weights is not None and weights.parent not in (None, starter_weights().version)

    def begin(self, now: int) -> Fit:
        """Prepare a fit on the examples that are stored at this moment."""
        registry = self.registry()
        base = next((one.base for one in registry.versions if one.version == registry.current), None)
        run = partial(fit, self._learner.examples(), self._weights(base), time=now)
        return Fit(run, base, self._requests, self._base_changes)

    def end(self, work: Fit, weights: Weights | None, now: int) -> None:
        """Store the result of a fit. Without weights, the version in use stays until there is more to learn."""
        if work.base_changes != self._base_changes:
            return
        self._fitted = True
        memory = self._learner.memory()
        memory.published = now
        if work.requests == self._requests:
            memory.news = {}
        self.state.put(MEMORY, memory)
        if weights is None:
            return
        if weights.version == (work.base or starter_weights().version):  # no example is left
            self.state.put(REGISTRY, structs.replace(self.registry(), current=work.base))
        else:
            self._register(weights, "stream", work.base, weights.time)

    def _weights(self, version: str | None) -> Weights | None:
        return None if version is None else self.state.get(WEIGHTS + version, Weights)

    def _register(self, weights: Weights, source: Literal["stream", "train"], base: str | None, time: int) -> None:
        """Make these weights the current version, and delete the versions that are no longer needed."""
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
