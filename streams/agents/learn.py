"""`mail.examples` in, `mail.models` out; and the broadcast that gives each worker the weights in use."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial

from faust import StreamT
from msgspec import DecodeError, json, msgpack

from ...models.categories.classifier import starter_weights
from ...models.categories.learner import load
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
AT_ONCE = 20  # examples, each of which may hold up the mail for some hundredths of a second
_decode = msgpack.Decoder(LearnRequest).decode


def _run(work: Fit) -> None:
    """The examples are in state, so a job that stopped this worker would stop every one that took over."""
    job = work.job
    try:
        job.run()
    except Exception as error:
        log.error("No new version of the models was made: %s", describe_bug(error))
        job.passed = None
    if job.held:
        log.warning("Version %s of the models is held: %s", job.held[0].version, job.held[1])
    if (size := len(msgpack.encode(job.passed))) > MODEL_BYTES:
        log.error("A new version of the models was dropped: its %d bytes fit in no record. Use fewer categories", size)
        job.passed = None


@cache
def _loading() -> Future[None]:
    """Load what learning needs, once in a process. It takes seconds, in which mail must not stand still."""
    return ThreadPoolExecutor(1).submit(load)


class Learn(StatefulStep):
    name = "learn"

    def __init__(self, worker: Worker, partition: int, store: Store) -> None:
        super().__init__(worker, partition, store)
        self._stage = LearnStage(store, worker.logic.settings.own_categories)
        self._fit: tuple[Fit, asyncio.Task[None]] | None = None

    def process(self, records: Sequence[Record]) -> Output:
        output, before = Output(), self._stage.registry().current
        checks: list[tuple[LabelSource, bool]] = []
        output.left = max(len(records) - AT_ONCE, 0)
        for record in records[:AT_ONCE]:
            try:
                checks += self._take(_decode(record.value or b""), record.timestamp)
            except DecodeError:
                output.refuse(record, "not an example: only mailstencil may write to the examples topic")
            except BadInput as error:
                output.refuse(record, str(error))
        self._learn()
        output.written = partial(self._count, checks)
        return self._fill(output, before)

    def poll(self) -> Output:
        now, before = clock.now(), self._stage.registry().current
        if self._fit is None:
            if self._learn() and self._stage.due(now):
                work = self._stage.begin(now)
                self._fit = work, asyncio.create_task(asyncio.to_thread(_run, work))
        elif self._fit[1].done():
            (work, _), self._fit = self._fit, None
            self._stage.end(work, now)
        return self._fill(Output(), before)

    def _learn(self) -> bool:
        """Learn from what is queued, and return whether nothing is left."""
        if self.worker.logic.settings.frozen:
            return False
        if self._stage.queued() and _loading().done():
            self._stage.learn(AT_ONCE)
        return not self._stage.queued()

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
            registry = self._stage.registry()
            if registry.current != before:
                weights = self._stage.current()
                output.records.append(Send(MODELS, msgpack.encode(weights) if weights else b"", CURRENT))
            output.records.append(Send(MODELS, json.encode(registry), VERSIONS))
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
    """Learns from examples, and publishes new versions of the models."""
    async for batch in batches:
        await tasks.process(batch)


@app.timer(0.5)  # type: ignore[untyped-decorator]
async def fit() -> None:
    """Start a version when one is due, and publish it when it is made."""
    await tasks.poll()
