"""Pictures in an embedded run.

Mail goes on being absorbed while pictures are read, but a batch's events are held back until the pictures that it
asked for are done. The mail that took a picture through the gate, and all later mail with it, is then labelled
again. So `offer` and `fields` do not depend on how fast a server or the OCR was.

Invariant: the queue's changes and the notices that go with them are committed together.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct, structs

from ...models.images.pictures import INLINE, Pictures
from ...models.images.queue import PictureQueue
from ...models.images.tasks import Extract, Reply
from ...models.logic import Logic
from ...models.template_stage import TemplateStage
from ...schemas.event import Event
from ...schemas.images import FAILURES, Ending, PicturesForgotten, PictureWanted
from ...schemas.mail import Mail, Rejected
from ...schemas.messages import Message, PictureRead
from ...schemas.shape import Shape
from ..clock import now
from ..images.worker_pool import WorkerPool, can_read, extract
from .database import Database
from .reading import ReadBatch

Results = list[Event | Rejected]
PATIENCE = 15_000  # milliseconds; a retry that is further off is left to a later run
HELD_BATCHES = 10
HELD_BYTES = 64 << 20  # of inline pictures
NAP_SECONDS = 0.05
REMEMBERED_REQUESTS = 50_000


@dataclass(slots=True)
class _Held:
    results: Results
    waiting: list[tuple[Event, Shape, set[str]]]  # with the names of the pictures that each waits for
    pictures: set[str]


class EmbeddedPictures:
    """Give it every outbox. Call `before` and `after` around each batch, `rest` after the last, and `finish` once.

    `process` takes messages through the stage and applies the changes, without committing.
    """

    def __init__(
        self,
        logic: Logic,
        stage: TemplateStage,
        database: Database,
        process: Callable[[Sequence[Message]], Sequence[Event | Rejected | None]],
    ) -> None:
        self.endings: Counter[Ending] = Counter()
        self._logic, self._database, self._process = logic, database, process
        self._context = stage.context
        self._active = logic.images.ocr and not logic.settings.frozen
        self._store = database.store("pictures")
        self._queue = PictureQueue(self._store, logic.keys, fetch=logic.images.fetch_images)
        self._pool = WorkerPool(self._queue, logic.images, self._find)
        self._gate = Pictures(stage.context, logic.images, rescore=lambda *_: None)
        self._batch: ReadBatch
        self._mails: dict[str, tuple[int, Shape, bool]] = {}  # of this batch, by id: its index, and if it could teach
        self._requests: list[PictureWanted] = []  # of this batch
        self._asked: set[tuple[str, str]] = set()  # again, by domain and picture: once a run is enough
        self._pending: dict[str, str] = {}  # names by source
        self._inline: dict[str, Reply] = {}
        self._notices: list[PictureRead] = []
        self._spoke: set[str] = set()  # pictures in which text was found, for the batches that are held
        self._held: deque[_Held] = deque()

    def on_outbox(self, outbox: Iterable[Struct]) -> None:
        for record in outbox:
            if isinstance(record, PictureWanted) and can_read():
                self._requests.append(record)
                self._asked.add((record.domain, record.picture))
                self._queue.on_request(structs.replace(record, origin=""), now())  # a path is not past k
                self._save()
            elif isinstance(record, PicturesForgotten):
                self._queue.on_request(record, now())
                self._save()

    def before(self, batch: ReadBatch) -> None:
        """Take what reading made of each mail, before any is dropped or marked as a repeat."""
        if self._pending:
            self._work()
        if not self._held:
            self._spoke.clear()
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
            self._held.append(_Held(results, waiting, {name for *_, names in waiting for name in names}))
        self._work()
        while sum(len(reply.body) for reply in self._inline.values()) > HELD_BYTES:
            self._work(NAP_SECONDS)
        yield from self._release(keep=HELD_BATCHES) if wait else [results]

    def rest(self) -> Iterator[Results]:
        return self._release(keep=0)

    def finish(self) -> None:
        """Do all that is pending, but for retries that are not due soon, and end the OCR process."""
        if self._active:
            while self._queue.has_work_within(None, now(), PATIENCE) and can_read():
                self._work(NAP_SECONDS)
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
        context = self._context
        for event in results:
            if isinstance(event, Event) and (found := self._mails.get(event.id)):
                _, shape, could_teach = found
                if could_teach and not shape.teaches:
                    self._gate.count_again(shape, event.template)
        context.state.checkpoint()  # the stage's next outcome carries the changes
        requests = [record for record in context.outbox if isinstance(record, PictureWanted)]
        context.outbox.clear()
        self.on_outbox(request for request in requests if (request.domain, request.picture) not in self._asked)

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
        self._pool.hand_in(task, self._inline.pop(task.picture, Reply("unreachable")))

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
        self._process(notices)
        self._spoke.update(notice.picture for notice in notices if notice.lines)
        self._pending = {source: name for source, name in self._pending.items() if name in self._queue}

    def _release(self, keep: int) -> Iterator[Results]:
        while self._held:
            held = self._held[0]
            if not self._queue.has_work_within(held.pictures, now(), PATIENCE):
                self._label_again([(event, shape) for event, shape, names in held.waiting if names & self._spoke])
                yield self._held.popleft().results
            elif len(self._held) > keep:
                self._work(NAP_SECONDS)
            else:
                return

    def _label_again(self, mails: list[tuple[Event, Shape]]) -> None:
        if not mails:
            return
        again = self._process([structs.replace(shape, teaches=False) for _, shape in mails])
        for (event, _), new in zip(mails, again, strict=True):
            if isinstance(new, Event):
                event.offer, event.fields, event.field_sources = new.offer, new.fields, new.field_sources
