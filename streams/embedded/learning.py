"""The learn stage in an embedded run. Fits happen between runs of mail, so no answer depends on where a batch ends."""

from contextlib import suppress

from ...models.categories.classifier import starter_weights
from ...models.errors import BadInput
from ...models.learn_stage import LearnStage
from ...models.logic import Logic
from ...schemas.learning import Example
from ...schemas.versions import LearnRequest, Unlearn
from ..clock import now
from .database import Database
from .state_folder import LEARN


class EmbeddedLearning:
    """Keeps the logic's classifier on the current version of the models."""

    def __init__(self, logic: Logic, database: Database) -> None:
        self._logic, self._database = logic, database
        self._store = database.store(LEARN)
        self._stage = LearnStage(self._store)
        self._use_current()

    def on_example(self, record: Example | Unlearn) -> None:
        """Add a training example, or drop a sender's. Call `save` after the last of a batch."""
        with suppress(BadInput):  # such as one category too many: the label is pinned all the same
            self._stage.take(record, now())

    def save(self) -> None:
        """Write the stage's changes to the open transaction."""
        self._store.apply(self._stage.state.take_changes())

    def change_models(self, request: LearnRequest) -> None:
        """Adopt a model, or roll back. Raises BadInput."""
        self._stage.take(request, now())
        self._commit()

    def catch_up(self, *, weak: bool = False) -> None:
        """Make a new version if people's labels have changed, or with `weak`, if enough weak labels have."""
        if not self._logic.settings.frozen and (self._stage.has_new_labels() or (weak and self._stage.due(now()))):
            work = self._stage.begin(now())
            self._stage.end(work, work.run(), now())
            self._commit()

    def _commit(self) -> None:
        self.save()
        self._database.commit()
        self._use_current()

    def _use_current(self) -> None:
        self._logic.classifier.use(self._stage.current() or starter_weights())
