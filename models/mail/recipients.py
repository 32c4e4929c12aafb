"""Finds the recipients of a mail and hashes their addresses, so that distinct people can be counted."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import combinations, pairwise

from msgspec import DecodeError, json, structs

from ...schemas.shape import Shape
from ..errors import BadInput
from ..privacy.keys import Keys
from .addresses import first_mailbox
from .headers import unfold

OWNER = "\0owner"  # at k = 1, whoever received a mail that names nobody
MAX_RECIPIENTS = 10_000  # of one mail; a mail server passes on 50 to 1,000 at a time, and a journal report names all
LONGEST_RECIPIENT = 1024  # characters
_GMAIL = ("@gmail.com", "@googlemail.com")  # one mailbox has both, and dots in its name mean nothing
_LONGEST_GMAIL_NAME = 30  # Google's limit


def fold_address(address: str) -> str:
    """An address without case and `+tag`. An opaque id, which has no `@`, stays as it is. Event ids depend on this."""
    local, at, domain = address.strip().rpartition("@")
    if not at:
        return domain
    return f"{local.partition('+')[0] or local}@{domain}".lower()


def fold_recipient(address: str) -> str:
    """One spelling for each person: as `fold_address`, and without the dots of a Gmail address."""
    address = fold_address(address)
    return address.rpartition("@")[0].replace(".", "") + _GMAIL[0] if address.endswith(_GMAIL) else address


def recipient_key(keys: Keys, address: str) -> str:
    """The keyed hash that state holds for a recipient."""
    return keys.name("recipient", fold_recipient(address))


def spelling_key(keys: Keys, address: str) -> str:
    """The keyed hash that goes into an event's id. Release 0.1.0 also counted people by it."""
    return keys.name("recipient", fold_address(address))


def has_spellings(shape: Shape) -> bool:
    """Whether a state from release 0.1.0 may hold this mail's recipient under another key."""
    return shape.delivered_to is not None and shape.delivered_to.lower().endswith(_GMAIL)


def known_as(keys: Keys, shape: Shape, held: Collection[str]) -> str:
    """The key to count a mail's recipient by: the one by which `held` knows the person, if it does."""
    key = shape.recipient or ""
    if held and has_spellings(shape) and key not in held:
        return min(_spelling_keys(keys, shape.delivered_to or "").intersection(held), default=key)
    return key


@lru_cache(maxsize=256)
def _spelling_keys(keys: Keys, address: str) -> frozenset[str]:
    """The keys of a Gmail address as given, and with up to two dots in any place."""
    name = fold_recipient(address).rpartition("@")[0]
    places = range(1, len(name)) if len(name) <= _LONGEST_GMAIL_NAME else ()
    cuts = (cut for dots in range(3) for cut in combinations(places, dots))
    names = (".".join(name[start:end] for start, end in pairwise((0, *cut, len(name)))) for cut in cuts)
    return frozenset([spelling_key(keys, address), *(keys.name("recipient", one + _GMAIL[0]) for one in names)])


def named_recipient(headers: dict[str, str]) -> str:
    """The address in the topmost Delivered-To, else the first in To, else ""."""
    for name in ("delivered-to", "to"):
        if name in headers and (address := first_mailbox(unfold(headers[name])).address):
            return address
    return ""


def decode_recipients(header: str) -> tuple[str, ...]:
    """The ids in a raw record's `recipients` header."""
    try:
        return tuple(map(str, json.decode(header, type=list[str | int])))
    except DecodeError:
        raise BadInput('the header `recipients` is not a JSON array of ids, such as ["ann", "bob"]') from None


def each_delivery(shape: Shape) -> Iterator[Shape]:
    """The shape once for each of its recipients. The copies share their body."""
    first = structs.replace(shape, others=[]) if shape.others else shape
    yield first
    for other in shape.others:
        yield structs.replace(first, id=other.id, recipient=other.recipient, delivered_to=other.delivered_to)
