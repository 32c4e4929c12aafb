"""Remembers which record was in hand when a worker died, so that one which crashes or hangs it cannot do so for ever.

An exception is caught and makes a dead letter. This is for what cannot be caught: a fault in compiled code, the
kernel's killing us for memory, or a supervisor's for silence.
"""

import mmap
from pathlib import Path

SLOT = 320  # bytes; an origin is shorter, as a topic's name has 249 characters at most
DEATHS = 2  # once may be chance
REMEMBERED = 100


class PoisonPills:
    def __init__(self, folder: Path) -> None:
        in_hand, history = folder / "in-hand", folder / "deaths"
        deaths = history.read_text().split() if history.exists() else []
        if in_hand.exists() and (last := in_hand.read_bytes().partition(b"\0")[0].decode(errors="replace")):
            deaths = [*deaths, last][-REMEMBERED:]
            history.write_text("\n".join(deaths))
        self.guilty = {origin for origin in deaths if deaths.count(origin) >= DEATHS}
        in_hand.write_bytes(bytes(SLOT))
        # Mapped memory outlives the process, and costs no system call for each mail.
        with in_hand.open("r+b") as file:
            self._slot = mmap.mmap(file.fileno(), SLOT)

    def hold(self, origin: str) -> None:
        """Name the record in hand, or "" for none."""
        name = f"{origin}\0".encode()
        self._slot[: len(name)] = name
