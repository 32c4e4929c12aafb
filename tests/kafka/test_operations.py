"""What an operator meets: stopping, backlogs, wrong settings, bad input and dead letters."""

import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from mailstencil.models.state import State
from mailstencil.models.templates.counters import partition_counts
from mailstencil.streams.demo import generate
from mailstencil.streams.kafka.broker import free_port
from mailstencil.streams.kafka.bundles import unpack
from tests.kafka.fixtures import patched
from tests.support import COMMAND, SECRET, MemoryStore, make_mail, records, run

MAIL = make_mail("<p>Your parcel is on its way</p>")
PATIENT = ["--session-seconds", 120]  # for a worker that is frozen while its backlog is sent


def counted(kafka):
    """The mails that the state has absorbed."""
    stores = {}
    for record in kafka.read("templates-changelog"):
        stores.setdefault(record.partition(), MemoryStore()).apply({record.key().decode(): record.value()})
    return sum(partition_counts(State(store)).mails for store in stores.values())


def refusal(kafka, *flags, **options):
    worker = kafka.worker(*flags, wait=False, **options)
    assert worker.exited() == 2
    assert "Traceback" not in worker.log
    return worker.log.splitlines()[-1]


def administer(kafka, verb, *args):
    admin = AdminClient(kafka.client)
    for future in getattr(admin, verb)(list(args)).values():
        future.result()


@pytest.mark.long
def test_sigterm_drains_so_that_nothing_comes_twice_and_a_rewind_counts_nothing_twice(kafka):
    worker = kafka.worker(*PATIENT)
    mails = [mail.raw for mail in generate(3000)]
    worker.freeze()
    kafka.send("raw", mails)
    worker.thaw()
    kafka.wait_for(lambda: worker.metric("mailstencil_records_total", step="read"), pause=0.01)
    worker.stop()
    assert len(kafka.events()) < len(mails), "it was stopped in the middle of the backlog"
    worker = kafka.worker(state=worker.state)
    kafka.settle()
    assert len(kafka.events()) == counted(kafka) == len(mails)

    worker.stop()
    kafka.rewind("raw")
    kafka.worker(state=worker.state)
    assert len({event["id"] for event in kafka.events(2 * len(mails))}) == counted(kafka) == len(mails)


def test_mail_that_a_slow_batch_leaves_comes_later_and_once(kafka):
    kafka.send("raw", [(MAIL if n % 10 else b"", {"partition": n % 3}) for n in range(20)])
    worker = kafka.worker(command=patched("hurried_reader"))
    kafka.wait_for(lambda: worker.metric("mailstencil_records_total", step="read") >= 2, pause=0.01)
    worker.stop()  # what it left must not be committed
    kafka.worker(command=patched("hurried_reader"), state=worker.state)
    kafka.settle()
    origins = [event["origin"] for event in kafka.events()]
    assert len(origins) == len(set(origins)) == counted(kafka) == 18
    assert len(kafka.read("dead-letters")) == 2
    bundles = [unpack(SimpleNamespace(value=one.value(), timestamp=0)) for one in kafka.read("shapes")]
    assert max(map(len, bundles)) == 1, "the batches were cut short"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_backlog_stays_on_the_broker(kafka):
    worker = kafka.worker(*PATIENT)

    def peak_after(count):
        worker.freeze()
        kafka.send("raw", [MAIL + b" " * 500_000] * count)
        worker.thaw()
        kafka.settle()
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())[1]) // 1024

    small, large = peak_after(100), peak_after(1000)
    assert worker.metric("mailstencil_mails_total") == 1100
    assert large - small < 150, "megabytes, for a backlog that is 450 larger"


