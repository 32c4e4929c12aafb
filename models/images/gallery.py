"""The pictures of one sender domain: who received each, and what those past the gate say (image paper, 3.3).

Invariants:
- A picture passes only on an exact set of distinct recipients. Whatever a cap drops can delay that, never hasten it.
- Pictures stand in three tiers, each with its own cap: strangers (one recipient), counting, and passed. A per-person
  URL never leaves the first, which is one record, so any number of them displaces no picture that two people received.
- A full tier of strangers is cut fairly among templates, so a busy template's URLs spare a slow one's new banner.
- Every key is under the domain's, but for one in the queue of sweeps, which `sweep` and `forget_domain` remove.
"""

from collections import Counter

from ...schemas.images import Carrier, Gallery, Picture, Stranger, Strangers
from ...schemas.mail import DAY as DAY
from ..state import State

STRANGERS = 256  # about 12 KB, written once a batch while a domain sends per-person URLs
STRANGERS_LEFT = 160  # by a cut, whose cost is thus spread over a hundred new pictures
NEWEST = 64  # strangers that no cut takes: two mails' worth
COUNTING = 512
PASSED = 2048  # a large shop's month of banners and product photos
CARRIERS = 32  # templates that are scored again for one picture
SWEEPS = "pictures/"
SWEEP_DAYS = 7
SWEPT_AT_ONCE = 500  # galleries; the rest waits for the next tick


def gallery_key(domain: str) -> str:
    return f"d/{domain}/pictures/gallery"


def picture_key(domain: str, name: str) -> str:
    return f"d/{domain}/pictures/{name}"


def _strangers_key(domain: str) -> str:
    return f"d/{domain}/pictures/strangers"


