"""The backend of `--state`. A change runs the stages in this process, and is committed before its call returns."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from msgspec import json, structs

from ...models.categories.classifier import starter_weights
from ...models.categories.labeller import LABEL
from ...models.categories.listing import listed_labels
from ...models.errors import BadInput, CannotRun
from ...models.learn_stage import LearnStage
from ...models.privacy.keys import Keys
from ...models.templates.counters import partition_counts
from ...models.templates.lifecycle import received_by
from ...schemas.catalogue import Entry
from ...schemas.dead_letter import DeadLetter
from ...schemas.event import Event
from ...schemas.feedback import ListedLabel
from ...schemas.images import ImageSettings
from ...schemas.kafka import WorkerSettings
from ...schemas.mail import Mail, Rejected
from ...schemas.messages import Forget, Taught, Untaught
from ...schemas.rules import Rule
from ...schemas.settings import Settings
from ...schemas.versions import LearnRequest
from ..catalogue import most_mail_first
from ..embedded.runner import Runner
from ..embedded.state_folder import DATABASE, LEARN, RULES, StateFolder
from . import Backend, CatalogueUpdate, Feedback, Forgotten, Models, StateView, folder_backup
from .snapshot import Progress, Snapshot

POLL_SECONDS = 0.3


class FolderBackend(Backend):
    queued = False

    def __init__(self, folder: Path) -> None:
        self.folder = self._path = folder

    def _read(self) -> StateFolder:
        return StateFolder(self._path, writable=False)

    def k(self) -> int | None:
        if not (self._path / DATABASE).exists():
            return None
        with self._read() as state:
            return state.settings.k

    def keys(self) -> Keys:
        with self._read() as state:
            return state.keys

    def create(self, settings: Settings) -> None:
        if not (self._path / DATABASE).exists():
            StateFolder(self._path, settings).close()

    def catalogue(self) -> list[Entry]:
        with self._read() as state:
            return most_mail_first(Runner(state).stage.registry.entries())

    def follow_catalogue(self, update: CatalogueUpdate) -> None:
        seen = None
        while True:
            pause, written = POLL_SECONDS, self._last_write()
            if written != seen:
                started = time.monotonic()
                entries = self.catalogue()
                pause += 4 * (time.monotonic() - started)  # a large catalogue must leave time for all else
                update({entry.template: entry for entry in entries}, whole=True, started=started)
                seen = written
            time.sleep(pause)

    def _last_write(self) -> list[int]:
        """Readers make an empty log beside the database, which is no change."""
        times = []
        for name in (DATABASE, f"{DATABASE}-wal"):
            with suppress(FileNotFoundError):
                status = (self._path / name).stat()
                times += [status.st_mtime_ns] if status.st_size else []
        return times

    @contextmanager
    def view(self, settings: Settings) -> Iterator[StateView]:
        with StateFolder(self._path, with_stored_settings(self._path, settings), writable=False) as state:
            runner = Runner(state)
            yield StateView(runner.logic, runner.stage, state.templates())

    def deliver(self, mail: Mail, settings: Settings) -> Event:
        with StateFolder(self._path, with_stored_settings(self._path, settings)) as state:
            runner = Runner(state, ImageSettings(ocr=False))
            with closing(runner.pictures):
                [result, *_] = next(runner.classify([mail], keep_spam=True, wait=False))
        if isinstance(result, Rejected):
            raise BadInput(result.cause)
        return result

    def read_events(self, take: Callable[[Iterable[Event]], None], reject: Callable[[Rejected], None]) -> None:
        """Events are given out, and not kept."""

    def dead_letters(self, most: int) -> list[DeadLetter]:
        return []

    def template_records(self, containing: str) -> Iterator[tuple[str, bytes]]:
        with self._read() as state:
            store = state.templates()
            yield from ((key, store.get(key) or b"") for key in store.scan("", "", 2**62) if containing in key)

    def models(self) -> Models:
        with self._read() as state:
            stage = LearnStage(state.database.store(LEARN))
            return Models(stage.registry(), stage.current() or starter_weights())

    def change_models(self, request: LearnRequest) -> None:
        with StateFolder(self._path) as state:
            Runner(state).learning.change_models(request)

    def own_categories(self) -> Sequence[str]:
        with self._read() as state:
            return state.settings.own_categories

    def labels(self) -> list[ListedLabel]:
        with self._read() as state:
            return labels_of(Runner(state))

    def give_feedback(self, feedback: Feedback) -> list[Rejected]:
        with StateFolder(self._path) as state:
            runner = Runner(state)
            refused = runner.give_feedback(feedback)
            runner.learning.catch_up()
            return refused

    def change_lessons(self, notices: Sequence[Taught | Untaught]) -> list[Rejected]:
        with StateFolder(self._path) as state:
            return Runner(state).notify(notices)

    def rules(self) -> dict[str, Rule]:
        with self._read() as state:
            return {program.rule.name: program.rule for program in state.rules()}

    def change_rules(self, changes: Mapping[str, Rule | None]) -> None:
        with StateFolder(self._path) as state:
            state.database.store(RULES).apply(
                {name: json.encode(rule) if rule else None for name, rule in changes.items()}
            )
            state.database.commit()

    def forget(self, notices: Sequence[Forget]) -> list[Forgotten]:
        with StateFolder(self._path) as state:
            runner = Runner(state)
            return [_forget(runner, notice) for notice in notices]

    def snapshot(self, progress: Progress) -> AbstractContextManager[Snapshot]:
        return folder_backup.snapshot(self._path, progress)

    def restore(
        self, source: Snapshot, backup: str, options: WorkerSettings, max_mail_mb: int, progress: Progress
    ) -> None:
        folder_backup.restore(self._path, source)


def with_stored_settings(path: Path, settings: Settings) -> Settings:
    """These settings, with those that the state keeps. A writer that lacked its categories would erase them."""
    with StateFolder(path, writable=False) as state:
        names = ("k", "distance", "own_categories", "closed_categories")
        return structs.replace(settings, **{name: getattr(state.settings, name) for name in names})


def labels_of(runner: Runner) -> list[ListedLabel]:
    store = runner.folder.templates()
    records = ((key, store.get(key) or b"") for key in store.scan("d/", "", 2**62) if key.endswith(LABEL))
    return listed_labels(records, runner.stage.registry.entry)


def _forget(runner: Runner, notice: Forget) -> Forgotten:
    context = runner.stage.context
    before = partition_counts(context.state).forgotten
    received = len(received_by(context, notice.recipient)) if notice.recipient else 0
    for refused in runner.notify([notice]):
        raise CannotRun(f"not all were forgotten: {refused.cause}")
    removed = partition_counts(context.state).forgotten - before
    return Forgotten(max(received, removed), removed)
