"""The learn stage, which takes training examples and operators' requests and produces versions of the models.

The models are a *base* (the starter model, or weights adopted from `train`) and what was learned online on top of it.

Invariants:
- An example's status and the weights that it changed are in one set of changes, so it is learned exactly once.
- Only taking something back, or a new base, leads to a refit. Examples stay queued until it has ended.
- A version is made outside the stage, on copies, while learning pauses. It is dropped if an operator chose another.
- The version in use, and the base of every kept version, are kept.
"""

from collections.abc import Collection
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from ..schemas.learning import Example, Memory, Remembered, Unpublished, Weights
from ..schemas.versions import Adopt, LearnRequest, ModelRegistry, Promote, RollBack, Version
from .categories.classifier import Model, starter_weights
from .categories.examples import EXAMPLES, MEMORY, Examples, kind_of
from .categories.learner import Learner, progressive_accuracy
from .categories.names import usual_case
from .categories.neighbours import LATEST, Row
from .categories.online import OnlineModel
from .categories.publishing import Publication
from .categories.retention import kept_versions
from .categories.training import judge_example
from .errors import BadInput
from .state import State, Store

REGISTRY, WEIGHTS, UNPUBLISHED = "shelf", "weights/", "learn/unpublished"
# A new version makes every template score mail again, so only a person's label brings one quickly.
PERSON_PAUSE = 5_000  # ms
WEAK_PAUSE = 3_600_000
WEAK_NEWS = 20  # changed weak labels that are worth a version


@dataclass(frozen=True)
class Fit:
    """A version in the making, with what the stage knew when it began."""

    job: Publication
    base: str | None
    news: dict[str, int]
    choices: int
    takings_back: int


