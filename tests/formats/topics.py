"""Saves the topics of a prefix and loads them into another broker, with an independent client."""

from contextlib import closing

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.kafka.fixtures import PARTITIONS, PATIENCE
from tests.support import records


def group(kafka):
    return closing(Consumer(kafka.client | {"group.id": f"{kafka.prefix}.workers"}))


def declared(kafka):
    """By suffix, the topics that `mailstencil topics` asks for, all empty."""
    lines = [line for line in records("topics", *kafka.flags, "--partitions", PARTITIONS) if "topic" in line]
    return {
        line["topic"].removeprefix(f"{kafka.prefix}."): {
            "configs": line["configs"],
            "offsets": [0] * line["partitions"],
            "records": [],
        }
        for line in lines
    }


def save(kafka):
    """Those topics with the workers' offsets, and with a compacted topic's last record of each key."""
    saved = declared(kafka)
    with group(kafka) as workers:
        for suffix, topic in saved.items():
            places = [TopicPartition(kafka.topic(suffix), number) for number in range(len(topic["offsets"]))]
            topic["offsets"] = [max(0, place.offset) for place in workers.committed(places, PATIENCE)]
            if topic["configs"]["cleanup.policy"] == "compact":
                last = {(record.partition(), record.key()): record for record in kafka.read(suffix)}
                topic["records"] = [plain(record) for record in sorted(last.values(), key=lambda r: r.offset())]
    return saved


def plain(record):
    """As `Kafka.send` takes it."""
    return record.value(), {"key": record.key(), "partition": record.partition(), "headers": record.headers() or []}


def load(kafka, saved):
    """The state holds offsets, so a topic that is not compacted goes on from the offset that it had reached.

    What stood before is gone, as it is after the topic's retention.
    """
    admin = AdminClient(kafka.client)
    new = [NewTopic(kafka.topic(name), len(topic["offsets"]), config=topic["configs"]) for name, topic in saved.items()]
    for created in admin.create_topics(new).values():
        created.result()
    for suffix, topic in saved.items():
        kafka.wait_for(lambda suffix=suffix: kafka.partitions(suffix), f"topic {suffix}")
        taken = [TopicPartition(kafka.topic(suffix), *place) for place in enumerate(topic["offsets"]) if place[1]]
        if taken and topic["configs"]["cleanup.policy"] == "delete":
            kafka.send(suffix, [(b"", {"partition": place.partition}) for place in taken for _ in range(place.offset)])
            for deleted in admin.delete_records(taken).values():
                deleted.result()
        stored = [(value, own | {"headers": list(map(tuple, own["headers"]))}) for value, own in topic["records"]]
        kafka.send(suffix, stored)
        if taken:
            with group(kafka) as workers:
                workers.commit(offsets=taken, asynchronous=False)
