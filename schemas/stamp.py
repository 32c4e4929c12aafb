"""The stamp that records which format and settings made the state, and the base class of stored records."""

from msgspec import Struct

STATE_FORMAT = 1


class Extensible(Struct, kw_only=True, omit_defaults=True):
    """A stored record. Its fields are encoded by name and have defaults, so a later release can add more."""


class Stamp(Struct, frozen=True, kw_only=True):
    """The settings that must stay the same for stored state to keep its meaning."""

    format: int = STATE_FORMAT
    secret: str  # a fingerprint, not the secret
    k: int
    distance: int
