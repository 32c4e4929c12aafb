"""Runs the stages in this process, with their state in a state folder.

Invariant: a batch's changes and the ids of its mails are committed together, before its events are given out.
So a run may die at any moment, and the next one counts each mail once.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress

from msgspec import Struct, msgpack

from ...models.categories.labeller import LABEL
from ...models.errors import CannotRun
from ...models.facet import domain_of
from ...models.feedback import notice_of
from ...models.logic import Logic
from ...models.template_stage import Outcome
from ...schemas.event import CATEGORIES, Event
from ...schemas.feedback import Action, AnyLabel
from ...schemas.images import ImageSettings, PicturesForgotten, PictureWanted
from ...schemas.label_state import CachedLabel
from ...schemas.learning import Example
from ...schemas.mail import Mail, Rejected
from ...schemas.messages import Acted, Message, Tick
from ...schemas.shape import Shape
from ...schemas.versions import Unlearn
from .. import pdf_process
from ..clock import now
from ..watchdog import watchdog
from . import takeout
from .learning import EmbeddedLearning
from .ledger import Ledger
from .pictures import EmbeddedPictures
from .readers import read_in_parallel
from .reading import Read, ReadBatch, read_here
from .state_folder import StateFolder

RECIPIENTS_SAMPLED = 1000  # enough to tell one person's mailbox from a provider's stream


class Runner:
    """Takes mail and notices, and commits what they change. On a read-only folder, use only `logic` and `stage`."""

    def __init__(self, folder: StateFolder, images: ImageSettings | None = None) -> None:
        self.folder = folder
        self.logic = Logic(folder.settings, folder.keys, images, pdf_process.text_of, watchdog)
        for program in folder.rules():
            self.logic.rules.put(program)
        self._store = folder.templates()
        self.stage = self.logic.templates(self._store)
        self.learning = EmbeddedLearning(self.logic, folder.database, lasting=folder.path is not None)
        self.pictures = EmbeddedPictures(self.logic, self.stage, folder.database, self._apply)
        self.routes: dict[type[Struct], Callable[..., None]] = {
            Example: self.learning.on_example,
            Unlearn: self.learning.on_example,
            PictureWanted: self.pictures.on_request,
            PicturesForgotten: self.pictures.on_request,
        }
        self._ledger = Ledger(folder.database, folder.keys, frozen=folder.settings.frozen)
        self.repeats = 0  # mails that the state had counted before
        self.skipped = 0  # mails from Spam and Trash
        self.recipients: Counter[str | None] = Counter()

    def classify(
        self,
        mails: Iterable[Mail | Rejected],
        *,
        processes: int = 0,
        keep_spam: bool = False,
        wait: bool = True,
        new_only: bool = False,
    ) -> Iterator[list[Event | Rejected]]:
        """A result for each recipient of each mail, in order, a batch at a time.

        With `wait`, results wait for their pictures' text, and count as given out once the next batch is asked for.
        With `new_only`, events that were given out before are left out.
        Mail is read by so many child `processes`, or with 0 in this one, where a crash of the reader ends the run.
        """
        self.learning.catch_up()
        for results in self._batches(mails, processes, keep_spam=keep_spam, wait=wait):
            new = [isinstance(result, Rejected) or self._ledger.take_unsent(result.id) for result in results]
            yield list(compress(results, new)) if new_only else results
            self._ledger.sent([result.id for result in compress(results, new) if isinstance(result, Event)])

    def _batches(
        self, mails: Iterable[Mail | Rejected], processes: int, *, keep_spam: bool, wait: bool
    ) -> Iterator[list[Event | Rejected]]:
        read = read_in_parallel(self.logic, mails, processes) if processes else read_here(self.logic, mails)
        for batch in map(ReadBatch.by_delivery, read):
            self._ledger.keep_old_ids(batch)
            self.pictures.before(batch)
            shapes = batch.shapes
            if not keep_spam:
                shapes = [shape for shape in shapes if isinstance(shape, Rejected) or not takeout.discarded(shape)]
                self.skipped += len(batch.shapes) - len(shapes)
            yield from self.pictures.after(self._classify_batch(shapes, unsent=wait), wait=wait)
        yield from self.pictures.rest()

    def notify(self, notices: Sequence[Message]) -> list[Rejected]:
        """Take notices, and return those that were refused."""
        results = self._process(notices)
        self.folder.database.commit()
        return [result for result in results if isinstance(result, Rejected)]

    def give_feedback(self, feedback: Iterable[tuple[str, AnyLabel | Action]]) -> list[Rejected]:
        """Take labels and actions, each with its origin, and return those that were refused."""
        return self.notify([notice_of(item, origin, now()) for origin, item in feedback])

    def check_categories(self, names: Sequence[str]) -> None:
        """Raises CannotRun for a name that no event of this runner could have for its category."""
        known = dict.fromkeys((*CATEGORIES, *self.logic.classifier.weights.categories))
        if set(names) - known.keys():
            # People may have pinned a category that no model has learned. Finding it means reading every template.
            labels = (msgpack.decode(value, type=CachedLabel) for value in self._store.matching(f"d/*/t/*/{LABEL}"))
            known |= dict.fromkeys(sorted({label.pinned for label in labels if label.pinned}))
        for name in names:
            if name not in known:
                raise CannotRun(f"no category is called {name!r}. There are: {', '.join(known)}")

    def finish(self) -> None:
        """End a run of mail: read the pictures that are left, expire what is due, and learn for the next run."""
        self.pictures.finish()
        self.tidy()

    def tidy(self) -> None:
        """Expire what is due, and learn from the mail so far. A run that has no end calls it now and then."""
        if not self.folder.settings.frozen:
            self.notify([Tick(time=now())])
        if self.folder.path:
            self.learning.catch_up(weak=True)

    def _classify_batch(self, read: Read, *, unsent: bool) -> list[Event | Rejected]:
        database = self.folder.database
        shapes = [shape for shape in read if isinstance(shape, Shape)]
        new = self._ledger.mark_repeats(shapes)
        self.repeats += len(shapes) - len(new)
        if self.recipients.total() < RECIPIENTS_SAMPLED:
            self.recipients.update(shape.recipient for shape in shapes)
        results = self._process(shapes)
        self._ledger.add(new & {one.id for one in results if isinstance(one, Event)}, unsent=unsent)
        if not self.folder.settings.frozen:
            pairs = zip(shapes, results, strict=True)
            taught = [(shape, event) for shape, event in pairs if shape.teaches and isinstance(event, Event)]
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

    def _process(self, messages: Sequence[Message]) -> list[Event | Rejected | None]:
        return self._apply(self.stage.process(messages))

    def _apply(self, outcome: Outcome) -> list[Event | Rejected | None]:
        """Store an outcome's changes and deliver its outbox, without committing."""
        self._store.apply(outcome.changes)
        outcome.route(self.routes)
        self.learning.save()
        return outcome.results
