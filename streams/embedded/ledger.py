"""Which mail a state folder has counted, and which of its events nobody has been given yet.

Invariant: a mail's id is committed as seen and unsent together, and is taken off the unsent only after its event was
given out. So a run that dies between the two loses no event to `--new-only`.
"""

from msgspec import msgpack

from ...models.mail.deliveries import old_ids
from ...models.privacy.keys import Keys
from ...schemas.mail import Mail, Rejected
from ...schemas.shape import Shape
from .database import Database
from .reading import ReadBatch
from .state_folder import META, RENAMED

_UNSENT = "unsent"
_OLD_IDS = "old ids"  # b"1" if release 0.1.0 counted mail here, with its status headers in its id


class Ledger:
    """With `frozen`, it remembers mail for this run only."""

    def __init__(self, database: Database, keys: Keys, *, frozen: bool) -> None:
        self._database, self._keys, self._frozen = database, keys, frozen
        self._meta = database.store(META)
        self._unsent = msgpack.decode(self._meta.get(_UNSENT) or b"\x90", type=set[str])
        self._given: set[str] = set()  # by a frozen run
        self._marked = self._meta.get(_OLD_IDS)
        self._has_old_ids = self._marked == b"1" if self._marked else bool(database.rows("SELECT 1 FROM seen LIMIT 1"))

    def keep_old_ids(self, batch: ReadBatch) -> None:
        """Give a mail that release 0.1.0 has counted here the id that it had then, whatever its status is by now."""
        if not self._has_old_ids:
            return
        renamed = self._database.store(RENAMED)
        for index, shape in enumerate(batch.shapes):
            if isinstance(shape, Rejected):
                continue
            if kept := renamed.get(shape.id):
                shape.id = kept.decode()
            elif isinstance(mail := batch.source(index), Mail) and (ids := old_ids(self._keys, mail, shape)):
                seen = self._database.seen([*ids, shape.id])
                if old := next((one for one in (*ids, shape.id) if one in seen), None):
                    renamed.apply({} if self._frozen else {shape.id: old.encode()})
                    shape.id = old

    def mark_repeats(self, shapes: list[Shape]) -> set[str]:
        """Mark those that were seen before as teaching nothing. Returns the ids of the others."""
        seen, new = self._database.seen([shape.id for shape in shapes]), set()
        for shape in shapes:
            if shape.id in seen or shape.id in new:
                shape.teaches = False
            else:
                new.add(shape.id)
        return new

    def add(self, ids: set[str], *, unsent: bool) -> None:
        """Note new mail, without committing."""
        if unsent:
            self._unsent |= ids - self._given
        if not self._frozen:
            self._database.add_seen(sorted(ids))
            self._save()

    def take_unsent(self, mail: str) -> bool:
        """Whether this mail's event is about to be given out for the first time."""
        if mail not in self._unsent:
            return False
        self._unsent.remove(mail)
        return True

    def sent(self, ids: list[str]) -> None:
        """These events, which `take_unsent` named, have been given out."""
        if self._frozen:
            self._given.update(ids)
        elif ids:
            self._save()
            self._database.commit()

    def _save(self) -> None:
        self._meta.apply({_UNSENT: msgpack.encode(self._unsent) if self._unsent else None})
        if not self._marked:
            self._marked = b"%d" % self._has_old_ids
            self._meta.apply({_OLD_IDS: self._marked})
