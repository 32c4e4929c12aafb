"""Fetches and reads pictures during an embedded run.

Mail goes on being classified while pictures are read, but a batch's events are held back until the pictures that it
asked for are done. The stage then relabels the mail that brought a picture to k recipients, and all later mail with
it. So `offer` and `fields` do not depend on how fast a server or the OCR was.

Invariant: the queue's changes and the notices that go with them are committed together.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec import Struct, structs

from ...models.images.pictures import INLINE
from ...models.images.queue import PictureQueue
from ...models.images.tasks import Extract, Reply
from ...models.logic import Logic
from ...models.template_stage import Outcome, TemplateStage
from ...schemas.event import Event
from ...schemas.images import FAILURES, Ending, PictureWanted, Request
from ...schemas.mail import Mail, Rejected
from ...schemas.messages import PictureRead
from ...schemas.shape import Shape
from ..clock import now
from ..images.worker_pool import WorkerPool, can_read, extract
from .database import Database
from .reading import ReadBatch
from .state_folder import PICTURES

Results = list[Event | Rejected]
RETRY_WAIT_MS = 15_000  # a retry that is further off is left to a later run
HELD_BATCHES = 10
HELD_BYTES = 64 << 20  # of inline pictures
POLL_SECONDS = 0.05
REMEMBERED_REQUESTS = 50_000


@dataclass(slots=True)
class _HeldBatch:
    results: Results
    waiting: list[tuple[Event, Shape, set[str]]]  # with the names of the pictures that each waits for
    pictures: set[str]


class EmbeddedPictures:
    """Call `before` and `after` around each batch, `rest` after the last, and `finish` once.

    `apply` stores an outcome of the stage and delivers its outbox, without committing.
    """

    def __init__(
        self, logic: Logic, stage: TemplateStage, database: Database, apply: Callable[[Outcome], object]
    ) -> None:
        self.endings: Counter[Ending] = Counter()
        self._logic, self._database, self._stage, self._apply = logic, database, stage, apply
        self._active = logic.images.ocr and not logic.settings.frozen
        self._store = database.store(PICTURES)
        self._queue = PictureQueue(self._store, logic.keys, fetch=logic.images.fetch_images)
        self._pool = WorkerPool(self._queue, logic.images, self._find)
        self._batch: ReadBatch
        self._mails: dict[str, tuple[int, Shape, bool]] = {}  # of this batch, by id: its index, and if it could teach
        self._requests: list[PictureWanted] = []  # of this batch
        self._asked: set[tuple[str, str]] = set()  # domain and picture; a repeated mail need not ask for these again
        self._pending: dict[str, str] = {}  # names by source
        self._inline: dict[str, Reply] = {}
        self._notices: list[PictureRead] = []
        self._with_text: set[str] = set()  # pictures in which text was found, for the batches that are held
        self._held: deque[_HeldBatch] = deque()

    def on_request(self, request: Request) -> None:
        """Queue a picture that the templates stage wants read, or drop those of a forgotten sender."""
        if isinstance(request, PictureWanted):
            if not can_read():
                return
            self._requests.append(request)
            self._asked.add((request.domain, request.picture))
            request = structs.replace(request, origin="")  # a file's path is not text that k people received
        self._queue.on_request(request, now())
        self._save()

    def before(self, batch: ReadBatch) -> None:
        """Note which mails of a batch have pictures. Call it before any is dropped or marked as a repeat."""
        if self._pending:
            self._work()
        if not self._held:
            self._with_text.clear()
        if len(self._asked) > REMEMBERED_REQUESTS:
            self._asked.clear()
        self._batch = batch
        self._mails = {
            shape.id: (index, shape, shape.teaches)
            for index, shape in reversed(list(enumerate(batch.shapes)))
            if self._active and isinstance(shape, Shape) and shape.images
        }

    def after(self, results: Results, *, wait: bool = True) -> Iterator[Results]:
        """Take a committed batch, and give out those that are ready. Without `wait`, it is given out as it stands."""
        if self._mails:
            self._count_repeats(results)
        waiting = self._waiting(results) if self._requests or self._pending else []
        self._mails = {}
        if wait:
            self._held.append(_HeldBatch(results, waiting, {name for *_, names in waiting for name in names}))
        self._work()
        while sum(len(reply.body) for reply in self._inline.values()) > HELD_BYTES:
            self._work(POLL_SECONDS)
        yield from self._release(keep=HELD_BATCHES) if wait else [results]

    def rest(self) -> Iterator[Results]:
        return self._release(keep=0)

    def finish(self) -> None:
        """Do all that is pending, but for retries that are not due soon, and end the OCR process."""
        if self._active:
            while self._queue.has_work_within(None, now(), RETRY_WAIT_MS) and can_read():
                self._work(POLL_SECONDS)
            self._queue.sweep(now())
            self._save()
            self._deliver()
            self._database.commit()
        self.close()

    def close(self) -> None:
        self._pool.close()

    def report(self) -> str | None:
        """A line for the user, if a picture was fetched, failed or is still to do."""
        left = len(self._queue) if self._active else 0
        if not (left or self.endings.keys() & FAILURES or (self.endings and self._logic.images.fetch_images)):
            return None
        counts = [f"{count:,} {ending}" for ending, count in self.endings.most_common()]
        return f"Pictures: {', '.join([*counts, f'{left:,} left for a later run with --state'] if left else counts)}."

    def _count_repeats(self, results: Results) -> None:
        """An earlier run may have had fetching off or no OCR, or have died with an inline picture's bytes."""
        repeats = []
        for event in results:
            if isinstance(event, Event) and (found := self._mails.get(event.id)):
                _, shape, could_teach = found
                if could_teach and not shape.teaches:
                    repeats.append((event, shape))
        outcome = self._stage.count_again(repeats)
        new: dict[object, Struct] = {}
        for record in outcome.outbox:
            new.setdefault((record.domain, record.picture) if isinstance(record, PictureWanted) else id(record), record)
        outcome.outbox = [record for key, record in new.items() if key not in self._asked]
        self._apply(outcome)

    def _waiting(self, results: Results) -> list[tuple[Event, Shape, set[str]]]:
        asked: dict[str, list[PictureWanted]] = {}
        for request in self._requests:
            asked.setdefault(request.mail, []).append(request)
        self._requests = []
        waiting = []
        for event in results:
            if isinstance(event, Event) and (found := self._mails.get(event.id)):
                index, shape, _ = found
                for request in asked.pop(event.id, ()):
                    name, source = request.picture, request.source
                    if source.startswith(INLINE) and source not in self._pending and name in self._queue:
                        mail = self._batch.source(index)
                        assert isinstance(mail, Mail)
                        self._inline[name] = extract(self._logic, mail, source)
                    self._pending[source] = name
                if names := {self._pending[image.source] for image in shape.images if image.source in self._pending}:
                    waiting.append((event, shape, names))
        return waiting

    def _find(self, task: Extract) -> None:
        self._pool.put_reply(task, self._inline.pop(task.picture, Reply("unreachable")))

    def _work(self, seconds: float = 0) -> None:
        if self._active and len(self._queue):
            self._pool.work(seconds)
            while self._pool.has_replies:
                self._pool.work()
        if self._save() or self._notices:
            self._deliver()
            self._database.commit()

    def _save(self) -> bool:
        progress = self._queue.progress()
        self._store.apply(progress.changes)
        self._notices += progress.notices
        self.endings += progress.endings
        return bool(progress.changes)

    def _deliver(self) -> None:
        notices, self._notices = self._notices, []
        if not notices:
            return
        for notice in notices:
            notice.time = now()
            self._inline.pop(notice.picture, None)
        self._apply(self._stage.process(notices))
        self._with_text.update(notice.picture for notice in notices if notice.lines)
        self._pending = {source: name for source, name in self._pending.items() if name in self._queue}

    def _release(self, keep: int) -> Iterator[Results]:
        while self._held:
            held = self._held[0]
            if not self._queue.has_work_within(held.pictures, now(), RETRY_WAIT_MS):
                if mails := [(event, shape) for event, shape, names in held.waiting if names & self._with_text]:
                    self._apply(self._stage.relabel(mails))
                yield self._held.popleft().results
            elif len(self._held) > keep:
                self._work(POLL_SECONDS)
            else:
                return
