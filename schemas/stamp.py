"""The record that says how a body of state was made."""

from msgspec import Struct

STATE_FORMAT = 1


class Extensible(Struct, kw_only=True, omit_defaults=True):
    """Fields go by name and have defaults, so a later release can add more."""


class Stamp(Struct, frozen=True, kw_only=True):
    """What must stay the same for stored state to keep its meaning."""

    format: int = STATE_FORMAT
    secret: str  # a fingerprint, not the secret
    k: int
    distance: int
