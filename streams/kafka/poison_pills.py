"""Remembers which record was in hand when a worker died, so that one which crashes or hangs it cannot do so for ever.

An exception is caught and makes a dead letter, and so does slow work (`watchdog.py`). This is for what cannot be
caught: a crash or an endless loop in compiled code, or the kernel's killing us for memory.
"""

import mmap
from collections.abc import Callable
from pathlib import Path

from ...models.errors import Abandoned
from ...models.guard import Argument, Result
from ..watchdog import watchdog

SLOT = 320  # bytes; an origin is shorter, as a topic's name has 249 characters at most
DEATHS = 2  # once may be chance
REMEMBERED = 100


class PoisonPills:
    """A `Guard` that adds to the watchdog a note, in the state folder, of the record in hand."""

    def __init__(self, folder: Path) -> None:
        in_hand, history = folder / "in-hand", folder / "deaths"
        deaths = history.read_text().split() if history.exists() else []
        if in_hand.exists() and (last := in_hand.read_bytes().partition(b"\0")[0].decode(errors="replace")):
            deaths = [*deaths, last][-REMEMBERED:]
            history.write_text("\n".join(deaths))
        self._fatal = {origin for origin in deaths if deaths.count(origin) >= DEATHS}
        in_hand.write_bytes(bytes(SLOT))
        # Mapped memory outlives the process, and costs no system call for each mail.
        with in_hand.open("r+b") as file:
            self._slot = mmap.mmap(file.fileno(), SLOT)

    def __call__(self, origin: str, work: Callable[[Argument], Result], argument: Argument, /) -> Result:
        if origin in self._fatal:
            raise Abandoned("the worker died twice while working on it")
        name = origin.encode()[: SLOT - 1] + b"\0"
        self._slot[: len(name)] = name
        try:
            return watchdog(origin, work, argument)
        finally:
            self._slot[0] = 0
