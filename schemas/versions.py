"""The versions of the models, and the requests that the learn stage takes beside examples."""

from typing import Literal

from msgspec import Struct

from .learning import Example, Weights


class Version(Struct, frozen=True, kw_only=True):
    """One version of the models."""

    version: str
    source: Literal["stream", "train"]
    base: str | None = None  # the version from `train` that it builds on; None for the starter model
    time: int  # milliseconds since 1970
    examples: int  # labelled templates that it learned from
    categories: tuple[str, ...]
    accuracy: float | None = None  # progressive: the share of people's labels so far that were predicted beforehand
    predicted: int = 0  # the labels in that share
    waiting: int = 0  # labels among `examples` that only pin their templates
    held: str | None = None  # why it does not serve, unless it is promoted


class ListedVersion(Struct, kw_only=True):
    """A version or the starter model: a line of `mailstencil models`."""

    version: str
    current: bool
    source: Literal["starter", "stream", "train"] = "starter"
    time: str | None = None  # ISO 8601
    examples: int = 0
    categories: tuple[str, ...]
    accuracy: float | None = None
    predicted: int = 0
    waiting: int = 0
    held: str | None = None


class ModelRegistry(Struct, kw_only=True):
    """The versions that are kept, the oldest first."""

    schema: int = 1
    current: str | None = None  # None for the starter model
    versions: list[Version] = []


class Adopt(Struct, kw_only=True, tag=True):
    """Use these weights from `train`, and learn on top of them."""

    weights: Weights


class RollBack(Struct, kw_only=True, tag=True):
    """Return to an earlier version of the models."""

    version: str | None  # None for the starter model


class Promote(Struct, kw_only=True, tag=True):
    """Let a held version serve."""

    version: str


class Unlearn(Struct, kw_only=True, tag=True):
    """Forget the examples of a sender domain, given by its key."""

    domain: str


LearnRequest = Example | Adopt | RollBack | Promote | Unlearn  # the value of a `mail.examples` record
