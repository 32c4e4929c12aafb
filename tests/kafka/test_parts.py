"""The laws of the worker's parts that need no broker."""

import asyncio
import logging
import time
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock, patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw, json, msgpack

from mailstencil.models.errors import BadInput, CannotRun
from mailstencil.schemas.bundle import Bundle, BundledMessage, Deployment
from mailstencil.schemas.kafka import KafkaSettings
from mailstencil.schemas.messages import Forget, Tick
from mailstencil.schemas.settings import Settings
from mailstencil.schemas.shape import Layout, Shape
from mailstencil.streams.agents import read as read_step
from mailstencil.streams.agents.read import Read
from mailstencil.streams.agents.templates import Watermarks
from mailstencil.streams.kafka.batches import Batch
from mailstencil.streams.kafka.bundles import Packer, pack_notices, partition_of, unpack
from mailstencil.streams.kafka.cluster import BATCH_BYTES, Cluster
from mailstencil.streams.kafka.logs import RateLimit
from mailstencil.streams.kafka.partition_tasks import PartitionTasks
from mailstencil.streams.kafka.provision import check_configs
from mailstencil.streams.kafka.store import Changelog, PartitionStore
from mailstencil.streams.kafka.topics import TOPICS
from tests.support import ROOT, MemoryStore, records, run


def cluster(partitions=3):
    made = Cluster(KafkaSettings())
    made.partitions["mail.shapes"] = made.partitions["mail.templates-changelog"] = partitions
    return made


def record(value=b"", offset=0):
    return SimpleNamespace(topic="t", partition=0, offset=offset, timestamp=77, key=b"k", value=value)


def shape(number, size, layout):
    layout = Layout(f"{layout:016x}", "", ("/p" * 2000 * layout,), (), b"\0", {}, True)
    return Shape(id=str(number), origin="", time=1, sender_domain="", layout=layout, leaves=["x" * size], marks=b"\0")


@given(
    st.lists(st.tuples(st.integers(0, 5), st.sampled_from([10, 300_000, 1_000_000]), st.integers(0, 3)), max_size=12)
)
def test_bundles_keep_every_shape_in_order_and_fit_kafka_s_default_limit(plan):
    packer, wanted, found = Packer(cluster()), {}, {}
    for number, (domain, size, layout) in enumerate(plan):
        packer.add_shape(shape(number, size, layout), f"{domain:016x}", record(offset=number))
        wanted.setdefault(domain % 3, []).append((number, shape(number, size, layout)))
    for send in packer.sends():
        opened = unpack(record(send.value))
        assert len(send.value) < BATCH_BYTES or len(opened) == 1
        found.setdefault(send.partition, []).extend((parcel.offset, message) for parcel, message in opened)
    assert found == wanted


def test_a_shape_that_no_record_holds_is_bad_input():
    with pytest.raises(BadInput, match=r"max\.message\.bytes"):
        Packer(cluster()).add_shape(shape(0, 9 << 20, 0), "0", record())


def test_without_the_right_to_see_a_topic_s_limit_kafka_s_default_is_assumed():
    locked, admin = cluster(), AsyncMock()
    admin.describe_configs.return_value = []
    locked.admin = lambda: nullcontext(admin)
    asyncio.run(check_configs(locked, TOPICS, 50))
    with pytest.raises(BadInput, match=r"max\.message\.bytes"):
        Packer(locked).add_shape(shape(0, 2 << 20, 0), "0", record())


def test_a_notice_goes_to_its_domain_or_to_all_and_takes_the_broker_s_time():
    assert [send.partition for send in pack_notices(cluster(), [Forget(domain="0005")])] == [2]
    sends = pack_notices(cluster(), [Tick()])
    assert [(send.partition, unpack(record(send.value))[0][1].time) for send in sends] == [(0, 77), (1, 77), (2, 77)]


