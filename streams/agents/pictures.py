"""`mail.images` in; what each picture says out, as notices to the domains that asked.

The topic has one partition, so one worker holds the whole queue. That is what makes "once across all workers" true of
contents as well as URLs, and the pause between requests true of each host.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from functools import partial

from faust import StreamT
from msgspec import DecodeError, msgpack

from ...models.errors import BadInput, CannotRun
from ...models.images.queue import PictureQueue
from ...models.images.tasks import Extract, Reply
from ...models.state import Store
from ...schemas.images import PictureWanted, Request
from ..app import app, images, images_table
from ..clock import now
from ..images.worker_pool import WorkerPool, can_read, extract
from ..kafka.batches import Batch
from ..kafka.records import Record
from ..kafka.step import Output, StatefulStep, Worker
from .read import mail_of

SWEEP_MS = 60_000
_decode = msgpack.Decoder(Request).decode


class Images(StatefulStep):
    name = "images"

    def __init__(self, worker: Worker, partition: int, store: Store) -> None:
        super().__init__(worker, partition, store)
        settings = worker.logic.images
        self._active = settings.ocr and not worker.logic.settings.frozen
        self._queue = PictureQueue(store, worker.logic.keys, fetch=settings.fetch_images)
        self._pool = WorkerPool(self._queue, settings, self._find)
        self._searches: set[asyncio.Task[None]] = set()
        self._next_sweep = 0

    def process(self, records: Sequence[Record]) -> Output:
        output = Output()
        for record in records:
            try:
                request: Request = _decode(record.value or b"")
            except DecodeError:
                output.refuse(record, "not a request for a picture: only mailstencil may write to the images topic")
                continue
            if not isinstance(request, PictureWanted) or (self._active and can_read()):
                self._queue.on_request(request, now())
        return self._fill(output)

    def poll(self) -> Output:
        if self._active:
            self._pool.work()
        if now() >= self._next_sweep:
            self._queue.sweep(now())
            self._next_sweep = now() + SWEEP_MS
        return self._fill(Output())

    def close(self) -> None:
        for search in self._searches:
            search.cancel()
        self._pool.close()
        self.worker.metrics.pictures(Counter(), 0)

    def _fill(self, output: Output) -> Output:
        progress = self._queue.progress()
        output.changes = progress.changes
        output.records = self.worker.notices(progress.notices) if progress.notices else []
        output.written = partial(self.worker.metrics.pictures, progress.endings, len(self._queue))
        return output

    def _find(self, task: Extract) -> None:
        search = asyncio.create_task(self._search(task))
        self._searches.add(search)
        search.add_done_callback(self._searches.discard)

    async def _search(self, task: Extract) -> None:
        reply = Reply("unreachable")  # as when the topic no longer has the mail; a later mail asks again
        try:
            if record := await self.worker.fetch(task.origin):
                reply = extract(self.worker.logic, mail_of(record, self.worker.logic.settings), task.source)
        except (BadInput, CannotRun):
            pass
        finally:
            self._pool.put_reply(task, reply)


tasks = app.tasks(Images, images, images_table)


@app.agent(tasks.batches, name="images")
async def agent(batches: StreamT[Batch]) -> None:
    """Queues the pictures that k people received, to fetch and read."""
    async for batch in batches:
        await tasks.process(batch)


@app.timer(0.1)  # type: ignore[untyped-decorator]
async def work() -> None:
    """Start fetches and OCR, and pass on the text that they found."""
    await tasks.poll()
