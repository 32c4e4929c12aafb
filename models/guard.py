"""The hook through which the stages do their work on one mail, so that their caller can limit it."""

from collections.abc import Callable
from typing import Protocol, TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")


class Guard(Protocol):
    def __call__(self, origin: str, work: Callable[[Argument], Result], argument: Argument, /) -> Result:
        """Return `work(argument)` for the mail at `origin`, or give up on it and raise Abandoned."""


def unguarded(origin: str, work: Callable[[Argument], Result], argument: Argument, /) -> Result:
    """The guard that sets no limit."""
    return work(argument)
