"""Where a command finds the state: in a state folder (`folder.py`), or with the workers on Kafka (`kafka.py`).

Commands are written once, against `Backend`, and get one from `cli/backend.py`. What is the same for both backends
belongs in `jobs/`. Only a new way to read or change the state needs a method here, and one in each implementation.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ...models.privacy.keys import Keys
from ...schemas.catalogue import Entry
from ...schemas.dead_letter import DeadLetter
from ...schemas.event import Event
from ...schemas.feedback import Action, AnyLabel, ListedLabel
from ...schemas.kafka import WorkerSettings
from ...schemas.learning import Weights
from ...schemas.mail import Mail, Rejected
from ...schemas.messages import Forget, Taught, Untaught
from ...schemas.rules import Rule
from ...schemas.settings import Settings
from ...schemas.versions import LearnRequest, ModelRegistry
from .snapshot import Progress, Snapshot

if TYPE_CHECKING:  # these are slow to import, and `--help` comes by here
    from ...models.logic import Logic
    from ...models.template_stage import TemplateStage
    from ..embedded.database import SqliteStore


Feedback = Sequence[tuple[str, AnyLabel | Action]]  # each with its origin, such as a file's name and line


class Models(NamedTuple):
    registry: ModelRegistry  # the versions that are kept
    weights: Weights  # of the version in use, which is the starter model until another is made


class Forgotten(NamedTuple):
    templates: int  # that held something of the sender or recipient
    removed: int  # those of them that were removed whole


class StateView(NamedTuple):
    """The stages over what has been committed. Nothing that they change is kept."""

    logic: "Logic"
    stage: "TemplateStage"
    store: "SqliteStore"


class CatalogueUpdate(Protocol):
    def __call__(self, changes: Mapping[str, Entry | None], whole: bool = False, started: float = inf) -> None:
        """None removes an entry. With `whole`, so does leaving it out.

        `started` is the `time.monotonic()` at which the changes began to be read.
        """


class Backend(Protocol):
    """Reads and changes the state of one installation.

    Each call opens what it needs and closes it again, so a backend may be kept, and shared between threads. Calls
    block: from an event loop, make them in a thread. A change is durable when its call returns. Any call raises
    CannotRun if the state is missing, locked by another writer, or out of reach.
    """

    queued: bool  # whether a change waits for the workers, and so does not show at once
    folder: Path | None  # the state folder, for work that runs the stages in this process

    def k(self) -> int | None:
        """The k that the state was made with, or None if there is no state yet."""

    def keys(self) -> Keys:
        """The keys with which the state hashes senders and recipients."""

    def create(self, settings: Settings) -> None:
        """Make an empty state if there is none. On Kafka that is left to the first worker."""

    def catalogue(self) -> list[Entry]:
        """Every published template, the one with the most mail first."""

    def follow_catalogue(self, update: CatalogueUpdate) -> None:
        """Give `update` the whole catalogue, and then each change. Ends only by raising."""

    def view(self, settings: Settings) -> AbstractContextManager[StateView]:
        """The state, to label mail with. On Kafka it is a copy that is kept up to date, and needs the secret."""

    def deliver(self, mail: Mail, settings: Settings) -> Event | None:
        """Count a mail like any other. Returns its event, or None if it is queued."""

    def read_events(self, take: Callable[[Iterable[Event]], None], reject: Callable[[Rejected], None]) -> None:
        """Give `take` the events that are still held. A folder holds none."""

    def dead_letters(self, most: int) -> list[DeadLetter]:
        """The latest records that were refused and not replayed, the latest first. A folder has none."""

    def template_records(self, containing: str) -> Iterator[tuple[str, bytes]]:
        """The stored records of the templates stage that have this text in their key, each with that key."""

    def models(self) -> Models:
        """The versions of the category model."""

    def change_models(self, request: LearnRequest) -> None:
        """Adopt a model, promote a held one, or roll back to an earlier one."""

    def own_categories(self) -> Sequence[str]:
        """The categories that the state's settings declare, as far as they can be known from here."""

    def labels(self) -> list[ListedLabel]:
        """The labels in force, the oldest first. A `LabelRemoval`, given as feedback, takes one back."""

    def give_feedback(self, feedback: Feedback) -> list[Rejected]:
        """Take labels and actions, and return those refused at once. What workers refuse becomes a dead letter."""

    def change_lessons(self, notices: Sequence[Taught | Untaught]) -> list[Rejected]:
        """Add or remove lessons, and return the refusals as `give_feedback` does. `jobs.teaching` makes the notices."""

    def rules(self) -> dict[str, Rule]:
        """The users' rules in force, sorted by name."""

    def change_rules(self, changes: Mapping[str, Rule | None]) -> None:
        """Put each rule in force under its name. None removes the rule of that name."""

    def forget(self, notices: Sequence[Forget]) -> Sequence[Forgotten | None]:
        """Remove senders or recipients from the stages' state. Returns what each removed, or None if it is queued.

        Use `jobs.forget.forget`, which also removes a sender's rules.
        """

    def snapshot(self, progress: Progress) -> AbstractContextManager[Snapshot]:
        """All durable state, as it was committed. Writers may go on meanwhile."""

    def restore(
        self, source: Snapshot, backup: str, options: WorkerSettings, max_mail_mb: int, progress: Progress
    ) -> None:
        """Make the state from the snapshot of the backup with this id. `options` and `max_mail_mb` are for new topics.

        Writes nothing if the secret is another, or there is a state already. One that is half made is never used.
        """