def test_a_worker_that_disagrees_with_the_stored_state_says_how(kafka):
    first = kafka.worker("--k", 3)
    assert "give each worker its own --state" in refusal(kafka, "--k", 3, state=first.state)
    assert "cannot serve metrics" in refusal(kafka, "--k", 3, "--web-port", first.port)
    first.stop()
    assert "made with --k 3, not 25" in refusal(kafka)
    assert "made with --distance 2, not 1" in refusal(kafka, "--k", 3, "--distance", 1)
    assert "another secret" in refusal(kafka, "--k", 3, env={"MAILSTENCIL_SECRET": "another"})
    assert "set MAILSTENCIL_SECRET" in refusal(kafka, "--k", 3, env={"MAILSTENCIL_SECRET": ""})
    assert "shapes has 4 partitions, but needs 6" in refusal(kafka, "--k", 3, "--partitions", 6)
    inner = [line["topic"] for line in records("topics", *kafka.flags) if line.get("partitions", 1) > 1]
    administer(kafka, "create_partitions", *(NewPartitions(name, 6) for name in inner))
    kafka.wait_for(lambda: all(kafka.partitions(name.partition(".")[2]) == 6 for name in inner))
    assert "the state was made with 4" in refusal(kafka, "--k", 3, "--partitions", 6)


def test_missing_and_wrongly_made_topics_are_named(kafka):
    assert f"these topics are missing: {kafka.prefix}.raw, " in refusal(kafka, "--no-create-topics")
    assert "there is no topic nowhere" in refusal(kafka, "--input-topic", "nowhere")
    administer(kafka, "create_topics", NewTopic(kafka.topic("templates-changelog"), 4))
    assert "templates-changelog has cleanup.policy=delete, but needs compact" in refusal(kafka)