class Galleries:
    """The galleries of one partition."""

    def __init__(self, state: State) -> None:
        self._state = state

    def open(self, domain: str, day: int) -> Gallery:
        gallery = Gallery()
        self._queue(domain, gallery, day + SWEEP_DAYS)
        return gallery

    def count(self, domain: str, gallery: Gallery, name: str, seen: Stranger, day: int, need: int) -> Picture | None:
        """Count a recipient of a picture that has not passed. Returns its record, unless it is still a stranger."""
        state = self._state
        if name in gallery.counting:
            picture = state.load(picture_key(domain, name), Picture)
            self.touch(domain, gallery, gallery.counting, name, day)
        else:
            first = self._meet(domain, name, seen, day) if need > 1 else seen
            if first is None:
                return None
            picture = Picture(recipients=[first.recipient])
            if len(gallery.counting) >= COUNTING:
                self._make_room(domain, gallery)
            self.touch(domain, gallery, gallery.counting, name, day)
        if seen.recipient not in picture.recipients:
            picture.recipients.append(seen.recipient)
        if len(picture.recipients) >= need:
            if len(gallery.passed) >= PASSED:
                self._drop(domain, gallery, min(gallery.passed, key=gallery.passed.__getitem__))
            picture.recipients = []
            del gallery.counting[name]
            self.touch(domain, gallery, gallery.passed, name, day)
        state.put(picture_key(domain, name), picture)
        return picture

    def touch(self, domain: str, gallery: Gallery, tier: dict[str, int], name: str, day: int) -> None:
        if tier.get(name, -1) < day:
            tier[name] = day
            self._state.put(gallery_key(domain), gallery)

    def _meet(self, domain: str, name: str, seen: Stranger, day: int) -> Stranger | None:
        """The other person who received this picture, if there is one."""
        key = _strangers_key(domain)
        strangers = self._state.load(key, Strangers)
        first = strangers.seen.get(name)
        if first is None:
            strangers.seen[name], strangers.day = seen, day
            if len(strangers.seen) > STRANGERS:
                strangers.seen = _cut(strangers.seen)
        elif first.recipient == seen.recipient:
            return None
        else:
            del strangers.seen[name]
        self._state.put(key, strangers)
        return first

    def _make_room(self, domain: str, gallery: Gallery) -> None:
        """Drop the eighth that is furthest from the gate: the fewest recipients, then the stalest."""

        def rank(name: str) -> tuple[int, int]:
            picture = self._state.load(picture_key(domain, name), Picture)
            return len(picture.recipients), gallery.counting[name]

        for name in sorted(gallery.counting, key=rank)[: COUNTING // 8]:
            self._drop(domain, gallery, name)

    def _drop(self, domain: str, gallery: Gallery, name: str) -> None:
        if gallery.passed.pop(name, None) is None:
            del gallery.counting[name]
        self._state.delete(picture_key(domain, name))
        self._state.put(gallery_key(domain), gallery)

    def sweep(self, day: int, expire_days: int) -> None:
        """In the galleries whose turn has come, drop what no mail has carried for `expire_days`."""
        state, oldest = self._state, day - expire_days
        for key in state.scan(SWEEPS, limit=SWEPT_AT_ONCE):
            _, due, domain = key.split("/")
            if int(due) > day:
                break
            state.delete(key)
            gallery = state.get(gallery_key(domain), Gallery)
            if gallery is None or gallery.queued != key:
                continue  # it went with its domain's last template
            for name, last in (gallery.counting | gallery.passed).items():
                if last <= oldest:
                    self._drop(domain, gallery, name)
            strangers = state.get(_strangers_key(domain), Strangers)
            if strangers and strangers.day <= oldest:
                state.delete(_strangers_key(domain))
                strangers = None
            if strangers or gallery.counting or gallery.passed:
                self._queue(domain, gallery, day + SWEEP_DAYS)
            else:
                state.delete(gallery_key(domain))

    def _queue(self, domain: str, gallery: Gallery, day: int) -> None:
        gallery.queued = f"{SWEEPS}{max(day, 0):07}/{domain}"
        self._state.put(gallery.queued, True)
        self._state.put(gallery_key(domain), gallery)

    def forget_domain(self, domain: str) -> None:
        """The registry has removed the domain's own keys."""
        for key in self._state.scan(SWEEPS):
            if key.endswith(f"/{domain}"):
                self._state.delete(key)

    def forget_recipient(self, recipient: str, only: str | None) -> list[str]:
        """Returns the domains that are no more, as when nobody else had mail from them."""
        state, gone = self._state, []
        for key in state.scan(SWEEPS):
            domain = key.rpartition("/")[2]
            gallery = state.get(gallery_key(domain), Gallery)
            if gallery is None:
                state.delete(key)
                gone.append(domain)
            elif only in (None, domain):
                self._forget_in(domain, gallery, recipient)
        return gone

    def _forget_in(self, domain: str, gallery: Gallery, recipient: str) -> None:
        state = self._state
        strangers = state.load(_strangers_key(domain), Strangers)
        others = {name: seen for name, seen in strangers.seen.items() if seen.recipient != recipient}
        if len(others) < len(strangers.seen):
            strangers.seen = others
            state.put(_strangers_key(domain), strangers)
        for name in list(gallery.counting):
            picture = state.get(picture_key(domain, name), Picture)
            if picture and recipient in picture.recipients:
                picture.recipients.remove(recipient)
                state.put(picture_key(domain, name), picture)
                if not picture.recipients:
                    self._drop(domain, gallery, name)


def note_carrier(picture: Picture, template: str, mails: int) -> None:
    """The latest of a template's `mails` carried the picture."""
    if template not in picture.carriers and len(picture.carriers) < CARRIERS:
        picture.carriers[template] = Carrier(before=mails - 1)
    if carrier := picture.carriers.get(template):
        carrier.mails += 1


def _cut(seen: dict[str, Stranger]) -> dict[str, Stranger]:
    """Keep the newest, then each template's newest, each one's second newest, and so on."""
    turns: Counter[str] = Counter()
    ranks = {}
    for age, (name, stranger) in enumerate(reversed(seen.items())):
        turns[stranger.template] += 1
        ranks[name] = 0 if age < NEWEST else turns[stranger.template]
    kept = set(sorted(ranks, key=ranks.__getitem__)[:STRANGERS_LEFT])
    return {name: stranger for name, stranger in seen.items() if name in kept}
