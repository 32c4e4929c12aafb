"""The only file that touches private names of Faust 0.15 and aiokafka 0.14. Nothing in either library is patched.

Each class is a subclass that mends one part. Where a library makes an object itself and offers no hook, `_adopt` gives
that one object our subclass. Each docstring gives the reason, and `tests/kafka/test_compat.py` a test of it.
"""

import asyncio
import logging
import random
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

import aiokafka
from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, AIOKafkaProtocol
from aiokafka.consumer import fetcher
from aiokafka.producer.transaction_manager import TransactionManager
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from .hedging import first_answer
from .receiving import PieceReader

log = logging.getLogger("aiokafka")
ANSWER_SECONDS = 10  # for any broker to answer a request for metadata
# After this long without records, a fetch waits longer but returns with the first. A partition whose records are taken
# meanwhile is left out until it does, so the wait stays below the time that a full batch takes.
QUIET_SECONDS, QUIET_WAIT_MS = 0.07, 250
_SASL = ("mechanism", "plain_username", "plain_password")
_CONNECTION_OPTIONS = ("client_id", "request_timeout_ms", "ssl_context", "security_protocol")
Adopted = TypeVar("Adopted")


def _adopt(instance: Any, subclass: type[Adopted]) -> Adopted:
    instance.__class__ = subclass
    adopted: Adopted = instance
    return adopted


class Connection(AIOKafkaConnection):  # type: ignore[misc]
    def _create_reader_task(self) -> Any:
        """Read with PieceReader, for speed. Nothing has arrived yet, as a broker never speaks first."""
        self._reader, transport = PieceReader(), self._writer.transport
        self._protocol = AIOKafkaProtocol(self._closed_fut, self._reader, loop=self._loop)
        self._protocol.connection_made(transport)
        transport.set_protocol(self._protocol)
        return super()._create_reader_task()

    def close(self, reason: Any = None, exc: Any = None) -> Any:
        """A plain close waits to send what is buffered, which a frozen broker never takes."""
        if self._writer is not None:
            self._writer.transport.abort()
        return super().close(reason, exc)


