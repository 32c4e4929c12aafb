"""Each repair in `compat.py`, beside the fault that it mends. When a library mends one itself, its test says so."""

import ast
import asyncio
import struct
import subprocess
import sys
from contextlib import AsyncExitStack
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import aiokafka
import pytest
from aiokafka import errors
from aiokafka.consumer import fetcher
from aiokafka.producer.transaction_manager import TransactionManager
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from faust.transport.consumer import Consumer as StockConsumer

from mailstencil.streams.kafka import compat, hedging
from mailstencil.streams.kafka.cluster import Cluster, stop_client
from mailstencil.streams.kafka.group import Progress
from mailstencil.streams.kafka.receiving import PieceReader
from tests.support import ROOT

LIBRARIES = ("aiokafka", "faust", "mode")


def private_names(source):
    """The private attributes and imports that a module uses but does not define, or defines over a library's."""
    nodes = list(ast.walk(ast.parse(source)))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    own |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.name for node in nodes if isinstance(node, ast.alias)}
    return {name for name in used - own - {"_exit", "_replace", "_asdict"} if name[0] == "_" and name[-1] != "_"}


def test_no_other_file_touches_a_private_name():
    files = [ROOT / "streams/app.py", *(ROOT / "streams/agents").glob("*.py"), *(ROOT / "streams/kafka").glob("*.py")]
    assert {file.name for file in files if private_names(file.read_bytes())} == {"compat.py"}


def test_no_other_class_overrides_a_private_name():
    from mailstencil.streams.app import app  # loads them all

    ours = [
        kind
        for name, module in list(sys.modules.items())
        if name.startswith("mailstencil.streams") and module is not compat
        for kind in vars(module).values()
        if isinstance(kind, type) and kind.__module__ == name
    ]
    assert type(app) in ours
    for kind in ours:
        methods = {name for name, value in vars(kind).items() if callable(value) and name[0] == "_" and name[-1] != "_"}
        for base in (base for base in kind.__mro__ if base.__module__.startswith(LIBRARIES)):
            assert not methods & vars(base).keys(), kind


def test_importing_the_app_patches_nothing():
    source = f"""import sys, aiokafka.admin, faust.stores.rocksdb, faust.transport.drivers.aiokafka, faust.worker
def functions():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith({LIBRARIES})]
    owners = modules + [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    kinds = (type, type(sys), type(functions))
    return {{(id(one), name): value for one in owners for name, value in vars(one).items() if isinstance(value, kinds)}}
before = functions()
import mailstencil.streams.app
after = functions()
assert len(before) > 1000
print([key for key, value in before.items() if after.get(key) is not value])"""
    assert subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout == "[]\n"


def fetched(kind, data):
    place = aiokafka.TopicPartition("t", 0)
    records = kind(place, MemoryRecords(data), [], 0, None, None, False, fetcher.READ_COMMITTED)
    records.data = data
    return list(records)


def batch(offset, headers=()):
    builder = DefaultRecordBatchBuilder(2, 0, 1, 5, 0, 0, 1000)
    builder.append(0, 0, b"key", b"value", list(headers))
    return struct.pack(">q", offset) + bytes(builder.build())[8:]


def test_a_transaction_marker_that_compaction_has_emptied_is_passed():
    control_and_transactional = 0x30
    marker = struct.pack(">qiibIhiqqqhii", 0, 49, 0, 2, 0, control_and_transactional, 0, 0, 0, 5, 0, -1, 0)
    with pytest.raises(errors.KafkaError):
        fetched(fetcher.PartitionRecords, marker + batch(1))
    assert [one.value for one in fetched(compat.PartitionRecords, marker + batch(1))] == [b"value"]


def test_a_header_whose_name_is_not_utf_8_is_read():
    data = batch(0) + batch(1, [("cafe", b"")]).replace(b"cafe", b"caf\xe9") + batch(2) + batch(3)[:20]
    with pytest.raises(UnicodeDecodeError):
        fetched(fetcher.PartitionRecords, data)
    assert [one.headers for one in fetched(compat.PartitionRecords, data)] == [(), (("caf\ufffd", b""),), ()]


def test_sequence_numbers_wrap_to_zero():
    async def after_the_last(kind):
        manager = kind(None, 1)
        manager.increment_sequence_number("p", 2**31 - 2)
        manager.increment_sequence_number("p", 3)
        return manager.sequence_number("p")

    assert asyncio.run(after_the_last(TransactionManager)) < 0
    assert asyncio.run(after_the_last(compat.Transactions)) == 1


def test_faust_s_count_of_offsets_sticks_at_a_marker_and_ours_does_not():
    stock = SimpleNamespace(_acked={"p": [3]}, _gap={"p": None}, _committed_offset={"p": 1})  # 1 and 2: an abort
    assert StockConsumer._new_offset(stock, "p") is None

    progress, messages = Progress(), [SimpleNamespace(offset=at, acked=False, tracked=False) for at in (0, 3, 4, 7)]
    for message in messages:
        progress.add(message)
    messages[0].acked = messages[2].acked = messages[1].tracked = True
    assert progress.committable() == 3, "an agent is still at work on that one"
    progress.drop_unstarted()
    messages[1].acked = messages[3].acked = True  # as Faust does to what it skips in a rebalance
    assert progress.committable() == 7


