"""Says to whom a mail was delivered and when, and gives each delivery its id."""

from datetime import UTC, datetime
from functools import lru_cache

from blake3 import blake3

from ...schemas.mail import Mail
from ...schemas.settings import Settings
from ...schemas.shape import Delivery, Shape
from ..errors import BadInput
from ..privacy.keys import Keys
from .dates import header_date
from .headers import LONGEST, unfold
from .mime import Part, parse
from .recipients import LONGEST_RECIPIENT, MAX_RECIPIENTS, OWNER, named_recipient, recipient_key, spelling_key
from .status import STATUS_HEADERS, earlier_forms, has_status, without_status

_HASHED_FOR_EACH = 1 << 18  # bytes. A larger mail with a list of recipients is hashed once, which bounds the time


class Deliveries:
    """Names the deliveries of mail, under one secret."""

    def __init__(self, settings: Settings, keys: Keys) -> None:
        self._settings = settings
        self._keys = keys
        self._person = lru_cache(maxsize=64)(self._find_person)  # a mailbox has few

    def of(self, mail: Mail, root: Part) -> list[Delivery]:
        """One for each distinct recipient, and at least one. A forward counts for whoever received the forward."""
        if mail.ref:
            content = encodable(mail.ref).encode()
        else:
            content = mail.raw if STATUS_HEADERS.isdisjoint(root.headers) else without_status(mail.raw)
        if not mail.recipients:
            headers = root.headers
            named = headers.get("delivered-to", "")[:LONGEST], headers.get("to", "")[:LONGEST]
            return [self._delivery(content, mail.recipient, *named)]
        if len(mail.recipients) > MAX_RECIPIENTS:
            raise BadInput(f"the mail has more than {MAX_RECIPIENTS:,} recipients")
        if len(content) > _HASHED_FOR_EACH:
            content = blake3(content).digest()
        people = [one for one in (mail.recipient, *mail.recipients) if one and not one.isspace()]
        found: dict[str, Delivery] = {}
        for person in people or [""]:
            delivery = self._delivery(content, person, "", "")
            found.setdefault(delivery.id, delivery)
        return list(found.values())

    def _delivery(self, content: bytes, given: str | None, delivered_to: str, to: str) -> Delivery:
        plain, key, key_in_id = self._person(given, delivered_to, to)
        return Delivery(self._keys.mail(key_in_id, content), key, plain)

    def _find_person(self, given: str | None, delivered_to: str, to: str) -> tuple[str | None, str | None, str]:
        """The recipient, the key that the mail counts for, and the one that goes into its id."""
        recipient = (given or "").strip()
        if not recipient and self._settings.header_recipients:
            recipient = named_recipient({"delivered-to": delivered_to, "to": to})
        if not recipient and self._settings.k > 1:
            return None, None, ""
        if recipient in ("", OWNER):  # the owner stands in at k = 1 only, and an id must not change with k
            return None, recipient_key(self._keys, OWNER), ""
        plain = encodable(recipient)[:LONGEST_RECIPIENT]
        return plain, recipient_key(self._keys, recipient), spelling_key(self._keys, recipient)


def old_ids(keys: Keys, mail: Mail, shape: Shape) -> list[str]:
    """The other ids by which a state of release 0.1.0 may know this mail."""
    if mail.ref or mail.recipients or not has_status(mail.raw):
        return []
    key_in_id = spelling_key(keys, shape.delivered_to) if shape.delivered_to else ""
    return [keys.mail(key_in_id, form) for form in earlier_forms(mail.raw)]


def is_before(mail: Mail, moment: datetime) -> bool:
    """Whether the mail is known to have been received before then."""
    try:
        received = received_at(mail, parse(mail.raw))
    except BadInput:
        return False  # the reader will say why
    return received is not None and datetime.fromisoformat(received) < moment


def received_at(mail: Mail, root: Part, date: str | None = None) -> str | None:
    """The time of delivery in UTC: as the last server stamped it, else as the source says, else the mail's date.

    `date` is that of the Date header, if the caller has parsed it already.
    """
    stamp = root.headers.get("received", "").rpartition(";")[2]
    stamped = header_date(unfold(stamp)) if stamp else None
    try:
        if not stamped and mail.received is not None:
            return datetime.fromtimestamp(mail.received // 1000, UTC).isoformat()
        if not (stamped := stamped or date or header_date(unfold(root.headers.get("date", "")))):
            return None
        moment = datetime.fromisoformat(stamped)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    except (ValueError, OverflowError):  # a year that has no room in a date
        return None


def encodable(text: str) -> str:
    """A file's name or an argument may hold bytes that are not UTF-8, which Python keeps as lone surrogates."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
