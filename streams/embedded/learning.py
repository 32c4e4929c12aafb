"""The learn stage, embedded. Versions are made between runs of mail, so no answer depends on where a batch ends."""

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

# Learning first loads river and the starter's mails, which takes seconds. A short run leaves its weak labels queued.
QUEUED = 200


class EmbeddedLearning:
    """Keeps the logic's classifier on the current version of the models."""

    def __init__(self, logic: Logic, database: Database, *, lasting: bool) -> None:
        self._lasting = lasting and not logic.settings.frozen  # whether there is a next run to learn for
        self._logic, self._database = logic, database
        self._store = database.store(LEARN)
        self._stage = LearnStage(self._store, logic.settings.own_categories)
        self._taken = 0  # examples in this run
        self._use_current()

    def on_example(self, record: Example | Unlearn) -> None:
        """Add a training example, or drop a sender's. Call `save` after the last of a batch."""
        with suppress(BadInput):  # such as one category too many: the label is pinned all the same
            self._stage.take(record, now())
        self._taken += 1
        if self._taken % QUEUED == 0 and self._lasting and len(self._stage.queued()) >= QUEUED:
            self._stage.learn()

    def save(self) -> None:
        """Write the stage's changes to the open transaction."""
        self._store.apply(self._stage.state.take_changes())

    def change_models(self, request: LearnRequest) -> None:
        """Adopt a model, promote one, or roll back. Raises BadInput."""
        self._stage.take(request, now())
        self._commit()
        self.catch_up()

    def catch_up(self, *, weak: bool = False) -> None:
        """Make a new version if people's labels have changed, or with `weak`, if enough weak labels have."""
        due = self._stage.has_new_labels() or (weak and self._taken and self._stage.due(now()))
        if due and not self._logic.settings.frozen:
            work = self._stage.begin(now())
            work.job.run()
            self._stage.end(work, now())
            self._commit()

    def _commit(self) -> None:
        self.save()
        self._database.commit()
        self._use_current()

    def _use_current(self) -> None:
        self._logic.classifier.use(self._stage.current() or starter_weights())