async def silent_server(stack):
    """The port of a broker that is frozen: it accepts connections, and never reads."""
    kept = []
    server = await asyncio.start_server(lambda *streams: kept.append(streams), "127.0.0.1", 0)
    stack.callback(server.close)
    return server.sockets[0].getsockname()[1]


def test_a_frozen_broker_is_passed_over_and_left_once_the_cluster_drops_it(kafka, monkeypatch):
    monkeypatch.setattr(hedging, "HEDGE_SECONDS", 0.05)

    async def check():
        async with AsyncExitStack() as stack:
            port = await silent_server(stack)
            servers = [f"127.0.0.1:{port}"] * 5 + [kafka.address]
            client = compat.Client(bootstrap_servers=servers, request_timeout_ms=10**7)
            stack.push_async_callback(client.close)
            await client.bootstrap()
            listed = await client.ask(MetadataRequest([]))
            assert isinstance(next(iter(client._conns.values()))._reader, PieceReader)
            listed.brokers.append((99, "127.0.0.1", port, None))
            client.cluster.update_metadata(listed)
            waiting = asyncio.create_task(client.send(99, MetadataRequest([])))
            await asyncio.sleep(0.1)
            assert client.get_random_node() == 1 and not waiting.done()
            assert await client.force_metadata_update()
            with pytest.raises(errors.NodeNotReadyError):
                await waiting

    asyncio.run(check())


def test_a_connection_closes_though_the_broker_takes_nothing():
    async def check():
        async with AsyncExitStack() as stack:
            connection = compat.Connection("127.0.0.1", await silent_server(stack))
            connection._do_version_lookup = AsyncMock()
            _, writer = await connection.connect()
            writer.write(bytes(30 << 20))
            await connection.close()
            assert not connection.connected()

    asyncio.run(check())


def test_a_lost_connection_is_an_error_that_a_producer_survives(monkeypatch):
    monkeypatch.setattr(aiokafka.AIOKafkaClient, "send", AsyncMock(side_effect=errors.KafkaConnectionError))

    async def check():
        await compat.Client().send(1, MetadataRequest([]))

    with pytest.raises(errors.NodeNotReadyError):
        asyncio.run(check())


def test_the_admin_client_tries_again():
    async def check():
        admin = compat.Admin()
        admin.client.force_metadata_update = AsyncMock()
        admin.client.send = AsyncMock(side_effect=[errors.NodeNotReadyError(), Mock(to_object=lambda: {"topics": []})])
        return await admin.list_topics()

    assert asyncio.run(check()) == []


def test_a_consumer_creates_no_topic_and_reports_records_that_are_gone(kafka):
    admin, name, gaps = AdminClient(kafka.client), kafka.topic("old"), []
    admin.create_topics([NewTopic(name, 1)])[name].result()
    kafka.send("old", [b"a", b"b", b"c"])
    next(iter(admin.delete_records([TopicPartition(name, 0, 2)]).values())).result()

    async def check():
        async with Cluster(kafka.settings).consumer(on_out_of_range=lambda *gap: gaps.append(gap)) as consumer:
            consumer.assign([place := aiokafka.TopicPartition(name, 0), aiokafka.TopicPartition(kafka.topic("no"), 0)])
            consumer.seek(place, 1)
            return (await consumer.getone(place)).value, consumer.positions(consumer.assignment())

    assert asyncio.run(check()) == (b"c", {(name, 0): 3})
    assert gaps == [((name, 0), 1)] and not kafka.partitions("no")


def test_a_quiet_consumer_waits_longer_but_for_less():
    clock = SimpleNamespace(time=lambda: now)
    paced = SimpleNamespace(_loop=clock, gathering=(4096, 40), _last_records=0.0)
    for now, arrived, wanted in ((1, True, (4096, 40)), (1.04, False, (4096, 40)), (1.08, False, (1, 250))):
        compat.Fetcher._pace(paced, arrived)
        assert (paced._fetch_min_bytes, paced._fetch_max_wait_ms) == wanted, now


def test_a_producer_tells_what_ended_it(kafka):
    kafka.send("old", [b"a"])

    async def check():
        first, second = (Cluster(kafka.settings).producer(kafka.topic("one-id")) for _ in "12")
        for producer in (first, second):
            await producer.start()
        assert first.failure() is None
        with pytest.raises(errors.KafkaError):
            await first.begin_transaction()
            await first.send_and_wait(kafka.topic("old"), b"late")
        failure = first.failure()
        for producer in (first, second):
            await stop_client(producer)
        return failure

    assert isinstance(asyncio.run(check()), errors.ProducerFenced)