def test_a_bundle_from_a_later_release_loses_nothing_silently():
    parcels = [BundledMessage(Raw(msgpack.encode(message))) for message in ({"type": "Unheard"}, Tick())]
    assert [message for _, message in unpack(record(msgpack.encode(Bundle(parcels, []))))] == [None, Tick(time=77)]
    with pytest.raises(CannotRun, match="upgrade"):
        unpack(record(msgpack.encode(Bundle([], [], format=2))))


def test_a_layout_that_cannot_be_read_costs_only_its_own_shapes():
    good = shape(0, 1, 0)
    parcels = [BundledMessage(Raw(msgpack.encode(good)), layout) for layout in (0, 1, 2)]
    opened = unpack(record(msgpack.encode(Bundle(parcels, [b"\x01", msgpack.encode(good.layout)]))))
    assert [message for _, message in opened] == [None, good, None]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=20), st.data())
def test_however_readers_restart_each_record_is_new_exactly_once(stamps, data):
    store, new, reached = MemoryStore(), [], 0
    while reached < len(stamps):
        start = data.draw(st.integers(0, reached))
        end = data.draw(st.integers(reached + 1, len(stamps)))
        marks = Watermarks(store)
        for offset in range(start, end):
            if not marks.is_replay(BundledMessage(Raw(), source="t/0", offset=offset, stamp=stamps[offset])):
                new.append(offset)
        store.apply(marks.changes())
        reached = end
    assert new == list(range(len(stamps)))


def test_what_the_first_release_stored_keeps_its_meaning():
    assert partition_of("9f2c41d07be3a655", 12) == 9
    marks = Watermarks(MemoryStore({"!watermark/mail.raw/3": b"\x92\x07\x64"}))
    assert [marks.is_replay(BundledMessage(Raw(), source="mail.raw/3", offset=n, stamp=100)) for n in (7, 8)] == [
        True,
        False,
    ]
    bundle = {"parcels": [[{"type": "Forget", "domain": "ab"}, None, None, None, 0, 0]], "layouts": [], "format": 1}
    assert unpack(record(msgpack.encode(bundle)))[0][1] == Forget(domain="ab", time=77)
    stored = b'{"id":"1f","stamp":{"format":1,"secret":"ab","k":25,"distance":2},"partitions":8}'
    assert json.decode(stored, type=Deployment).stamp.k == 25


KEYS = st.text("ab/", min_size=1, max_size=3)


@settings(max_examples=25)
@given(
    st.dictionaries(KEYS, st.none() | st.binary(max_size=2)), KEYS | st.just(""), KEYS | st.just(""), st.integers(0, 4)
)
def test_a_partition_s_store_answers_as_a_dictionary_does(tmp_path_factory, changes, prefix, after, limit):
    path, log = tmp_path_factory.mktemp("state") / "copy", Changelog("ours", "1f", end=5, tombstone_seconds=700)
    copy, plain = PartitionStore(path, log), MemoryStore({"a": b"old"})
    copy.apply([(b"a", b"old"), (b"!position", b"1")], 2)
    copy.apply([(key.encode(), value) for key, value in changes.items()], 5)
    copy.close()
    plain.apply(changes)
    copy = PartitionStore(path, log)
    assert copy.scan(prefix, after, limit) == plain.scan(prefix, after, limit)
    assert [copy.get(key) for key in changes] == [plain.get(key) for key in changes]
    copy.close()


@pytest.mark.parametrize(
    ("change", "later", "kept"),
    [
        ({}, 590, True),
        ({}, 610, False),  # deletions that it has not seen may be gone from the changelog
        ({"tombstone_seconds": 60}, 60, False),
        ({"end": 4}, 0, False),
        ({"deployment": "theirs"}, 0, False),
        ({"topic_id": "2e"}, 0, False),
    ],
)
def test_a_copy_is_kept_only_if_the_changelog_can_bring_it_up_to_date(tmp_path, change, later, kept):
    log = Changelog("ours", "1f", end=5, tombstone_seconds=700)
    copy = PartitionStore(tmp_path / "copy", log)
    copy.apply([(b"a", b"old")], 3)
    with patch("time.time", return_value=time.time() + later):
        copy.apply([], 5, caught_up=False)
        copy.close()
        copy = PartitionStore(tmp_path / "copy", log._replace(**change))
    assert (copy.offset, copy.get("a")) == ((5, b"old") if kept else (0, None))
    copy.close()


