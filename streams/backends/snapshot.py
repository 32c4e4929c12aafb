"""All durable state at one moment, in the one form that folders, clusters and backup files exchange.

It is the stores of a state folder, key by key. So the templates stage is one partition, and no record holds an offset.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ...models.errors import CannotRun
from ...models.privacy.keys import Keys
from ...schemas.backup import Block
from ...schemas.stamp import Stamp

# The store of the ids of the mail that was counted. Each has its domain's key for a value, or nothing if it is unknown.
SEEN = "seen"
BLOCK_BYTES = 1 << 20

Progress = Callable[[str, int, int], None]  # takes what is being done, how much of it is done, and how much there is


class Snapshot(NamedTuple):
    stamp: Stamp
    blocks: Iterator[Block]  # to be read once


def in_blocks(stores: Iterable[tuple[str, Iterable[tuple[str, bytes]]]]) -> Iterator[Block]:
    """The records of each named store, a megabyte at a time."""
    for name, records in stores:
        block, size = Block(name, []), 0
        for key, value in records:
            block.records.append((key, value))
            size += len(key) + len(value)
            if size >= BLOCK_BYTES:
                yield block
                block, size = Block(name, []), 0
        if block.records:
            yield block


def reported(blocks: Iterable[Block], total: int, progress: Progress) -> Iterator[Block]:
    """The same blocks, which have `total` records, with word of how many have been taken."""
    done = 0
    for block in blocks:
        yield block
        progress("Writing the backup", done := done + len(block.records), total)


def check_secret(stamp: Stamp, secret: str | None) -> Keys:
    """The keys of a secret, once it is known to be that of the backup with this stamp."""
    if not secret or Keys(secret).fingerprint() != stamp.secret:
        problem = "the backup was made with another secret" if secret else "a backup does not hold its secret"
        raise CannotRun(
            f"{problem}: set MAILSTENCIL_SECRET to that of the state which was backed up. "
            "A state folder that made its own keeps it in the file `secret`"
        )
    return Keys(secret)