class Client(aiokafka.AIOKafkaClient):  # type: ignore[misc]
    """A client that gives up on a broker as soon as the cluster has, and that never creates a topic of ours.

    aiokafka waits out its whole timeout on a frozen broker, for metadata too, and connects to one broker at a time.
    """

    fetched: Any = None  # the latest answer to a fetch, until Fetcher takes it
    own_topics: Collection[str] | None = None  # if set, the broker may create other topics on first use
    _preferred: int | None = None
    _connecting: dict[tuple[int, int], asyncio.Task[Any]]

    async def bootstrap(self) -> None:
        self._connecting = {}
        self.cluster.update_metadata(await self.ask(MetadataRequest([])))
        self.cluster.add_listener(self._drop_unlisted)
        self._sync_task = asyncio.create_task(self._md_synchronizer())

    async def ask(self, request: Any) -> Any:
        """The answer of any broker. The bootstrap addresses come last, in case all known brokers have gone."""

        async def known(node: int) -> Any:
            answer = await self.send(node, request)
            self._preferred = node
            return answer

        async def bootstrap(host: str, port: int) -> Any:
            connection = await self._connect(host, port)
            try:
                return await connection.send(request)
            finally:
                connection.close()

        nodes = [broker.nodeId for broker in self.cluster.brokers()]
        nodes.sort(key=lambda node: (node != self._preferred, random.random()))
        requests = [partial(known, node) for node in nodes] + [partial(bootstrap, *host[:2]) for host in self.hosts]
        return await first_answer(requests, ANSWER_SECONDS)

    def get_random_node(self) -> Any:
        """Requests that any broker can serve go to the one that answered last."""
        return self._preferred if self.cluster.broker_metadata(self._preferred) else super().get_random_node()

    async def send(self, node_id: int, request: Any, *, group: int = ConnectionGroup.DEFAULT) -> Any:
        try:
            answer = await super().send(node_id, request, group=group)
        except errors.KafkaConnectionError as error:  # a producer dies of this one while it looks for its coordinator
            raise errors.NodeNotReadyError(f"lost the connection to broker {node_id}") from error
        if isinstance(request, FetchRequest):
            self.fetched = answer
        return answer

    async def close(self) -> None:
        for task in getattr(self, "_connecting", {}).values():
            task.cancel()
        await super().close()

    async def _metadata_update(self, cluster: Any, topics: Collection[str] | None) -> bool:
        # Faust's producer names no topics, and counts on hearing of all.
        names = None if topics is None or (not topics and self.own_topics is not None) else list(topics)
        try:
            cluster.update_metadata(await self.ask(MetadataRequest(names, allow_auto_topic_creation=False)))
            if self.own_topics is not None and (new := set(names or ()) - cluster.topics() - set(self.own_topics)):
                await self.ask(MetadataRequest(list(new), allow_auto_topic_creation=True))
        except errors.KafkaConnectionError:
            await asyncio.sleep(self._retry_backoff)
            return False
        return True

    def _drop_unlisted(self, cluster: Any) -> None:
        """Kafka stops listing a broker once it has failed over from it. The requests that waited are then retried."""
        for (node, _), task in self._connecting.items():
            if not cluster.broker_metadata(node):
                task.cancel()
        for (node, _), connection in self._conns.items():
            if not cluster.broker_metadata(node):
                connection.close()

    async def _get_conn(self, node_id: int, *, group: int = ConnectionGroup.DEFAULT, no_hint: bool = False) -> Any:
        async def connect(host: str, port: int) -> None:
            try:
                self._conns[key] = await self._connect(host, port, self._on_connection_closed)
            except (OSError, errors.KafkaError) as error:
                log.error("Cannot connect to broker %s: %s", node_id, error)

        def connected() -> Any:
            return self._conns[key] if key in self._conns and self._conns[key].connected() else None

        key = node_id, group
        if not connected() and (broker := self.cluster.broker_metadata(node_id)):
            if key not in self._connecting or self._connecting[key].done():
                self._connecting[key] = asyncio.create_task(connect(broker.host, broker.port))
            await asyncio.wait([self._connecting[key]])
        if not connected():
            self.force_metadata_update()
        return connected()

    async def _connect(self, host: str, port: int, on_close: Any = None) -> Connection:
        options = {name: getattr(self, f"_{name}") for name in (*_CONNECTION_OPTIONS, *(f"sasl_{s}" for s in _SASL))}
        connection = Connection(host, port, max_idle_ms=self._connections_max_idle_ms, on_close=on_close, **options)
        await connection.connect()
        return connection


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    """aiokafka's sends each request to one random broker, once. This one tries others until its timeout."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.client = _adopt(self._client, Client)

    async def _send_request(self, request: Any, node_id: int | None = None) -> Any:
        if node_id is not None:
            return await self.client.send(node_id, request)
        return await self._retry(request, self.client.get_random_node)

    async def _send_to_controller(self, request: Any) -> Any:
        cluster = self.client.cluster
        return await self._retry(request, lambda: cluster.controller.nodeId if cluster.controller else None)

    async def _retry(self, request: Any, node: Callable[[], int | None]) -> Any:
        async with asyncio.timeout(self._request_timeout_ms / 1000):
            while True:
                await self.client.force_metadata_update()  # finds a broker that answers
                try:
                    return await self.client.send(node() or self.client.get_random_node(), request)
                except (errors.NodeNotReadyError, errors.RequestTimedOutError):
                    await asyncio.sleep(0.2)


class _Lenient(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Lenient(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    """The records of one partition in one fetch."""

    data: bytes

    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction can empty a transaction's marker. aiokafka then raises, and can never read that changelog."""
        record = next(batch, None)
        return record is not None and bool(ControlRecord.parse(record.key) == ABORT_MARKER)

    def _unpack_records(self) -> Iterator[Any]:
        """Kafka takes a header whose name is not UTF-8. aiokafka raises on it, which stops a partition for ever."""
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            batches = deque(self._lenient_batches())
            self._records = SimpleNamespace(has_next=batches.__len__, next_batch=batches.popleft)
            yield from super()._unpack_records()

    def _lenient_batches(self) -> Iterator[Any]:
        """The remaining batches in aiokafka's plain Python reader, made to replace bytes that are not UTF-8."""
        start, data = 0, self.data
        while (end := start + 12 + int.from_bytes(data[start + 8 : start + 12])) <= len(data):  # offset, length, rest
            if (batch := _DefaultRecordBatchPy(data[start:end])).next_offset > self.next_fetch_offset:
                valid = batch.validate_crc()
                batch._maybe_uncompress()
                batch._buffer, batch.validate_crc = _Lenient(batch._buffer), partial(bool, valid)
                yield batch
            start = end


