"""A cluster of three brokers, of which one fails."""

from contextlib import closing

import pytest

from mailstencil.schemas.kafka import KafkaSettings
from mailstencil.streams.kafka import client
from mailstencil.streams.kafka.broker import free_port
from mailstencil.streams.kafka.provision import create
from mailstencil.streams.kafka.topics import LABELS, RAW
from tests.kafka import faults
from tests.kafka.brokers import CLIENT, ThreeBrokers
from tests.kafka.fixtures import Kafka, why_no_kafka


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    if reason := why_no_kafka():
        pytest.skip(f"needs real Kafka. {reason}")
    three = ThreeBrokers(tmp_path_factory.mktemp("three"))
    try:
        three.start()
        yield three
    finally:
        three.stop()


@pytest.mark.timeout(1200)
@pytest.mark.long
def test_no_failure_of_a_broker_loses_mail_or_stops_a_worker(brokers, tmp_path):
    with closing(Kafka(brokers.address(), tmp_path, client=CLIENT)) as kafka:
        try:
            trial = faults.Trial(kafka, brokers, seed=1)
            for fault in (faults.kill_leader, faults.freeze_leader):  # the long suite adds a rolling restart
                trial.round(fault, 600)
        finally:
            print(*(worker.log for worker in kafka.workers), trial.outages, sep="\n")
        assert len(kafka.workers) == 2, "neither was started again"


def test_the_one_address_that_was_given_need_not_stay_up(brokers):
    async def job(cluster):
        cluster.servers = [f"127.0.0.1:{free_port()}"]
        await cluster.survey()
        return cluster.brokers

    assert client.run(KafkaSettings(broker=f"127.0.0.1:{brokers.nodes[1].port}"), job) == {1, 2, 3}


@pytest.mark.parametrize("fault", ["freeze", "kill"])
def test_commands_try_another_broker_and_new_topics_still_get_three_replicas(brokers, fault):
    settings = KafkaSettings(broker=brokers.address(), prefix=fault)
    client.run(settings, lambda cluster: create(cluster, [LABELS], 1, 50))
    node = brokers.leader(f"{fault}.labels")
    getattr(brokers, fault)(node)
    try:
        for _ in range(2):  # the first come before Kafka has failed over
            assert client.read_all(settings, LABELS) == []
        brokers.failed_over(node)
        client.run(settings, lambda cluster: create(cluster, [RAW], 2, 50))
        partitions = brokers.metadata(node).topics[f"{fault}.raw"].partitions.values()
        assert [len(partition.replicas) for partition in partitions] == [3, 3]
    finally:
        if fault == "freeze":
            brokers.thaw(node)
            brokers.in_sync()
