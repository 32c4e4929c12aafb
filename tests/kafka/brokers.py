"""A cluster of three Apache Kafka nodes on loopback, each a broker and a controller, to kill, freeze and restart."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from mailstencil.streams.kafka.broker import LocalBroker, free_port, new_cluster_id
from tests.kafka.fixtures import QUIET, wait_for

REPLICATED = {
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,  # so that each node is some transaction's coordinator
    "default.replication.factor": 3,
    "log.cleaner.backoff.ms": 500,
    "leader.imbalance.check.interval.seconds": 5,  # a node that comes back takes its partitions again
}
HURRIED = {"broker.session.timeout.ms": 4000, "broker.heartbeat.interval.ms": 500}  # Kafka's own failover takes 9 s
# librdkafka too would wait a minute for a frozen broker.
CLIENT = {"socket.timeout.ms": 6000, "topic.metadata.refresh.interval.ms": 1000}


class ThreeBrokers:
    def __init__(self, folder, properties=HURRIED):
        cluster = new_cluster_id()
        nodes = {node: (free_port(), free_port()) for node in (1, 2, 3)}
        voters = ",".join(f"{node}@127.0.0.1:{controller}" for node, (_, controller) in nodes.items())
        self.nodes = {}
        for node, (port, controller) in nodes.items():
            own = {"node.id": node, "controller.quorum.voters": voters}
            own["listeners"] = f"CLIENT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}"
            self.nodes[node] = LocalBroker(folder / f"broker-{node}", port, REPLICATED | properties | own, cluster)

    def address(self, without=None):
        return ",".join(f"127.0.0.1:{broker.port}" for node, broker in self.nodes.items() if node != without)

    def start(self):
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(LocalBroker.start, self.nodes.values()))

    def stop(self):
        for broker in self.nodes.values():
            if broker.process is not None:
                broker.process.kill()
                broker.process.wait()

    def metadata(self, without=None):
        """What a new client is told, or None if it is told nothing."""
        with suppress(KafkaException):
            return AdminClient({"bootstrap.servers": self.address(without), "logger": QUIET}).list_topics(timeout=5)

    def leader(self, topic):
        return wait_for(self.metadata).topics[topic].partitions[0].leader

    def kill(self, node):
        self.nodes[node].process.kill()
        self.nodes[node].process.wait()

    def freeze(self, node):
        self.nodes[node].process.send_signal(signal.SIGSTOP)

    def thaw(self, node):
        self.nodes[node].process.send_signal(signal.SIGCONT)

    def failed_over(self, node):
        """Wait until Kafka has given up on a node."""
        wait_for(lambda: (found := self.metadata(node)) and node not in found.brokers, "the failover", pause=0.3)

    def in_sync(self):
        """Wait until every replica has caught up."""

        def whole():
            topics = found.topics.values() if (found := self.metadata()) and len(found.brokers) == 3 else None
            return topics and all(len(p.isrs) == len(p.replicas) for one in topics for p in one.partitions.values())

        wait_for(whole, "all replicas to be in sync", pause=0.5)