class LearnStage:
    """The only writer of the models. The caller stores `state.take_changes()`, and announces `current()`."""

    def __init__(self, store: Store, declared: Collection[str] = ()) -> None:
        self.state = State(store)
        self._examples, self._declared = Examples(self.state), set(map(usual_case, declared))
        self._learner: Learner | None = None
        self._fitting = self._starter_checked = False
        self._requests = self._choices = self._takings_back = 0  # choices: adoptions, promotions and rollbacks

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
        """Apply one request; `learn` should follow. A request that raises BadInput changes nothing."""
        if isinstance(request, Example):
            self._take_example(request, now)
        elif isinstance(request, Adopt):
            weights = Model(request.weights).weights
            self._register(weights, Version(source="train", base=weights.version, **_described(weights, now)))
            self._choose(weights.version, refit=True)
        elif isinstance(request, RollBack):
            self._roll_back(request.version)
        elif isinstance(request, Promote):
            self._promote(request.version)
        else:
            for template in self._examples.of_sender(request.domain):
                self._withdraw(template, now, wholly=True)
            if self._memory().discarded:  # some of those may have been this sender's
                self._take_back(now)
        self._requests += 1

    def queued(self) -> list[str]:
        """The templates that `learn` would learn from."""
        index = self._examples.index if self._requests or self._memory().news else {}
        queued = [template for template, entry in index.items() if entry.status == "queued"]
        if self._fitting or self._memory().refit or not any(index[template].category for template in queued):
            return []
        return queued

    def learn(self, most: int | None = None) -> None:
        """Update the models with each example that is queued, or with the first `most`."""
        if not (queued := self.queued()[:most]):
            return
        memory = self._edit()
        if self._learner is None:
            model = OnlineModel(self.current() or starter_weights(), self.state.get(UNPUBLISHED, Unpublished))
            earlier = [Row.of(one) for one in self._latest().values()]
            self._learner = Learner(model, self._examples.index, earlier, {}, self._declared)
        self._learner.confusion = memory.confusion
        for template in queued:
            if example := self._examples.get(template):
                self._learner.learn(Row.of(example))
        self._examples.save(self._learner.changed)
        self._learner.changed.clear()
        if (unpublished := self._learner.model.unpublished()) != self.state.get(UNPUBLISHED, Unpublished):
            self.state.put(UNPUBLISHED, unpublished)

    def has_new_labels(self) -> bool:
        """Whether people's labels have changed since the last version."""
        return bool(self._memory().news.get("person"))

    def due(self, now: int) -> bool:
        """Whether it is time for a new version."""
        memory = self._memory()
        waited = abs(now - memory.published)  # a clock that was set back must not stop learning
        if memory.news.get("person"):
            return waited >= PERSON_PAUSE
        return memory.news.get("weak", 0) >= WEAK_NEWS and waited >= WEAK_PAUSE

    def begin(self, now: int) -> Fit:
        """Prepare the next version. Nothing is learned until `end`."""
        self.learn()
        index, memory, registry = self._examples.index, self._memory(), self.registry()
        base = next((one.base for one in registry.versions if one.version == registry.current), None)
        job = Publication(
            base=self._weights(base) or starter_weights(),
            serving=self.current() or starter_weights(),
            unpublished=self.state.get(UNPUBLISHED, Unpublished),
            index={template: copy(entry) for template, entry in index.items()},
            examples=self._latest(everything=memory.refit),
            confusion=deepcopy(memory.confusion),
            declared=self._declared,
            refit=memory.refit,
            taught=self.has_new_labels(),
            time=now,
        )
        self._fitting = True
        return Fit(job, base, dict(memory.news), self._choices, self._takings_back)

    def end(self, work: Fit, now: int) -> None:
        """Store the result of a job. If it failed, the version in use stays until there is more to learn."""
        self._fitting = False
        if work.choices != self._choices:
            return
        job, memory, index = work.job, self._edit(), self._examples.index
        memory.published = now
        memory.news = {kind: left for kind, count in memory.news.items() if (left := count - work.news.get(kind, 0))}
        if job.passed is None:
            return
        memory.confusion, memory.refit = job.confusion, work.takings_back != self._takings_back
        for template, entry in job.index.items():
            if entry.status == "held" and not job.held:
                continue  # it was held before the job began, and may have been queued again since
            if (ours := index.get(template)) and ours.number == entry.number and ours.status != entry.status:
                ours.status = entry.status
                self._examples.save([template])
        accuracy, predicted = progressive_accuracy(job.confusion)
        waiting = sum(entry.status == "waiting" for entry in job.index.values())
        results: list[tuple[Weights, str | None]] = [(job.passed, None), *([job.held] if job.held else [])]
        for weights, held in results:
            if weights is not job.base and not (job.held and weights is job.serving):
                version = Version(source="stream", base=work.base, held=held, **_described(weights, job.time))
                self._register(
                    weights, structs.replace(version, accuracy=accuracy, predicted=predicted, waiting=waiting)
                )
        self._use(work.base if job.passed is job.base else job.passed.version)
        if job.refit:
            memory.discarded, self._learner = 0, None

    def _memory(self) -> Memory:
        return self.state.load(MEMORY, Memory)

    def _edit(self) -> Memory:
        return self.state.edit(MEMORY, Memory)

    def _weights(self, version: str | None) -> Weights | None:
        return None if version is None else self.state.get(WEIGHTS + version, Weights)

    def _latest(self, *, everything: bool = False) -> dict[str, Example]:
        """The examples that the learner compares with, and those that no serving version has, the oldest first."""
        room, chosen = dict(LATEST), []
        for template, entry in reversed(self._examples.index.items()):
            if entry.status != "undone" and (everything or entry.status != "queued"):
                group = entry.kind == "person"
                room[group] -= entry.status == "learned"
                if everything or room[group] >= 0 or entry.status in ("fresh", "held"):
                    chosen.append(template)
        return {template: example for template in reversed(chosen) if (example := self._examples.get(template))}

    def _take_example(self, example: Example, now: int) -> None:
        examples, template = self._examples, example.template
        examples.check(example)
        old, known = examples.index.get(template), examples.get(template)
        if known == example:
            return
        if not self._starter_checked:
            self._follow_starter()
        entry = Remembered(kind_of(example), example.category, now, status="queued", declared=example.declared)
        if old and known and example.mails and _label(known) == _label(example):
            if old.status in ("undone", "held") and known.time >= example.time:
                return  # the same label, with newer mail
            entry.time, entry.promoted = now if old.status == "undone" else old.time, old.promoted
            entry.repeated, entry.declared = old.status != "queued" or old.repeated, entry.declared or old.declared
            self._drop(template)
        elif old:
            self._withdraw(template, now)
        if example.mails and examples.has_room(example):
            memory = self._edit()
            memory.examples += 1
            memory.news[entry.kind] = memory.news.get(entry.kind, 0) + (entry.kind != "unlabelled")
            entry.number = memory.examples
            if oldest := examples.add(example, entry):
                memory.discarded += entry.kind == "weak"
                self._drop(oldest)

    def _follow_starter(self) -> None:
        """Ask for a refit if the latest version is in use, and was made on another release's starter model."""
        self._starter_checked = True
        weights, versions = self.current(), self.registry().versions
        latest = weights and weights.version == versions[-1].version and versions[-1].base is None
        if latest and weights and weights.parent not in (None, starter_weights().version):
            self._take_back(self._memory().taken_back)

    def _drop(self, template: str) -> None:
        self._examples.drop(template)
        if self._learner:
            self._learner.neighbours.remove(template)

    def _withdraw(self, template: str, now: int, *, wholly: bool = False) -> None:
        """Drop an example. Take back what it taught, if it is a person's or is to go `wholly`."""
        entry = self._examples.index[template]
        self._drop(template)
        if entry.status == "held":
            self._release_held()
        if entry.category and entry.status != "undone" and (wholly or entry.kind == "person"):
            self._take_back(now)

    def _release_held(self) -> None:
        """Delete the held versions, and queue the labels that they held: without the one that went, those may pass."""
        self._keep([one for one in self.registry().versions if not one.held])
        for template, entry in self._examples.index.items():
            if entry.status == "held":
                self._queue_again(template, entry)

    def _queue_again(self, template: str, entry: Remembered) -> None:
        entry.status, entry.repeated = "queued", True
        news = self._edit().news
        news[entry.kind] = news.get(entry.kind, 0) + 1
        self._examples.save([template])

    def _take_back(self, now: int) -> None:
        memory = self._edit()
        memory.refit, memory.taken_back = True, now
        memory.news["person"] = memory.news.get("person", 0) + 1
        self._takings_back += 1

    def _register(self, weights: Weights, new: Version) -> None:
        self.state.put(WEIGHTS + new.version, weights)
        registry = self.registry()
        versions = [*(one for one in registry.versions if one.version != new.version), new]
        self._keep(kept_versions(versions, registry.current, new.time))

    def _keep(self, versions: list[Version]) -> None:
        registry = self.registry()
        for name in {one.version for one in registry.versions} - {one.version for one in versions}:
            self.state.delete(WEIGHTS + name)
        self.state.put(REGISTRY, structs.replace(registry, versions=versions))

    def _use(self, version: str | None) -> None:
        self.state.put(REGISTRY, structs.replace(self.registry(), current=version))
        self.state.delete(UNPUBLISHED)
        if self._learner and not any(one.held for one in self.registry().versions[-1:]):
            self._learner.model = OnlineModel(self.current() or starter_weights())
        else:
            self._learner = None

    def _choose(self, version: str | None, *, refit: bool) -> None:
        """Serve an operator's choice. With `refit`, the next version is fitted afresh."""
        self._learner = None
        self._use(version)
        self._edit().refit = refit
        self._choices += 1

    def _roll_back(self, version: str | None) -> None:
        """Also undo the examples that came after it, so that the next version does not bring them back."""
        times: dict[str | None, int] = {one.version: one.time for one in self.registry().versions if not one.held}
        if version is not None and version not in times:
            raise BadInput("there is no such version of the models to roll back to")
        for template, entry in list(self._examples.index.items()):
            if entry.time > times.get(version, -1):
                (self._examples.undo if entry.kind == "person" else self._drop)(template)
        self._edit().news = {}
        self._choose(version, refit=True)

    def _promote(self, name: str) -> None:
        versions = self.registry().versions
        version = next((one for one in versions if one.version == name and one.held), None)
        if version is None:
            raise BadInput("no such version of the models is held")
        index, memory = self._examples.index, self._edit()
        for template, entry in index.items():
            if entry.status == "held" and entry.time <= version.time:
                entry.status, entry.promoted = "learned", True
                self._examples.save([template])
            elif entry.status in ("fresh", "learned") and entry.category and entry.time > version.time:
                self._queue_again(template, entry)  # this version has yet to learn it
        self._keep([structs.replace(one, held=None) if one is version else one for one in versions])
        self._choose(name, refit=memory.refit)
        if memory.taken_back > version.time:
            self._take_back(memory.taken_back)


def _label(example: Example) -> tuple[str | None, bool | None, str]:
    return example.category, example.offer, kind_of(example)


def _described(weights: Weights, time: int) -> dict[str, Any]:
    return {"version": weights.version, "time": time, "examples": weights.examples, "categories": weights.categories}
