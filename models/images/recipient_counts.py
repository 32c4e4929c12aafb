"""Counts the recipients of each picture of a sender domain, until enough have received it (image paper, 3.3).

A domain's pictures are in three tiers, each with its own cap: *singletons* have one recipient, *counting* pictures
have more, and *passed* pictures have enough to be read.

Invariants:
- A picture passes only on an exact set of distinct recipients. A cap can delay that, but never hasten it.
- A per-person URL stays a singleton, and all singletons share one record. So any number of such URLs displaces no
  picture that two people received.
- A full tier of singletons is trimmed evenly among templates, so a busy one cannot push out a slow one's new banner.
- Every key starts with the domain's, except one in the sweep queue, which `sweep` and `forget_domain` remove.
"""

from collections import Counter

from ...schemas.images import Carrier, Picture, PictureIndex, Singleton, Singletons
from ...schemas.mail import DAY as DAY
from ..state import State

SINGLETONS = 256  # about 12 KB, written once a batch while a domain sends per-person URLs
SINGLETONS_LEFT = 160  # by a cut, whose cost is thus spread over a hundred new pictures
NEWEST = 64  # singletons that no cut takes: two mails' worth
COUNTING = 512
PASSED = 2048  # a large shop's month of banners and product photos
CARRIERS = 32  # templates that are scored again for one picture
SWEEPS = "pictures/"
SWEEP_DAYS = 7
SWEPT_AT_ONCE = 500  # indexes; the rest waits for the next tick


def index_key(domain: str) -> str:
    return f"d/{domain}/pictures/gallery"


def picture_key(domain: str, name: str) -> str:
    return f"d/{domain}/pictures/{name}"


def _singletons_key(domain: str) -> str:
    return f"d/{domain}/pictures/strangers"


