"""Drives the stages over a state folder.

Invariant: a batch's changes and the ids of its mails are committed together, before its events are given out.
So a run may die at any moment, and the next one counts each mail once.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...models.facet import domain_of
from ...models.logic import Logic
from ...schemas.event import Event
from ...schemas.images import ImageSettings
from ...schemas.mail import Mail, Rejected
from ...schemas.messages import Acted, Forget, Message, Tick
from ...schemas.shape import Shape
from ..clock import now
from ..rules import store as rule_store
from . import takeout
from .learning import EmbeddedLearning
from .pictures import EmbeddedPictures
from .readers import read_in_parallel
from .reading import Read, read_here
from .state_folder import StateFolder

RECIPIENTS_WATCHED = 1000  # enough to tell one person's mailbox from a provider's stream


class Runner:
    """Takes mail and notices. On a folder that was opened for reading, `stage.registry` is there to look at."""

    def __init__(self, folder: StateFolder, images: ImageSettings | None = None) -> None:
        self.folder = folder
        self.logic = Logic(folder.settings, folder.keys, images)
        self._rule_store = folder.database.store(rule_store.STORE)
        for program in rule_store.stored(self._rule_store):
            self.logic.rules.put(program)
        self._store = folder.templates()
        self.stage = self.logic.templates(self._store)
        self.learning = EmbeddedLearning(self.logic, folder.database)
        self.pictures = EmbeddedPictures(self.logic, self.stage, folder.database, self._process)
        self.repeats = 0  # mails that the state had absorbed before
        self.skipped = 0  # mails from Takeout's Spam and Trash
        self.recipients: Counter[str | None] = Counter()

    def classify(
        self, mails: Iterable[Mail | Rejected], *, processes: int = 1, keep_spam: bool = False, wait: bool = True
    ) -> Iterator[list[Event | Rejected]]:
        """A result for each mail, in order, a batch at a time. With `wait`, results wait for their pictures' text."""
        self.learning.catch_up()
        read = read_in_parallel(self.logic, mails, processes) if processes > 1 else read_here(self.logic, mails)
        for batch in read:
            self.pictures.before(batch)
            shapes = batch.shapes
            if not keep_spam:
                shapes = [shape for shape in shapes if isinstance(shape, Rejected) or not takeout.discarded(shape)]
                self.skipped += len(batch.shapes) - len(shapes)
            yield from self.pictures.after(self._absorb(shapes), wait=wait)
        yield from self.pictures.rest()

    def notify(self, notices: Sequence[Message]) -> list[Rejected]:
        """Take notices, and return those that were refused."""
        results = self._process(notices)
        for notice in notices:
            if isinstance(notice, Forget) and notice.domain and not notice.recipient:
                for name in [program.rule.name for program in self.logic.rules.of_domain(notice.domain)]:
                    self.logic.rules.remove(name)
                    self._rule_store.apply({name: None})
        self.folder.database.commit()
        return [result for result in results if isinstance(result, Rejected)]

    def finish(self) -> None:
        """End a run of mail: read the pictures that are left, expire what is due, and learn for the next run."""
        self.pictures.finish()
        if not self.folder.settings.frozen:
            self.notify([Tick(time=now())])
        if self.folder.path:
            self.learning.catch_up(weak=True)

    def _absorb(self, read: Read) -> list[Event | Rejected]:
        database = self.folder.database
        shapes = [shape for shape in read if isinstance(shape, Shape)]
        self._mark_repeats(shapes)
        if self.recipients.total() < RECIPIENTS_WATCHED:
            self.recipients.update(shape.recipient for shape in shapes)
        results = self._process(shapes)
        if not self.folder.settings.frozen:
            pairs = zip(shapes, results, strict=True)
            taught = [(shape, event) for shape, event in pairs if shape.teaches and isinstance(event, Event)]
            database.add_seen(shape.id for shape, _ in taught)
            self._process(
                [
                    Acted(action=action, origin=shape.origin, time=shape.time, domain=domain_of(action.template))
                    for shape, event in taught
                    if takeout.LABELS in shape.headers
                    for action in takeout.actions(shape, event)
                ]
            )
        database.commit()
        answers = (result for result in results if result is not None)
        return [item if isinstance(item, Rejected) else next(answers) for item in read]

    def _mark_repeats(self, shapes: list[Shape]) -> None:
        seen = self.folder.database.seen([shape.id for shape in shapes])
        for shape in shapes:
            if shape.id in seen:
                shape.teaches = False
                self.repeats += 1
            seen.add(shape.id)

    def _process(self, messages: Sequence[Message]) -> list[Event | Rejected | None]:
        outcome = self.stage.process(messages)
        self._store.apply(outcome.changes)
        self.pictures.on_outbox(outcome.outbox)
        self.learning.on_outbox(outcome.outbox)
        return outcome.results
