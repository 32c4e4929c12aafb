"""What `restore` leaves in the templates' changelog beside the stage's own records. Workers never change it.

Watermarks know a replay only in the topic that it came from. So the ids of the mail that was counted before the move
are kept too, many to a record, under the first digits that they share.
"""

from collections.abc import Iterable, Iterator
from itertools import count, groupby

from ...models.state import Store

FOLDER = "!folder/"  # then a table's name and a key: what only a state folder uses, kept for the way back
SEEN_DIGITS, SEEN_IDS = "!seen", "!seen/"
ID_BYTES = 16
IDS_A_RECORD = 256  # at most, on average


def pack_ids(ids: Iterable[str], most: int) -> Iterator[tuple[str, bytes]]:
    """The records for one partition's ids, which must be sorted, and about `most` in number."""
    digits = next(digits for digits in count(1) if most <= IDS_A_RECORD * 16**digits)
    yield SEEN_DIGITS, b"%d" % digits
    for start, alike in groupby(ids, lambda one: one[:digits]):
        yield SEEN_IDS + start, bytes.fromhex("".join(alike))


def unpack_ids(value: bytes) -> list[str]:
    return [value[at : at + ID_BYTES].hex() for at in range(0, len(value), ID_BYTES)]


class CountedBefore:
    """The ids of the mail that the state had counted when it was restored. Without a restore, asking reads nothing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._digits = int(store.get(SEEN_DIGITS) or 0)

    def __contains__(self, mail: str) -> bool:
        # Ids are keyed hashes, too long to be found by chance across two neighbours.
        return self._digits > 0 and bytes.fromhex(mail) in (self._store.get(SEEN_IDS + mail[: self._digits]) or b"")