class PictureCounter:
    """Maintains the picture indexes of all the domains in one partition."""

    def __init__(self, state: State) -> None:
        self._state = state

    def open(self, domain: str, day: int) -> PictureIndex:
        """Create a domain's index, and schedule its first sweep."""
        index = PictureIndex()
        self._queue(domain, index, day + SWEEP_DAYS)
        return index

    def count(
        self, domain: str, index: PictureIndex, name: str, seen: Singleton, day: int, need: int
    ) -> Picture | None:
        """Count a recipient of a picture that has not passed. Return its record, or None if it is a singleton."""
        state = self._state
        if name in index.counting:
            picture = state.load(picture_key(domain, name), Picture)
            self.touch(domain, index, index.counting, name, day)
        else:
            first = self._first_recipient(domain, name, seen, day) if need > 1 else seen
            if first is None:
                return None
            picture = Picture(recipients=[first.recipient])
            if len(index.counting) >= COUNTING:
                self._make_room(domain, index)
            self.touch(domain, index, index.counting, name, day)
        if seen.recipient not in picture.recipients:
            picture.recipients.append(seen.recipient)
        if len(picture.recipients) >= need:
            if len(index.passed) >= PASSED:
                self._drop(domain, index, min(index.passed, key=index.passed.__getitem__))
            picture.recipients = []
            del index.counting[name]
            self.touch(domain, index, index.passed, name, day)
        state.put(picture_key(domain, name), picture)
        return picture

    def recipients(self, domain: str, index: PictureIndex, name: str) -> list[str]:
        """Those who are counted so far for a picture that has not passed."""
        if name in index.counting:
            return self._state.load(picture_key(domain, name), Picture).recipients
        first = self._state.load(_singletons_key(domain), Singletons).seen.get(name)
        return [first.recipient] if first else []

    def touch(self, domain: str, index: PictureIndex, tier: dict[str, int], name: str, day: int) -> None:
        """Record that a picture of this tier was seen on `day`."""
        if tier.get(name, -1) < day:
            tier[name] = day
            self._state.put(index_key(domain), index)

    def _first_recipient(self, domain: str, name: str, seen: Singleton, day: int) -> Singleton | None:
        """Return the other person who received this picture. If there is none, keep it as a singleton."""
        key = _singletons_key(domain)
        singletons = self._state.load(key, Singletons)
        first = singletons.seen.get(name)
        if first is None:
            singletons.seen[name], singletons.day = seen, day
            if len(singletons.seen) > SINGLETONS:
                singletons.seen = _cut(singletons.seen)
        elif first.recipient == seen.recipient:
            return None
        else:
            del singletons.seen[name]
        self._state.put(key, singletons)
        return first

    def _make_room(self, domain: str, index: PictureIndex) -> None:
        """Drop an eighth of the counting tier: those with the fewest recipients, and then the longest unseen."""

        def rank(name: str) -> tuple[int, int]:
            picture = self._state.load(picture_key(domain, name), Picture)
            return len(picture.recipients), index.counting[name]

        for name in sorted(index.counting, key=rank)[: COUNTING // 8]:
            self._drop(domain, index, name)

    def _drop(self, domain: str, index: PictureIndex, name: str) -> None:
        if index.passed.pop(name, None) is None:
            del index.counting[name]
        self._state.delete(picture_key(domain, name))
        self._state.put(index_key(domain), index)

    def sweep(self, day: int, expire_days: int) -> None:
        """In each index that is due for a sweep, drop the pictures that no mail has carried for `expire_days`."""
        state, oldest = self._state, day - expire_days
        for key in state.scan(SWEEPS, limit=SWEPT_AT_ONCE):
            _, due, domain = key.split("/")
            if int(due) > day:
                break
            state.delete(key)
            index = state.get(index_key(domain), PictureIndex)
            if index is None or index.queued != key:
                continue  # it went with its domain's last template
            for name, last in (index.counting | index.passed).items():
                if last <= oldest:
                    self._drop(domain, index, name)
            singletons = state.get(_singletons_key(domain), Singletons)
            if singletons and singletons.day <= oldest:
                state.delete(_singletons_key(domain))
                singletons = None
            if singletons or index.counting or index.passed:
                self._queue(domain, index, day + SWEEP_DAYS)
            else:
                state.delete(index_key(domain))

    def _queue(self, domain: str, index: PictureIndex, day: int) -> None:
        index.queued = f"{SWEEPS}{max(day, 0):07}/{domain}"
        self._state.put(index.queued, True)
        self._state.put(index_key(domain), index)

    def forget_domain(self, domain: str) -> None:
        """Take a domain out of the sweep queue. The registry has already removed the domain's own keys."""
        for key in self._state.scan(SWEEPS):
            if key.endswith(f"/{domain}"):
                self._state.delete(key)

    def forget_recipient(self, recipient: str, only: str | None) -> list[str]:
        """Remove a recipient from the counts. Return the domains whose state is gone, as when nobody else had mail."""
        state, gone = self._state, []
        for key in state.scan(SWEEPS):
            domain = key.rpartition("/")[2]
            index = state.get(index_key(domain), PictureIndex)
            if index is None:
                state.delete(key)
                gone.append(domain)
            elif only in (None, domain):
                self._forget_in(domain, index, recipient)
        return gone

    def _forget_in(self, domain: str, index: PictureIndex, recipient: str) -> None:
        state = self._state
        singletons = state.load(_singletons_key(domain), Singletons)
        others = {name: seen for name, seen in singletons.seen.items() if seen.recipient != recipient}
        if len(others) < len(singletons.seen):
            singletons.seen = others
            state.put(_singletons_key(domain), singletons)
        for name in list(index.counting):
            picture = state.get(picture_key(domain, name), Picture)
            if picture and recipient in picture.recipients:
                picture.recipients.remove(recipient)
                state.put(picture_key(domain, name), picture)
                if not picture.recipients:
                    self._drop(domain, index, name)


def note_carrier(picture: Picture, template: str, mails: int) -> None:
    """Record that the latest of a template's `mails` carried the picture."""
    if template not in picture.carriers and len(picture.carriers) < CARRIERS:
        picture.carriers[template] = Carrier(before=mails - 1)
    if carrier := picture.carriers.get(template):
        carrier.mails += 1


def _cut(seen: dict[str, Singleton]) -> dict[str, Singleton]:
    """Trim the singletons. Keep the newest overall, then each template's newest, its second newest, and so on."""
    turns: Counter[str] = Counter()
    ranks = {}
    for age, (name, singleton) in enumerate(reversed(seen.items())):
        turns[singleton.template] += 1
        ranks[name] = 0 if age < NEWEST else turns[singleton.template]
    kept = set(sorted(ranks, key=ranks.__getitem__)[:SINGLETONS_LEFT])
    return {name: singleton for name, singleton in seen.items() if name in kept}
