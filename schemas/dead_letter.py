"""The description of a refused record, as `mailstencil dead-letters` prints it."""

from msgspec import Struct


class DeadLetter(Struct, kw_only=True):
    """A record that was refused. On Kafka these are `mailstencil-*` headers beside its own key, headers and value."""

    schema: int = 1
    origin: str  # topic/partition/offset
    cause: str
    bug: bool = False  # our code raised; the record may be fine
    time: str  # when it was refused, ISO 8601
    size: int  # bytes
    ref: str | None = None
    replayed: bool = False
