"""The class of `streams.app.app`: how it starts, follows the group, drains and fails."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import faust
from faust.app import BootStrategy
from faust.types import TP
from msgspec import json

from ...models.errors import CannotRun
from ...models.logic import Logic
from ...models.stamp import stamp_of
from ...models.tables.row_filter import RowFilter
from .. import pdf_process
from ..allocator import keep_freed_memory
from ..embedded.state_folder import DATABASE
from ..images.addresses import AddressCheck
from ..locks import lock
from ..metrics import Metrics
from ..metrics.server import DEFAULT_PORT
from ..watchdog import watchdog
from .agreement import Assignor, check_group
from .batches import Batches
from .broadcasts import catch_up
from .cluster import METADATA_SECONDS, REQUEST_SECONDS, Cluster
from .config import Config
from .group import Consumer, Transport
from .health import Health
from .partition_tasks import PartitionTasks
from .poison_pills import PoisonPills
from .process import Process, end_process
from .provision import provision, wait_for_broker
from .reading import MOST_RECORDS
from .secret import secret_keys
from .step import Broadcast, Step, Worker
from .table import FencedTable, Tables
from .topics import CLASSIFIED, EXAMPLES, Topic

log = logging.getLogger("mailstencil")
COMMIT_SECONDS = 1.0  # about this much of a stateless agent's work is redone after a crash
LEAVE_SECONDS = 3
Kind = TypeVar("Kind", bound=type[Broadcast])


class Json(faust.Codec):
    """Turns JSON into one of our structs, and back."""

    def __init__(self, decode: Callable[[bytes], Any]) -> None:
        super().__init__()
        self._decode = decode

    def dumps(self, obj: Any) -> Any:
        return None if obj is None else json.encode(obj)

    def loads(self, s: bytes) -> Any:
        return self._decode(s)


class Boot(BootStrategy):
    enable_web = False  # the pages are served from the start, while the worker may still wait for Kafka


class App(faust.App):
    """A Faust app in the group `PREFIX.workers`. It connects to nothing until it is started."""

    BootStrategy = Boot
    worker: Worker
    deployment: str  # the id in `mail.settings`

    def __init__(self, config: Config) -> None:
        self.config, self.cluster = config, Cluster(config.kafka)
        self.session_seconds = session = config.options.session_seconds
        self.draining = False
        self.health: Health | None = None
        self.partition_tasks: list[PartitionTasks] = []
        self._broadcasts: list[type[Broadcast]] = []
        self._statement = {**config.shared(), "started": time.time()}
        self._admission: asyncio.Future[None] | None = None
        self._background: set[asyncio.Task[None]] = set()
        self._aborting = False
        folder: dict[str, Any] = {"datadir": config.state.resolve()} if config.state else {}
        super().__init__(
            self.cluster.group,
            broker=[f"kafka://{server}" for server in self.cluster.servers],
            broker_client_id="mailstencil",
            broker_credentials=_credentials(self.cluster),
            broker_session_timeout=session,
            broker_heartbeat_interval=min(1, session / 5),
            broker_request_timeout=max(session, REQUEST_SECONDS) + 30,
            broker_commit_interval=COMMIT_SECONDS,
            producer_metadata_max_age_ms=METADATA_SECONDS * 1000,
            store="rocksdb://",
            table_standby_replicas=0,
            topic_allow_declare=config.options.create_topics,
            topic_disable_leader=True,
            web_bind=config.options.web_host,
            web_tables_enabled=False,  # these two would serve any table to anyone
            web_router_enabled=False,
            PartitionAssignor=Assignor,
            TableManager=Tables,
            Worker=Process,
            **folder,
        )
        self.conf.tabledir = self.conf.datadir.resolve() / "tables"
        self.transport = Transport(self.conf.broker_consumer, self)

    def declare(self, topic: Topic, decode: Callable[[bytes], Any] | None = None) -> faust.TopicT:
        """One of our topics as an ordinary Faust topic. Its values are what `decode` makes of JSON, or else bytes."""
        codec = "raw" if decode is None else Json(decode)
        return self.topic(self.cluster.name(topic), value_serializer=codec, allow_empty=True)

    def fenced_table(self, name: str, changelog: Topic, help: str) -> FencedTable:
        """A table of ours. Its name is part of its transactional ids and its folders, so it must never change."""
        table = FencedTable(self, self.cluster, name, changelog, help)
        self.tables.add(table)
        return table

    def tasks(
        self, step: type[Step], topic: faust.TopicT, table: FencedTable | None = None, batch_size: int = MOST_RECORDS
    ) -> PartitionTasks:
        """What runs a step for an agent, which listens on its `batches`."""
        batches = Batches(self, topic.get_topic_name(), batch_size, self.abort)
        self.partition_tasks.append(PartitionTasks(self, step, batches, table))
        return self.partition_tasks[-1]

    def broadcast(self, kind: Kind) -> Kind:
        """A decorator: every worker gives this class the whole of its topic, before any agent starts."""
        self._broadcasts.append(kind)
        return kind

    def is_leader(self) -> bool:
        """For users' `on_leader` timers: the one worker that learns, which spares a topic for the election."""
        return TP(self.cluster.name(EXAMPLES), 0) in self.consumer.assignment()

    async def on_first_start(self) -> None:
        """Check the settings and the cluster, and catch up on the broadcasts. Faust then joins the group."""
        if self.client_only or self.producer_only:  # a user's script that only sends, or asks an agent
            return
        config, cluster, folder, keys = self.config, self.cluster, self.conf.datadir.resolve(), secret_keys()
        AddressCheck(config.images.fetch_allow)  # refuses a bad entry now, not at the first picture
        row_filter = RowFilter.from_json(config.row_model.read_bytes()) if config.row_model else None
        _check_not_embedded(folder)
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.conf.tabledir.mkdir(exist_ok=True)
        self._lock = lock(
            folder / "lock", refusal=f"another process is using {folder}: give each worker its own --state"
        )
        logic = Logic(config.settings, keys, config.images, pdf_process.text_of, PoisonPills(folder))
        watchdog.end_process_on_hang()
        metrics = Metrics([tasks.step.name for tasks in self.partition_tasks])
        self.worker = Worker(logic, cluster, metrics, folder, row_filter)
        await self._serve_pages()

        await wait_for_broker(cluster)
        deployment = await provision(
            cluster, config.options, config.settings.max_mail_mb, stamp_of(logic.settings, keys)
        )
        self.deployment = deployment.id
        metrics.joined(logic, deployment.partitions)
        # A user's table needs as many partitions as the topic that feeds it.
        self.conf.topic_partitions = cluster.require(CLASSIFIED)
        self.conf.topic_replication_factor = cluster.replicas[cluster.name(CLASSIFIED)]
        assert isinstance(self.assignor, Assignor)
        self.assignor.statement = self._statement
        await check_group(cluster, self._statement, self.session_seconds + 2, joined=False)
        for keep_up in await asyncio.gather(*(catch_up(kind(self.worker)) for kind in self._broadcasts)):
            self._spawn(keep_up)
        gc.freeze()  # all that start-up made stays, and need not be searched for cycles again
        keep_freed_memory()

    def on_subscribed(self) -> None:
        """The consumer is about to join the group."""
        if self.health is None:
            assert isinstance(self.consumer, Consumer)
            self.health = Health(self.worker, self.consumer, self.partition_tasks)
            self._spawn(self.health.watch())

    def reserved_topics(self) -> set[str]:
        sources = {tasks.batches.topic for tasks in self.partition_tasks}
        return sources | {tasks.table.changelog_topic_name for tasks in self.partition_tasks if tasks.table is not None}

    def finished_offsets(self) -> dict[TP, int]:
        return {place: offset for tasks in self.partition_tasks for place, offset in tasks.batches.finished.items()}

    async def pause_agents(self) -> None:
        """Let our agents finish the batches in hand, and give them no more."""
        await asyncio.gather(*(tasks.pause() for tasks in self.partition_tasks))

    def resume_agents(self, assigned: set[TP]) -> None:
        """Start our agents on their share of a new assignment."""
        self._admission = self._spawn(check_group(self.cluster, self._statement, 0, joined=True))
        shares = {
            one: {tp.partition for tp in assigned if tp.topic == one.batches.topic} for one in self.partition_tasks
        }
        log.info("Partitions: %s", ", ".join(f"{one.step.name} {sorted(share)}" for one, share in shares.items()))
        for tasks, share in shares.items():
            tasks.batches.finished = {}
            if not self.draining:
                tasks.resume(share)

    async def admitted(self) -> None:
        """Returns once the group's present members are known to agree with this worker."""
        assert self._admission is not None
        await asyncio.shield(self._admission)

    def on_out_of_range(self, place: TP, offset: int) -> None:
        """A partition does not have the offset that was asked for, and is read from its start."""
        assert self.health is not None
        self._spawn(self.health.report_gap(place, offset))

    async def drain(self) -> None:
        """Finish the batches in hand and commit their offsets."""
        self.draining = True
        if self.health is not None:
            log.info("Finishing the batches in hand")
            await self.pause_agents()
            await self.consumer.force_commit()  # type: ignore[attr-defined]
            await asyncio.gather(*(tasks.close() for tasks in self.partition_tasks))

    async def abort(self, error: BaseException) -> NoReturn:
        """End the process with status 2. Unwinding would let Faust acknowledge and commit what has failed."""
        if not self._aborting:
            self._aborting = True
            if self.health is not None:  # others need not wait for the session to run out
                assert isinstance(self.consumer, Consumer)
                for tasks in self.partition_tasks:
                    tasks.batches.pause()
                await asyncio.wait([self.consumer.call(self.consumer.member.stop())], timeout=LEAVE_SECONDS)
            try:
                with self.cluster.explained():
                    raise error
            except BaseException as explained:
                end_process(explained)
        while True:  # the first failure is on its way out
            await asyncio.sleep(LEAVE_SECONDS)

    async def _serve_pages(self) -> None:
        """Our routes join the user's own pages, on our address unless Faust's flags name another."""
        options, conf = self.config.options, self.conf
        port = options.web_port if conf.web_port == DEFAULT_PORT else conf.web_port
        if conf.web_enabled:
            await self.worker.metrics.serve(conf.web_bind, port, await self.web.wsgi())

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a job in the background. Its failure ends the process."""

        async def run() -> None:
            try:
                await job
            except Exception as error:
                if not self.should_stop:
                    await self.abort(error)

        self._background.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._background.discard)
        return task


def _credentials(cluster: Cluster) -> faust.SASLCredentials | faust.SSLCredentials | None:
    kafka = cluster.kafka
    if kafka.sasl_username:
        # Faust connects in plain text, silently, unless the TLS context is inside the credentials.
        return faust.SASLCredentials(
            username=kafka.sasl_username,
            password=kafka.sasl_password,
            mechanism=kafka.sasl_mechanism,
            ssl_context=cluster.tls,
        )
    return faust.SSLCredentials(cluster.tls) if cluster.tls else None


def _check_not_embedded(folder: Path) -> None:
    """A folder that a worker has used before stays usable, as an earlier release let the two share one."""
    if (folder / DATABASE).exists():
        problem = (
            f"{folder} holds the state of `mailstencil classify`, which a worker does not read. To move it to Kafka, "
            f"run `mailstencil backup --state {folder} -o FILE` and `mailstencil restore FILE --broker HOST:PORT`. "
            "Give the worker a folder of its own"
        )
        if not (folder / "tables").is_dir():
            raise CannotRun(problem)
        log.warning("%s", problem)