@pytest.mark.parametrize("name", ["produce", "consume", "dead-letters"])
def test_an_unreachable_broker_is_named(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MAILSTENCIL_SECRET", SECRET)
    (tmp_path / "a.eml").write_bytes(MAIL)
    address = f"127.0.0.1:{free_port()}"
    more = [tmp_path / "a.eml"] * (name == "produce")
    assert f"cannot reach Kafka at {address}: nothing answers" in run(name, "--broker", address, *more, status=2).stderr


def test_bad_mail_makes_dead_letters_that_can_be_listed_saved_and_replayed(kafka, tmp_path):
    largest = MAIL + random.Random(0).randbytes(18_700_000).hex("\n", 38).encode().ljust(49_000_000)
    kafka.worker().stop()  # leaves topics with room for it
    worker = kafka.worker("--max-mail-mb", 1)
    wrapping = {"key": b"k", "headers": [("ref", b"big"), ("theirs", None), ("theirs", b"\xff")]}
    bad = [b"", None, b"\x89PNG\r\n\x1a\n" + bytes(100), (largest, wrapping), (MAIL, {"key": bytes(2 << 20)})]
    kafka.send("raw", [*bad, MAIL], partition=1)
    assert [event["origin"] for event in kafka.events(1)] == [f"{kafka.prefix}.raw/1/5"]
    kafka.settle()
    letters = records("dead-letters", *kafka.flags, "--save", tmp_path / "saved")
    assert [letter["origin"] for letter in letters] == [f"{kafka.prefix}.raw/1/{offset}" for offset in range(5)]
    for letter, cause in zip(letters, ["empty", "empty", "not", "large", "key and headers"], strict=True):
        assert cause in letter["cause"] and f"{letter['origin']}: " in worker.log
    assert (tmp_path / f"saved/{kafka.prefix}.raw-1-3.eml").read_bytes() == largest
    assert worker.metric("mailstencil_dead_letters_total") == 5

    worker.stop()
    kafka.worker()
    assert "Replayed 1" in run("dead-letters", *kafka.flags, "--replay", letters[3]["origin"]).stderr
    [again] = [record for record in kafka.read("raw") if len(record) == len(largest)][1:]
    assert (again.key(), again.headers(), again.value() == largest) == (b"k", wrapping["headers"], True)
    kafka.settle()
    assert [message.key() for message in kafka.read("classified") if b'"big"' in message.value()] == [b"k"]
    assert "Replayed 0" in run("dead-letters", *kafka.flags, "--replay", letters[3]["origin"]).stderr
    assert len(records("dead-letters", *kafka.flags)) == 4
    assert "no such dead letter" in run("dead-letters", *kafka.flags, "raw/9/9", status=1).stderr


def test_a_mail_that_kills_the_worker_twice_becomes_a_dead_letter(kafka):
    command = patched("crashing_reader")
    worker = kafka.worker("--session-seconds", 2, command=command)
    worker.watched = False
    kafka.send("raw", [MAIL, make_mail("<p>crash me</p>"), MAIL], partition=0)
    assert worker.exited() == 139
    assert kafka.worker("--session-seconds", 2, command=command, state=worker.state, wait=False).exited() == 139
    kafka.worker(command=command, state=worker.state)
    assert {event["origin"][-1] for event in kafka.events(2)} == {"0", "2"}
    assert "died twice" in records("dead-letters", *kafka.flags)[0]["cause"]


def test_another_program_s_topic_with_its_own_times_and_odd_records(kafka):
    """Its producer sets the timestamps, compresses, aborts a transaction, and names a header in Latin-1."""
    name = kafka.topic("inbound")
    config = {"message.timestamp.type": "CreateTime", "retention.ms": "-1"}
    administer(kafka, "create_topics", NewTopic(name, 1, config=config))
    producer = type(kafka.producer)(kafka.client | {"transactional.id": name, "compression.type": "zstd"})
    producer.init_transactions()
    for end, refs in ((producer.abort_transaction, "a"), (producer.commit_transaction, "bcd")):
        producer.begin_transaction()
        for ref in refs:
            odd = [(b"caf\xe9", b"")] * (ref == "c")
            producer.produce(name, MAIL, headers=[("ref", ref), ("recipient", ref), *odd], timestamp=1000)
        producer.flush()
        end()
    worker = kafka.worker("--input-topic", name, "--k", 1)
    assert [event["ref"] for event in kafka.events(3)] == ["b", "c", "d"]
    kafka.settle("inbound", "shapes")
    [entry] = map(json.loads, kafka.compacted("templates").values())
    assert int(entry["first_seen"][:4]) >= time.gmtime().tm_year - 1, "a producer cannot make a template old"

    worker.stop()
    administer(kafka, "delete_topics", name)
    kafka.wait_for(lambda: not kafka.partitions("inbound"))
    kafka.send("inbound", [MAIL], partition=0)
    kafka.worker("--input-topic", name, "--k", 1, state=worker.state)
    kafka.events(4)
    assert counted(kafka) == 4, "a topic made anew starts at offset 0, but is no replay"


def test_a_state_folder_from_other_topics_is_not_believed_and_a_damaged_one_is_named(kafka):
    worker = kafka.worker()
    kafka.send("raw", [MAIL], partition=0)
    kafka.events(1)
    worker.stop()
    kafka.flags[3] = kafka.prefix = f"{kafka.prefix}-2"
    other = kafka.worker()
    kafka.send("raw", [MAIL] * 3, partition=0)
    kafka.events(3)
    other.stop()
    worker = kafka.worker(state=worker.state)
    kafka.send("raw", [MAIL], partition=0)
    assert len(kafka.events(4)) == counted(kafka) == 4
    worker.stop()
    (worker.state / "tables/templates-0.db/CURRENT").write_text("damaged")
    assert "It may be deleted, as Kafka holds the same" in refusal(kafka, state=worker.state)


def test_the_broker_command_starts_stops_and_says_what_is_wrong(broker, tmp_path):
    bare = {"PATH": str(tmp_path)}
    missing = run("broker", "--data", tmp_path / "data", status=2, env=bare).stderr
    assert "Java 17" in missing and "compose/" in missing
    if broker is None:
        pytest.skip("needs real Kafka")
    assert "cannot listen on port" in run("broker", "--port", broker.port, "--data", tmp_path, status=2).stderr
    assert "another broker" in run("broker", "--port", free_port(), "--data", broker.data, status=2).stderr
    port = free_port()
    line = [*COMMAND, "broker", "--port", str(port), "--data", tmp_path / "données de Kafka"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert f"ready at 127.0.0.1:{port}" in process.stderr.readline()
            assert "no topic" in run("dead-letters", "--broker", f"127.0.0.1:{port}", status=2).stderr
        finally:
            process.terminate()
    assert process.returncode == 0
    assert "nothing answers" in run("dead-letters", "--broker", f"127.0.0.1:{port}", status=2).stderr
