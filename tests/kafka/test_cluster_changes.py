"""What a worker does when the cluster, its topics or its group are not as they should be."""

import asyncio
import subprocess
from contextlib import closing, nullcontext
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from aiokafka import errors
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from mailstencil.models.errors import CannotRun
from mailstencil.schemas.kafka import KafkaSettings, WorkerSettings
from mailstencil.schemas.stamp import Stamp
from mailstencil.streams.kafka import client, provision
from mailstencil.streams.kafka.broker import LocalBroker, free_port
from mailstencil.streams.kafka.cluster import Cluster
from mailstencil.streams.kafka.topics import RAW, SHAPES
from tests.kafka.fixtures import PARTITIONS, Kafka, patched, why_no_kafka
from tests.kafka.test_operations import MAIL, administer, refusal
from tests.support import call, lines, make_mail, program


def refs(kafka, at_least):
    return sorted(event["ref"] for event in kafka.events(at_least))


def send(kafka, *names, partition=0):
    for name in names:  # one by one, so that each is a record of the shapes
        kafka.send("raw", [MAIL], headers={"ref": name}, partition=partition)


def test_added_partitions_are_read_and_deleted_records_and_topics_are_named(kafka):
    worker = kafka.worker()
    send(kafka, "a")
    administer(kafka, "create_partitions", NewPartitions(kafka.topic("raw"), PARTITIONS + 1))
    kafka.wait_for(lambda: kafka.partitions("raw") > PARTITIONS)
    send(kafka, "b", partition=PARTITIONS)
    assert refs(kafka, 2) == ["a", "b"]
    kafka.settle()

    worker.watched = False
    administer(kafka, "delete_topics", kafka.topic("shapes"))
    assert worker.exited() == 2
    assert f"topic {kafka.prefix}.shapes was deleted while this worker ran" in worker.log
    assert not kafka.partitions("shapes"), "no client of the worker made it anew"

    # The new topic reaches the old one's position before any worker looks at it.
    client.run(kafka.settings, lambda cluster: provision.create(cluster, [SHAPES], PARTITIONS, 50))
    kafka.send("shapes", [(b"x", {"partition": number}) for number in range(PARTITIONS)] * 3)
    send(kafka, "lost", "lost too", "c")
    admin = AdminClient(kafka.client)
    next(iter(admin.delete_records([TopicPartition(kafka.topic("raw"), 0, 3)]).values())).result()
    worker = kafka.worker(state=worker.state)
    assert refs(kafka, 3) == ["a", "b", "c"]
    assert len(kafka.read("dead-letters", 3 * PARTITIONS)) == 3 * PARTITIONS, "each of its records was taken"
    assert f"Topic {kafka.prefix}.shapes was deleted and made anew" in worker.log
    kafka.wait_for(lambda: worker.metric("mailstencil_skipped_records_total", step="read") == 2)
    assert f"Kafka deleted {kafka.prefix}.raw/0 from offset 1 to 2 before it was read" in worker.log


def test_a_topic_made_anew_under_a_running_worker_is_noticed(kafka):
    async def check(cluster):
        await provision.provision(cluster, WorkerSettings(partitions=1), 50, Stamp(secret="", k=1, distance=1))
        async with cluster.admin() as admin:
            await admin.delete_topics([kafka.topic("raw")])
            await provision.create(cluster, [RAW], 1, 50)
            await cluster.check_topics(admin.client.ask)

    with pytest.raises(CannotRun, match="raw was deleted and made anew"):
        client.run(kafka.settings, check)


def test_a_worker_waits_for_its_broker_and_is_not_ready_while_it_is_away(tmp_path, monkeypatch):
    if reason := why_no_kafka():
        pytest.skip(f"needs real Kafka. {reason}")
    broker = LocalBroker(tmp_path / "broker", free_port(), {"transaction.state.log.replication.factor": 3})
    with closing(Kafka(f"127.0.0.1:{broker.port}", tmp_path)) as kafka:
        try:
            worker = kafka.worker(wait=False, command=patched("impatient"))
            kafka.wait_for(lambda: "nothing answers there" in worker.log)
            assert worker.get("/healthz") and not worker.get("/readyz")
            broker.start()
            assert worker.exited() == 2
            assert "fewer brokers are up than its transaction.state.log.replication.factor" in worker.log
            broker.stop()

            broker = LocalBroker(tmp_path / "broker", broker.port)
            worker = kafka.worker(wait=False)
            broker.start()
            worker.ready()
            broker.stop()
            kafka.wait_for(lambda: not worker.get("/readyz"), seconds=90)
            assert worker.metric("mailstencil_ready") == 0
        finally:
            broker.stop()


