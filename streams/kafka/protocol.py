"""Version 10 of Kafka's Metadata request, the first to give topic ids. aiokafka stops at version 5.

A topic that is deleted and made anew keeps its name and starts again at offset 0. Only its id tells it from the old.
"""

from typing import Any

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

_TEXT, _NODES = CompactString("utf-8"), CompactArray(Int32)
_ID = (("id_high", Int64), ("id_low", Int64))  # a UUID
_TAGS = ("tags", TaggedFields)
_PARTITION = (("error", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32))
_PARTITIONS = CompactArray(*_PARTITION, ("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), _TAGS)
_TOPIC = (("error", Int16), ("name", _TEXT), *_ID, ("internal", Boolean), ("partitions", _PARTITIONS))


class TopicIdsResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("brokers", CompactArray(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(*_TOPIC, ("operations", Int32), _TAGS)),
        ("operations", Int32),
        _TAGS,
    )

    def found(self) -> dict[str, tuple[str, int]]:
        """The id and number of partitions of each topic that exists."""
        return {
            name: (f"{high % 2**64:016x}{low % 2**64:016x}", len(partitions))
            for error, name, high, low, _, partitions, *_ in self.topics
            if not error
        }


class TopicIdsStruct(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, TopicIdsResponse
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("create_topics", Boolean),
        ("cluster_operations", Boolean),
        ("topic_operations", Boolean),
        _TAGS,
    )


class TopicIdsRequest(Request[TopicIdsStruct]):  # type: ignore[misc]
    """Sending it to a broker older than Kafka 2.8 raises NotImplementedError."""

    API_KEY = 3

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def build(self, struct: Any) -> Any:
        return struct([(0, 0, name, {}) for name in self.names], False, False, False, {})