class Fetcher(fetcher.Fetcher):  # type: ignore[misc]
    """Reads with our PartitionRecords, and reports an offset that is out of range, which aiokafka skips in silence."""

    on_out_of_range: Callable[[Any, int], None]
    gathering: tuple[int, int]  # the least bytes and the longest wait that the consumer was made with
    _last_records = 0.0

    async def _proc_fetch_request(self, assignment: Any, node_id: int, request: Any) -> Any:
        arrived = await super()._proc_fetch_request(assignment, node_id, request)
        self._pace(arrived)
        answer, self._client.fetched = self._client.fetched, None
        asked = {(topic, number): offset for topic, partitions in request.topics for number, offset, _ in partitions}
        for topic, partitions in answer.topics if answer and assignment.active else ():
            for number, error, *_, data in partitions:
                place = aiokafka.TopicPartition(topic, number)
                records: Any = getattr(self._records.get(place), "_partition_records", None)
                if type(records) is fetcher.PartitionRecords:
                    _adopt(records, PartitionRecords).data = data
                    records._records_iterator = records._unpack_records()
                elif error == errors.OffsetOutOfRangeError.errno and assignment.state_value(place).awaiting_reset:
                    assignment.state_value(place).await_reset(fetcher.OffsetResetStrategy.EARLIEST)
                    self.on_out_of_range(place, asked[place])
        return arrived

    def _pace(self, arrived: bool) -> None:
        """Have the broker gather records only while they keep coming. Each empty answer costs a millisecond."""
        if arrived:
            self._last_records = self._loop.time()
        quiet = self._loop.time() - self._last_records > QUIET_SECONDS
        least, wait = self.gathering
        self._fetch_min_bytes, self._fetch_max_wait_ms = (1, QUIET_WAIT_MS) if quiet and least > 1 else (least, wait)


class Consumer(aiokafka.AIOKafkaConsumer):  # type: ignore[misc]
    """A consumer with our Client and Fetcher."""

    def __init__(self, on_out_of_range: Callable[[Any, int], None] = lambda *_: None, **options: Any) -> None:
        super().__init__(**options)
        self.client, self._on_out_of_range = _adopt(self._client, Client), on_out_of_range

    async def start(self) -> None:
        await super().start()
        _adopt(self._fetcher, Fetcher).on_out_of_range = self._on_out_of_range
        self._fetcher.gathering = self._fetch_min_bytes, self._fetch_max_wait_ms
        # aiokafka fetches nothing for 100 ms while any records wait to be taken, so a busy agent would delay all.
        self._fetcher._prefetch_backoff = 0

    def positions(self, places: Collection[Any]) -> dict[Any, int]:
        """The positions that are known. `position` would wait for the others, as long as their broker is away."""
        assignment = self._subscription.subscription.assignment
        states = {place: assignment.state_value(place) for place in places}
        return {place: state.position for place, state in states.items() if state and state.has_valid_position}


class Transactions(TransactionManager):  # type: ignore[misc]
    def increment_sequence_number(self, tp: Any, increment: int) -> None:
        """After 2**31 records Kafka expects 0, and aiokafka sends a negative number."""
        self._sequence_numbers[tp] = (self._sequence_numbers[tp] + increment) % 2**31


class Producer(aiokafka.AIOKafkaProducer):  # type: ignore[misc]
    """A producer with our Client and Transactions."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        _adopt(self.client, Client)
        if self._txn_manager is not None:
            _adopt(self._txn_manager, Transactions)

    def failure(self) -> BaseException | None:
        """What ended the producer. After that, its calls fail with whatever they trip over first."""
        sender: asyncio.Task[None] = self._sender.sender_task
        return sender.exception() if sender.done() and not sender.cancelled() else None


class FaustProducer(driver.Producer):
    """Sends for users' agents and tables. Faust has no public way to choose the class of its aiokafka producer."""

    def _new_producer(self, transactional_id: str | None = None) -> Any:
        producer = Producer(**{**self._settings_default(), **self._settings_auth()})
        producer.client.own_topics = self.app.cluster.names  # type: ignore[attr-defined]
        return producer


class FaustConsumerThread(driver.AIOKafkaConsumerThread):
    """Faust's consumer reads aborted records, and has no public way to be given another aiokafka consumer."""

    @property
    def member(self) -> Consumer:
        member: Consumer = self._ensure_consumer()
        return member

    @member.setter
    def member(self, member: Consumer) -> None:
        self._consumer = member


class FaustConsumer(driver.Consumer):
    """Gives `group.py` public hooks, with which it replaces Faust's count of what may be committed.

    That count sticks for ever at a transaction's marker after offset 0, and passes unfinished events at others.
    """

    thread: FaustConsumerThread

    def new_thread(self) -> FaustConsumerThread:
        raise NotImplementedError

    def on_message(self, message: ConsumerMessage) -> None:
        """A message is on its way to users' agents."""

    def message_of(self, record: Any) -> ConsumerMessage:
        return self._to_message(TP(record.topic, record.partition), record)

    def forget_acks(self) -> None:
        self._acked.clear()
        self._acked_index.clear()

    def _new_consumer_thread(self) -> FaustConsumerThread:
        self.thread = self.new_thread()
        return self.thread

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        self.on_message(message := super()._to_message(tp, record))
        return message

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        pass
