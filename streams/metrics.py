"""A worker's metrics and health, and the web server that shows them.

Every method is called on the event loop's thread, as is every request, so a collector may read `stages` freely.
"""

import logging
import time
from collections.abc import Collection, Mapping, Sequence

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from ..models.errors import CannotRun
from ..models.template_stage import Outcome, TemplateStage
from ..schemas.event import Event
from ..schemas.mail import Rejected
from ..schemas.messages import Message

log = logging.getLogger("mailstencil")
DEFAULT_PORT = 6066


class Metrics:
    def __init__(self, steps: Sequence[str]) -> None:
        self.stages: dict[int, TemplateStage] = {}  # the partitions that this worker has now
        self.registry = registry = CollectorRegistry()
        self._steps = steps
        self._waiting = set(steps)
        self._lags: dict[str, Mapping[int, int]] = {}
        self._mails = Counter("mailstencil_mails", "Mails labelled.", registry=registry)
        self._records = Counter("mailstencil_records", "Records taken.", ["step"], registry=registry)
        self._dead = Counter("mailstencil_dead_letters", "Records refused.", ["step"], registry=registry)
        self._partitions = Gauge("mailstencil_partitions", "Partitions in hand.", ["step"], registry=registry)
        self._lag = Gauge("mailstencil_lag_records", "Records waiting.", ["step"], registry=registry)
        self._latency = Histogram(
            "mailstencil_latency_seconds", "From a batch's first mail to its events.", registry=registry
        )
        for step in steps:
            self._dead.labels(step)

    def outcome(self, partition: int, messages: Sequence[Message], outcome: Outcome) -> None:
        """The templates step has committed a batch."""
        pairs = zip(messages, outcome.results, strict=True)
        if times := [message.time for message, result in pairs if isinstance(result, Event)]:
            self._mails.inc(len(times))
            self._latency.observe(time.time() - min(times) / 1000)

    def batch(self, step: str, records: int, refused: Sequence[Rejected]) -> None:
        """Any step has finished a batch."""
        self._records.labels(step).inc(records)
        self._dead.labels(step).inc(len(refused))

    def lagging(self, step: str, lag: Mapping[int, int]) -> None:
        """Every second: the records waiting in each partition that a step has."""
        self._lag.labels(step).set(sum(lag.values()))

    def running(self, step: str, partitions: Collection[int]) -> None:
        """A step has recovered its share, which may be empty, and takes records."""
        self._partitions.labels(step).set(len(partitions))
        if self._waiting == {step}:
            log.info("Ready")
        self._waiting.discard(step)

    def stopped(self, step: str) -> None:
        """A step has paused for a rebalance, or was fenced."""
        self._partitions.labels(step).set(0)
        self._lag.labels(step).set(0)
        self._waiting.add(step)

    async def serve(self, host: str, port: int | None) -> None:
        app = web.Application()
        app.add_routes(
            [web.get("/metrics", self._show), web.get("/healthz", self._live), web.get("/readyz", self._ready)]
        )
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        for candidate in (DEFAULT_PORT, 0) if port is None else (port,):
            try:
                await web.TCPSite(runner, host, candidate).start()
            except (OSError, OverflowError) as error:
                failure = error
            else:
                log.info("Metrics are at http://%s:%d/metrics", host, runner.addresses[0][1])
                return
        raise CannotRun(f"cannot serve metrics: {failure}. Check --web-host and --web-port")

    async def _show(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _live(self, _: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def _ready(self, _: web.Request) -> web.Response:
        if self._waiting:
            return web.Response(status=503, text=f"waiting for: {', '.join(sorted(self._waiting))}\n")
        return web.Response(text="ready\n")
