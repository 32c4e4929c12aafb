"""A worker's life: check the cluster, catch up on broadcasts, join the group, run the steps, drain."""

import asyncio
import gc
import logging
import signal
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any

from faust.types import TP

from ...models.errors import BadInput, describe_bug
from ...models.logic import Logic
from ...models.stamp import stamp_of
from ...models.tables.row_filter import RowFilter
from ...schemas.kafka import WorkerSettings
from ..metrics import Metrics
from . import plan
from .allocator import keep_freed_memory
from .app import App
from .cluster import Cluster
from .provision import provision
from .reading import end_offsets, follow, read_between
from .records import Record, origin_of
from .runners import Runner, StatefulRunner
from .step import Broadcast, StatefulStep, Worker

log = logging.getLogger("mailstencil")
DRAIN_SECONDS = 25  # Kubernetes waits 30 before it kills


class Process:
    def __init__(
        self, logic: Logic, cluster: Cluster, folder: Path, options: WorkerSettings, row_filter: RowFilter | None
    ) -> None:
        metrics = Metrics([kind.name for kind in plan.STEPS])
        self._worker = Worker(logic, cluster, metrics, folder, row_filter)
        self._options = options
        self._app: App | None = None
        self._runners: list[Runner] = []
        self._running: dict[Runner, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        """Returns once SIGTERM or SIGINT has drained it. After a failure nothing more is written or committed."""
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._end)
        starting = self._spawn(self._start())
        try:
            with self._worker.cluster.explained():
                await self._ended
                starting.cancel()
                await self._drain()
        finally:
            for task in self._tasks:
                task.cancel()
            if self._app is not None:  # others need not wait for the session to run out
                await asyncio.wait([self._spawn(self._app.leave())], timeout=3)

    async def _drain(self) -> None:
        log.info("Finishing the batches in hand")
        try:
            async with asyncio.timeout(DRAIN_SECONDS):
                await self._pause()
                await asyncio.gather(*(runner.close() for runner in self._runners))
        except TimeoutError:
            log.warning("Kafka did not answer in time. The batches in hand will be taken again")

    async def _start(self) -> None:
        worker, options = self._worker, self._options
        settings, cluster = worker.logic.settings, worker.cluster
        await worker.metrics.serve(options.web_host, options.web_port)
        deployment = await provision(cluster, options, settings.max_mail_mb, stamp_of(settings, worker.logic.keys))
        worker.metrics.joined(worker.logic, deployment.partitions)
        await asyncio.gather(*(self._catch_up(kind(worker)) for kind in plan.BROADCASTS))
        app = App(cluster, worker.folder, options.session_seconds)
        self._runners = [
            StatefulRunner(worker, kind, app, app.table_of(kind), deployment.id)
            if issubclass(kind, StatefulStep)
            else Runner(worker, kind, app)
            for kind in plan.STEPS
        ]
        gc.freeze()  # all that start-up made stays, and need not be searched for cycles again
        keep_freed_memory()
        await app.join([runner.topic for runner in self._runners], self._pause, self._resume)
        self._app = app
        await app.stay()

    async def _catch_up(self, broadcast: Broadcast) -> None:
        cluster = self._worker.cluster
        name = cluster.name(broadcast.source)
        ends = await end_offsets(cluster, name)
        async for records in read_between(cluster, name, dict.fromkeys(ends, 0), ends):
            _tell(broadcast, records)

        async def keep_up() -> None:
            async for records in follow(cluster, name, ends):
                _tell(broadcast, records)

        self._spawn(keep_up())

    async def _pause(self) -> None:
        async def stop(runner: Runner, task: asyncio.Task[None]) -> None:
            async with runner.busy:
                while task.cancel():  # again, if a library has swallowed it
                    await asyncio.wait([task], timeout=1)
            self._worker.metrics.stopped(runner.kind.name)
            if task.cancelled():
                await runner.report()
            self._running.pop(runner, None)

        await asyncio.gather(*(stop(runner, task) for runner, task in self._running.items()))

    def _resume(self, assigned: set[TP]) -> None:
        if self._ended.done():
            return
        shares = {runner: {tp.partition for tp in assigned if tp.topic == runner.topic} for runner in self._runners}
        log.info("Partitions: %s", ", ".join(f"{one.kind.name} {sorted(share)}" for one, share in shares.items()))
        self._running = {runner: self._spawn(runner.run(share)) for runner, share in shares.items()}

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._end(error)

        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(finished)
        return task

    def _end(self, error: BaseException | None = None) -> None:
        if self._ended.done():
            return
        if error is None:
            self._ended.set_result(None)
        else:
            self._ended.set_exception(error)


def _tell(broadcast: Broadcast, records: Sequence[Record]) -> None:
    """A record that nobody can use must not stop every worker at every start."""
    try:
        broadcast.on_records(records)
    except Exception as error:
        if len(records) == 1:
            cause = error if isinstance(error, BadInput) else describe_bug(error)
            log.warning("Skipped %s: %s", origin_of(records[0]), cause)
        else:
            for record in records:
                _tell(broadcast, [record])
