"""How requests, models and rules are stored in records, for both the agents and the commands."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, msgpack

from ...models.rules.decoding import from_json
from ...models.rules.program import Fault, Program
from ...schemas.images import PicturesForgotten, PictureWanted, Request
from ...schemas.learning import Example
from ...schemas.versions import LearnRequest, Unlearn
from .records import Send
from .topics import EXAMPLES, IMAGES, RECORD_BYTES

MODEL_BYTES = RECORD_BYTES - 100_000  # the rest is for what goes with it
# The two keys of mail.models: the weights in use, as MessagePack (empty for the starter model), and the
# ModelRegistry, as JSON.
CURRENT, VERSIONS = b"current", b"versions"


def send_lesson(lesson: LearnRequest) -> Send:
    """The record that takes a request to the learn agent."""
    return Send(EXAMPLES, msgpack.encode(lesson), partition=0)


def send_request(request: Request) -> Send:
    """The record that takes a request to the pictures agent."""
    return Send(IMAGES, msgpack.encode(request), partition=0)


def from_record(key: bytes | None, value: bytes) -> Program:
    """The rule in a record of `mail.rules`. Raises Fault."""
    program = from_json(value)
    if key != program.rule.name.encode():
        raise Fault(("name",), "the record's key must be the rule's name")
    return program


# The record that each type in `Outcome.outbox` becomes. A type without a route stops the worker.
ROUTES: dict[type[Struct], Callable[[Any], Send]] = {
    Example: send_lesson,
    Unlearn: send_lesson,
    PictureWanted: send_request,
    PicturesForgotten: send_request,
}
