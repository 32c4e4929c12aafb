"""Makes the next version of the models: from what was learned online, or by a refit if something was taken back."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from hashlib import sha256

from msgspec import structs

from ...schemas.learning import Example, Remembered, Unpublished, Weights
from .checks import check
from .learner import Learner
from .neighbours import LATEST, Row
from .online import OnlineModel

FOLLOWED = 32  # versions; weak labels bring at most one an hour


@dataclass
class Publication:
    """A job on copies of the learn stage's state. `run` takes up to seconds, and may be called on any thread."""

    base: Weights
    serving: Weights
    unpublished: Unpublished | None
    index: dict[str, Remembered]  # `run` sets each status
    examples: dict[str, Example]  # all of them for a refit, and otherwise the latest and those not in `serving`
    confusion: dict[str, dict[str, int]]
    declared: Collection[str]
    refit: bool
    taught: bool  # people's labels have changed since `serving`
    time: int
    # The results:
    passed: Weights | None = field(default=None, init=False)
    held: tuple[Weights, str] | None = field(default=None, init=False)

    def run(self) -> None:
        if self.refit:
            self.confusion = {}
            for entry in self.index.values():
                entry.repeated = False
            templates = [template for template in self.examples if self.index[template].status != "held"]
            served = [template for template in templates if self.index[template].status == "learned"]
            # What is taken back must go, so the labels that had passed are the measure, and not the version in use.
            start = self._replay(self.base, served, self.confusion).weights()
            for template in self._with("fresh"):
                self.index[template].status = "learned"
            model = self._replay(start, sorted(set(templates) - set(served), key=self._number), self.confusion)
        else:
            start, model = self.serving, OnlineModel(self.serving, self.unpublished)
        self.passed = self._named(self._checked(model, start))
        for template in self._with("fresh"):
            self.index[template].status = "learned"

    def _checked(self, model: OnlineModel, start: Weights) -> OnlineModel:
        """Hold a model that fails its check, and return one without the labels that are to blame."""
        fresh, before, base = self._with("fresh"), OnlineModel(start), OnlineModel(self.base)
        labels = [template for template in self._with("learned") if self.index[template].kind == "person"]
        rows = [Row.of(self.examples[template]) for template in labels[-LATEST[True] :]]
        failure = check(model, before, base, rows) if model.unpublished() else None
        if failure is None:
            return model
        # A held version has the labels of those held before it, so that promoting it brings in them all.
        earlier = self._with("held")
        self.held = self._named(self._replay(model.weights(), earlier, {})), failure.reason
        innocent = [one for one in fresh if self.index[one].category not in failure.categories]
        for kept in (innocent, []):
            for template in (*earlier, *fresh):
                self.index[template].status = "held"
            model = self._replay(start, kept, {})
            if not (kept and check(model, before, base, rows)):
                break
        return model

    def _number(self, template: str) -> int:
        return self.index[template].number

    def _with(self, status: str) -> list[str]:
        return [template for template in self.examples if self.index[template].status == status]

    def _replay(self, start: Weights, templates: Iterable[str], confusion: dict[str, dict[str, int]]) -> OnlineModel:
        model, templates = OnlineModel(start), list(templates)
        for template in templates:
            self.index[template].status = "queued"
        if templates:
            earlier = [Row.of(one) for name, one in self.examples.items() if self.index[name].status != "queued"]
            learner = Learner(model, self.index, earlier, confusion, self.declared)
            for template in templates:
                learner.learn(Row.of(self.examples[template]))
        return model

    def _named(self, model: OnlineModel) -> Weights:
        """The model as a version. Without an example to learn from, that is the base itself."""
        count = sum(bool(entry.category) and entry.status not in ("held", "undone") for entry in self.index.values())
        weights, serving = model.weights(), self.serving
        layers = (weights.mail.ids, weights.mail.weights, weights.template.ids, weights.template.weights)
        if not count and (weights.mail, weights.template) == (self.base.mail, self.base.template):
            return self.base
        version = sha256(b"".join((repr((weights.categories, count)).encode(), *layers))).hexdigest()[:12]
        if version == serving.version:
            return serving
        follows = () if self.taught or self.refit else (*serving.follows, serving.version)[-FOLLOWED:]
        return structs.replace(
            weights, version=version, parent=self.base.version, time=self.time, examples=count, follows=follows
        )
