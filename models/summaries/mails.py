"""Gathers events by recipient, and turns each into the `Notification` that the summaries work with."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from decimal import Decimal, InvalidOperation
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import Struct, field, msgpack
from msgspec.structs import astuple

from ...schemas.event import Event
from ...schemas.fields import Fields
from .names import Name, name_of, same_name

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_DAY = 86_400


class _Kept(Struct, array_like=True, gc=False):
    """The part of an event that summaries need. Packed, it takes about 250 bytes."""

    message_id: str | None
    date: str | None
    domain: str
    sender_name: str
    subject: str
    category: str
    kind: str | None
    currency_assumed: bool
    fields: Fields


_unpack = msgpack.Decoder(_Kept).decode


class Notification(Struct, eq=False, gc=False):
    """One mail that tells of a purchase, a parcel, a bill, a trip or an offer."""

    ids: list[str]  # several where the same mail came twice
    key: str  # the same in every run, which event ids are not
    sent: str | None
    time: float  # in days since the year 1, as `date.toordinal` counts; 0 for undated mail
    day: int  # the sender's calendar day, counted alike
    domain: str
    subject: str
    category: str
    kind: str | None
    fields: Fields
    total: Decimal | None
    currency_assumed: bool
    references: frozenset[str]  # order numbers and booking codes, as `reference` writes them
    sender_name: str
    sender: Name
    merchant: Name  # the payee in an alert, where it may be empty; else the shop
    is_alert: bool  # from a bank or a wallet, which reports on money that went to others

    @property
    def shown_merchant(self) -> str | None:
        return self.fields.merchant or (None if self.is_alert else self.sender_name)


class Mailbox(NamedTuple):
    """One recipient's notifications, oldest first."""

    recipient: str | None
    mails: list[Notification]
    today: date

    def row(self, identity: tuple[object, ...], mails: Iterable[Notification]) -> dict[str, Any]:
        """The fields that all rows have. `identity` says what the row is about, in a way that later mail keeps."""
        ordered = sorted(set(mails), key=chronological)
        return {
            "id": self.row_id(identity),
            "recipient": self.recipient,
            "events": [event for mail in ordered for event in mail.ids],
            "updated": ordered[-1].sent,
        }

    def row_id(self, identity: tuple[object, ...]) -> str:
        return blake2b(ascii((self.recipient, identity)).encode(), digest_size=8).hexdigest()


class EventIndex(Struct):
    """Events by recipient, packed so that a million fit in a few hundred megabytes."""

    by_recipient: defaultdict[str | None, dict[str, bytes]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, events: Iterable[Event]) -> None:
        encode = msgpack.Encoder().encode
        for event in events:
            if event.kind is None and not any(astuple(event.fields)):
                self.by_recipient.get(event.recipient, {}).pop(event.id, None)  # it may correct an earlier event
                continue
            kept = _Kept(
                event.message_id,
                event.date or event.received_at,
                event.sender_domain,
                event.sender_name,
                event.subject,
                event.category,
                event.kind,
                event.field_sources.get("currency") == "assumed",
                event.fields,
            )
            self.by_recipient[event.recipient][event.id] = encode(kept)

    def mailboxes(self, today: date) -> Iterator[Mailbox]:
        for recipient in sorted(self.by_recipient, key=lambda name: (name is None, name)):
            yield self.mailbox(recipient, today)

    def mailbox(self, recipient: str | None, today: date) -> Mailbox:
        mails: dict[str, Notification] = {}
        # Of the copies of one mail, the one that yielded most comes first and stands for all.
        for event, packed in sorted(self.by_recipient.get(recipient, {}).items(), key=lambda it: (-len(it[1]), it[0])):
            kept = _unpack(packed)
            time, day = _time_and_day(kept.date)
            key = f"{kept.message_id or event} {time} {kept.domain} {kept.subject}"
            if key in mails:
                mails[key].ids = sorted([*mails[key].ids, event])
            else:
                mails[key] = _notification(event, key, time, day, kept)
        return Mailbox(recipient, sorted(mails.values(), key=chronological), today)


def chronological(mail: Notification) -> tuple[float, str]:
    return mail.time, mail.key


def reference(text: str) -> str:
    """An order number or a code without its punctuation and case, which one shop's mails do not agree on."""
    return (text if text.isalnum() else _NOT_ALPHANUMERIC.sub("", text)).upper()


def day_of(text: str | None) -> int | None:
    """The day of an ISO 8601 date or time, or None if it is neither."""
    try:
        return date.fromisoformat(text[:10]).toordinal() if text else None
    except ValueError:
        return None


def iso_day(day: int | None) -> str | None:
    return date.fromordinal(day).isoformat() if day else None


def same_shop(one: Notification, other: Notification) -> bool:
    """By name, since many shops send through one platform's domain, and one shop through several domains."""
    if one.merchant and other.merchant and same_name(one.merchant, other.merchant):
        return True
    # Under its own domain, a shop may also sign as "Customer care".
    return one.domain == other.domain != "" and (_owns_domain(one) or _owns_domain(other))


def _owns_domain(mail: Notification) -> bool:
    return not mail.merchant or mail.merchant[0] in mail.domain


def _notification(event: str, key: str, time: float, day: int, kept: _Kept) -> Notification:
    fields = kept.fields
    sender = name_of(kept.sender_name or kept.domain.partition(".")[0])
    merchant = name_of(fields.merchant)
    pays_another = bool(merchant) and not same_name(merchant, sender) and merchant[0] not in kept.domain
    if kept.category == "finance":
        own = kept.kind in ("bill", "shipment", "delivery") or (kept.kind in ("order", "booking") and not merchant)
        is_alert = not own and (pays_another or not merchant)
    else:
        is_alert = pays_another and kept.kind == "payment" and bool(kept.sender_name)
    numbers = fields.order_ids + fields.confirmation_codes
    return Notification(
        [event],
        key,
        kept.date,
        time,
        day,
        kept.domain,
        kept.subject,
        kept.category,
        kept.kind,
        fields,
        _amount(fields.total),
        kept.currency_assumed or not fields.currency,
        frozenset(filter(None, map(reference, numbers))),
        kept.sender_name or kept.domain,
        sender,
        merchant if merchant or is_alert else sender,
        is_alert,
    )


def _time_and_day(text: str | None) -> tuple[float, int]:
    try:
        sent = datetime.fromisoformat(text or "")
    except ValueError:
        return 0, 0
    seconds = (sent if sent.tzinfo else sent.replace(tzinfo=UTC)).timestamp()
    return date(1970, 1, 1).toordinal() + seconds / _DAY, sent.toordinal()


def _amount(text: str | None) -> Decimal | None:
    try:
        amount = Decimal(text) if text else None
    except InvalidOperation:
        return None
    return amount if amount is not None and amount.is_finite() and abs(amount.adjusted()) < 20 else None