@pytest.mark.parametrize("error", [CannotRun("refused"), asyncio.CancelledError()])
def test_a_failed_batch_ends_the_process_and_is_not_finished(error):
    """Faust would take either for a reason to restart the agent, and go on with the next batch."""
    app, batches = AsyncMock(should_stop=False), Mock(generation=0)
    tasks = PartitionTasks(app, Read, batches, None)
    tasks._tasks[0] = AsyncMock(take=AsyncMock(side_effect=error))
    asyncio.run(tasks.process(Batch({0: [record()]}, {}, 0)))
    app.abort.assert_awaited_once_with(error)
    batches.finish.assert_not_called()


def test_the_log_drops_floods_and_the_messages_of_exceptions():
    def line(name, exc_info=None):
        return logging.LogRecord(name, logging.ERROR, name, 1, "it failed", (), exc_info)

    limit = RateLimit()
    assert sum(limit.filter(line("mailstencil")) for _ in range(1000)) == 20
    failure = line("asyncio", (KeyError, KeyError("Dear Ann"), None))
    assert limit.filter(failure) and logging.Formatter().format(failure) == "it failed (KeyError)"
    wordless = line("faust", (KeyError, KeyError("Dear Ann"), None))
    wordless.msg = ""
    assert limit.filter(wordless) and logging.Formatter().format(wordless) == " (KeyError)"


@pytest.mark.parametrize("flags", [[], ["--prefix", "a", "--input-topic", "in"], ["--tables-prefix", "mail.tables"]])
def test_the_rights_that_topics_prints_cover_its_topics(flags):
    needs = records("topics", *flags)
    names = [need["topic"] for need in needs if "topic" in need]
    acls = [need for need in needs if need.get("acl") == "topic"]
    for name in names + ["in"] * ("in" in flags):
        assert any(name.startswith(a["name"]) if a["pattern"] == "prefixed" else name == a["name"] for a in acls)
    assert len(acls) == {0: 3, 4: 2, 2: 1}[len(flags)]
    assert run("topics", "--script", *flags).stdout.count("kafka-topics.sh --create") == len(names)


def test_the_manual_names_every_topic():
    page = (ROOT / "docs/kafka.md").read_text(encoding="utf-8")
    assert [need for need in records("topics") if "topic" in need and f"`{need['topic']}`" not in page] == []


@pytest.mark.parametrize(("slow", "left"), [({40}, 0), ({10, 20, 30}, 39)])
def test_slow_mail_ends_a_batch_only_after_it_is_taken(monkeypatch, tmp_path, slow, left):
    read_so_far = []

    def read(mail):
        read_so_far.append(number := int(mail.origin.rpartition("/")[2]))
        return shape(number, 1, 0)

    monkeypatch.setattr(read_step, "monotonic", lambda: 6.0 * sum(number in slow for number in read_so_far))
    logic = SimpleNamespace(read=read, settings=Settings(), keys=SimpleNamespace(domain=lambda _: "0"))
    step = read_step.Read(SimpleNamespace(logic=logic, cluster=cluster(), folder=tmp_path))
    records = [SimpleNamespace(**vars(record(b"x", offset)), headers=(), timestamp_type=1) for offset in range(60)]
    output = step.process(records)
    taken = [parcel.offset for send in output.records for parcel, _ in unpack(record(send.value))]
    assert (output.left, taken) == (left, list(range(60 - left)))
    assert read_so_far == taken
