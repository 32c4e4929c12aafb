"""Keeps a worker out of a group whose running members have other settings.

Each member states its `Config.shared()` in the metadata with which it joins, where Kafka shows it to others for as long
as it is a member. So the settings can be changed by stopping all workers first.
"""

import asyncio
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from aiokafka import errors
from aiokafka.coordinator.protocol import ConsumerProtocolMemberMetadata
from faust.assignor import PartitionAssignor

from ...models.errors import CannotRun
from .cluster import Cluster

KEY = "mailstencil"  # in Faust's JSON, where members that do not know it pass it over


class Assignor(PartitionAssignor):
    """Faust's assignor, which also states this worker's settings."""

    statement: Mapping[str, Any] = {}

    def metadata(self, topics: set[str]) -> Any:
        metadata = super().metadata(topics)
        metadata.user_data = json.dumps(json.loads(metadata.user_data) | {KEY: self.statement}).encode()
        return metadata


async def check_group(cluster: Cluster, statement: Mapping[str, Any], patience: float, *, joined: bool) -> None:
    """Raises CannotRun if a member still disagrees after `patience` seconds, the time for a dead one to be dropped.

    Two that start together see each other only once they have `joined`. Then the one that started later gives way.
    """
    deadline = monotonic() + patience
    while True:
        members = await _members(cluster)
        earlier = [(topics, theirs) for topics, theirs in members if theirs.get("started", 0) < statement["started"]]
        found = [one for member in (earlier if joined else members) for one in _differences(statement, *member)]
        if not found:
            return
        if monotonic() >= deadline:
            raise CannotRun(
                f"workers of --prefix {cluster.kafka.prefix} are running {', and '.join(dict.fromkeys(found))}. They "
                "would share their partitions with this one: match them, or stop them all first. "
                "Run a backfill under a --prefix of its own"
            )
        await asyncio.sleep(1)


def _differences(ours: Mapping[str, Any], topics: Collection[str], theirs: Mapping[str, Any]) -> list[str]:
    if not theirs:  # release 0.1.0 states nothing, but its topics show
        return [] if ours["--input-topic"] in topics else [f"without --input-topic {ours['--input-topic']}"]
    return [
        f"with {flag} {value}" if isinstance(value, str) else f"with {flag}" if value else f"without {flag}"
        for flag, value in theirs.items()
        if flag.startswith("--") and ours.get(flag, value) != value
    ]


async def _members(cluster: Cluster) -> list[tuple[Collection[str], Mapping[str, Any]]]:
    """The topics and statement of each member. Kafka shows none during a rebalance, but a check follows each."""
    members = []
    with suppress(errors.KafkaError, TimeoutError):  # what matters of these comes up again in joining
        async with asyncio.timeout(10), cluster.admin() as admin:
            [response] = await admin.describe_consumer_groups([cluster.group])
            for member in response.to_object()["groups"][0]["members"]:
                with suppress(ValueError):  # not a Faust worker
                    metadata = ConsumerProtocolMemberMetadata.decode(member["member_metadata"])
                    members.append((metadata.subscription, json.loads(metadata.user_data or b"").get(KEY, {})))
    return members
