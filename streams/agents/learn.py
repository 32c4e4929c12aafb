"""`mail.examples` in, `mail.models` out; and the broadcast that gives each worker the weights in use."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from faust import StreamT
from msgspec import DecodeError, json, msgpack

from ...models.categories.classifier import starter_weights
from ...models.errors import BadInput, describe_bug
from ...models.learn_stage import REGISTRY, Fit, LearnStage
from ...models.state import Store
from ...schemas.learning import Example, LabelSource, Weights
from ...schemas.versions import LearnRequest
from .. import clock
from ..app import app, examples, learn_table
from ..kafka.batches import Batch
from ..kafka.payloads import CURRENT, MODEL_BYTES, VERSIONS
from ..kafka.records import Record, Send
from ..kafka.step import Broadcast, Output, StatefulStep, Worker
from ..kafka.topics import MODELS

log = logging.getLogger("mailstencil")
_decode = msgpack.Decoder(LearnRequest).decode


def _run(work: Fit) -> Weights | None:
    """The examples are in state, so a fit that stopped this worker would stop every one that took over."""
    try:
        weights = work.run()
    except Exception as error:
        log.error("No new version of the models was made: %s", describe_bug(error))
        return None
    if (size := len(msgpack.encode(weights))) > MODEL_BYTES:
        log.error("A new version of the models was dropped: its %d bytes fit in no record. Use fewer categories", size)
        return None
    return weights


class Learn(StatefulStep):
    name = "learn"

    def __init__(self, worker: Worker, partition: int, store: Store) -> None:
        super().__init__(worker, partition, store)
        self._stage = LearnStage(store)
        self._fit: tuple[Fit, asyncio.Task[Weights | None]] | None = None

    def process(self, records: Sequence[Record]) -> Output:
        output, before = Output(), self._stage.registry().current
        checks: list[tuple[LabelSource, bool]] = []
        for record in records:
            try:
                checks += self._take(_decode(record.value or b""), record.timestamp)
            except DecodeError:
                output.refuse(record, "not an example: only mailstencil may write to the examples topic")
            except BadInput as error:
                output.refuse(record, str(error))
        output.written = partial(self._count, checks)
        return self._fill(output, before)

    def poll(self) -> Output:
        now, before = clock.now(), self._stage.registry().current
        if self._fit is None:
            if self._stage.due(now) and not self.worker.logic.settings.frozen:
                work = self._stage.begin(now)
                self._fit = work, asyncio.create_task(asyncio.to_thread(_run, work))
        elif self._fit[1].done():
            (work, task), self._fit = self._fit, None
            self._stage.end(work, task.result(), now)
        return self._fill(Output(), before)

    def close(self) -> None:
        if self._fit:
            self._fit[1].cancel()

    def _take(self, lesson: LearnRequest, now: int) -> list[tuple[LabelSource, bool]]:
        checks = []
        if isinstance(lesson, Example) and lesson.source:
            right = self._stage.check(lesson, self.worker.logic.classifier.model)
            checks = [] if right is None else [(lesson.source, right)]
        self._stage.take(lesson, now)
        return checks

    def _count(self, checks: list[tuple[LabelSource, bool]]) -> None:
        for source, right in checks:
            self.worker.metrics.checked(source, right)

    def _fill(self, output: Output, before: str | None) -> Output:
        output.changes = self._stage.state.take_changes()
        if REGISTRY in output.changes:
            shelf = self._stage.registry()
            if shelf.current != before:
                weights = self._stage.current()
                output.records.append(Send(MODELS, msgpack.encode(weights) if weights else b"", CURRENT))
            output.records.append(Send(MODELS, json.encode(shelf), VERSIONS))
        return output


@app.broadcast
class Models(Broadcast):
    source = MODELS

    def on_records(self, records: Sequence[Record]) -> None:
        if values := [record.value for record in records if record.key == CURRENT]:
            weights = msgpack.decode(values[-1], type=Weights) if values[-1] else starter_weights()
            self.worker.logic.classifier.use(weights)


tasks = app.tasks(Learn, examples, learn_table)


@app.agent(tasks.batches, name="learn")
async def agent(batches: StreamT[Batch]) -> None:
    """Collects examples, and publishes new versions of the models."""
    async for batch in batches:
        await tasks.process(batch)


@app.timer(0.5)  # type: ignore[untyped-decorator]
async def fit() -> None:
    """Start a fit when one is due, and publish it when it has ended."""
    await tasks.poll()