@pytest.mark.parametrize("fault", ["refused_in_the_drain", "unanswered_in_the_drain"])
def test_a_write_that_fails_during_the_drain_is_no_clean_stop(kafka, fault):
    worker = kafka.worker(command=patched(fault))
    worker.watched = False
    send(kafka, "a")
    assert worker.exited() == 2
    assert ("MessageSizeTooLarge" if "refused" in fault else "did not take the last writes") in worker.log
    assert kafka.lag("raw") == 1


def test_what_was_forgotten_leaves_a_folder_though_the_changelog_has_dropped_the_deletion(kafka):
    def held():
        return any(b"Zanzibar" in file.read_bytes() for file in worker.state.glob("tables/templates-*/*"))

    worker = kafka.worker("--k", 1)
    kafka.send("raw", [make_mail("<p>Greetings from Zanzibar</p>")])
    kafka.events(1)
    worker.stop()
    assert held()
    # As after `forget` on another worker, and the cleaning of its tombstones: the changelog goes on without the keys.
    kafka.configure("templates-changelog", {"delete.retention.ms": 1})
    admin, name = AdminClient(kafka.client), kafka.topic("templates-changelog")
    kafka.configure("templates-changelog", {"cleanup.policy": "compact,delete"})
    for done in admin.delete_records([TopicPartition(name, number, -1) for number in range(PARTITIONS)]).values():
        done.result()
    kafka.configure("templates-changelog", {"cleanup.policy": "compact"})
    administer(kafka, "delete_topics", kafka.topic("shapes"))
    kafka.wait_for(lambda: not kafka.partitions("shapes"))
    worker = kafka.worker("--k", 1, state=worker.state)
    assert not held()


def test_a_worker_with_other_settings_stays_out_of_a_running_group(kafka):
    administer(kafka, "create_topics", NewTopic(kafka.topic("archive"), 1))
    live = kafka.worker()
    backfill = ["--frozen", "--input-topic", kafka.topic("archive"), "--session-seconds", 1]
    message = refusal(kafka, *backfill)
    assert f"with --input-topic {kafka.prefix}.raw, and without --frozen" in message and "backfill" in message
    assert live.metric("mailstencil_pauses_total", step="templates") <= 1, "the live worker was not disturbed"
    assert "without --frozen" in refusal(kafka, "--frozen", command=patched("joins_without_asking"))
    live.stop()
    kafka.worker(*backfill[:3])


def test_a_cluster_that_caps_records_is_told_from_other_refusals():
    cluster, admin = Cluster(KafkaSettings()), AsyncMock()
    cluster.brokers, cluster.admin = {1, 2, 3}, lambda: nullcontext(admin)

    def refused(error, message):
        admin.create_topics.return_value = SimpleNamespace(topic_errors=[("mail.raw", error.errno, message)])
        with pytest.raises(CannotRun) as raised:
            asyncio.run(provision.create(cluster, [RAW], 1, 50))
        return str(raised.value)

    assert "--max-mail-mb to one below its limit: 7" in refused(errors.PolicyViolationError, "at most 8388608")
    assert "--replicas N" in refused(errors.InvalidReplicationFactorError, "only 2 brokers")
    assert [made.args[0][0].replication_factor for made in admin.create_topics.call_args_list] == [3, 3]


def test_the_script_asks_for_replicas_and_passes_topics_that_exist():
    def creations(*flags):
        return [line for line in call("topics", "--script", *flags).stdout.splitlines() if "--create" in line]

    for flags, wanted in (([], "3 --config"), (["--replicas", 1], "1 --config")):
        assert all("--if-not-exists" in line and f"--replication-factor {wanted}" in line for line in creations(*flags))
    assert all("min.insync.replicas=2" in line for line in creations())


def test_the_rights_of_a_certificate_go_to_its_subject(tmp_path):
    subject = r"/C=DE/O=Acme, Inc./OU=Mail/CN=worker/emailAddress=a@b.example"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj"
    subprocess.run([program("openssl"), *request.split(), subject], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "both").write_text((tmp_path / "key").read_text() + (tmp_path / "cert").read_text())

    def principals(*flags):
        return {need["principal"] for need in lines("topics", *flags) if "acl" in need}

    # As Java's X500Principal.getName() gives it, which is what a broker uses.
    name = r"User:1.2.840.113549.1.9.1=#160b6140622e6578616d706c65,CN=worker,OU=Mail,O=Acme\, Inc.,C=DE"
    assert principals("--tls-cert", tmp_path / "both") == {name}
    assert principals("--tls-cert", tmp_path / "both", "--sasl-username", "app") == {"User:app"}
    assert principals("--principal", "User:mapped") == {"User:mapped"}
    with pytest.raises(CannotRun, match="holds no certificate"):
        principals("--tls-cert", tmp_path / "key")
