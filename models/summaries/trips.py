"""The table of trips: each leg, stay and event, as the latest mail about it has it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal

from ...schemas.summaries import Trip, TripType
from ..fields.trips.airports import airports_of, zone_of
from ..languages import word_lists
from ..values.normalise import any_of, plain
from .deals import MOST
from .joining import is_record_locator
from .mails import Mailbox, Notification, day_of, reference, same_shop
from .names import name_of, same_name

_CHANGED = re.compile(any_of(map(plain, word_lists("summaries")["changed"])))
MOVED_DAYS = 1  # by which a leg can move and still be known by its number alone


@dataclass(slots=True, eq=False)
class _Leg:
    """A flight, a journey, a stay or an event. The last two have a name, and no origin or destination."""

    type: TripType
    starts: str | None
    ends: str | None
    name: str | None = None  # of a flight, its number
    origin: str | None = None
    destination: str | None = None
    location: str | None = None
    mails: list[Notification] = field(default_factory=list)
    identity: tuple[object, ...] = ()
    cancelled: bool = False

    def days_from(self, other: "_Leg") -> int:
        """0 if either has no date."""
        ours, theirs = day_of(self.starts), day_of(other.starts)
        return abs(ours - theirs) if ours and theirs else 0

    def starts_with(self, other: "_Leg") -> bool:
        """Whether both start together, as far as each says."""
        ours, theirs = (self.starts or "")[:16], (other.starts or "")[:16]
        return ours.startswith(theirs) or theirs.startswith(ours)


def trips(mailbox: Mailbox) -> list[Trip]:
    legs: list[_Leg] = []
    for mail in mailbox.mails:
        told = list(_legs_in(mail)) if mail.category not in ("marketing", "personal") else []
        if told or mail.kind in ("cancellation", "refund"):
            _take(legs, mail, told)
    repeats = Counter[tuple[object, ...]]()
    rows = {}
    for leg in legs:
        repeats[leg.identity] += 1
        if leg.starts and day_of(leg.starts):
            rows[leg] = _trip(mailbox, leg, leg.starts, (*leg.identity, repeats[leg.identity]))
    standing = [leg for leg in rows if not leg.cancelled]
    for index, leg in enumerate(standing):
        for other in standing[max(0, index - MOST) : index]:
            if _may_be_one(leg, other):
                rows[leg].may_be_same_as.append(rows[other].id)
                rows[other].may_be_same_as.append(rows[leg].id)
    return sorted(rows.values(), key=lambda row: row.starts)


def _legs_in(mail: Notification) -> Iterator[_Leg]:
    fields = mail.fields
    for flight in fields.flights:
        yield _Leg("flight", flight.departs, flight.arrives, flight.number, flight.origin, flight.to)
    for journey in fields.journeys:
        yield _Leg(journey.mode, journey.departs, journey.arrives, None, journey.origin, journey.to)
    for stay in fields.stays:
        yield _Leg("stay", stay.check_in, stay.check_out, stay.name)
    for event in fields.events:
        yield _Leg("event", event.starts, event.ends, event.name, location=event.location)


def _take(legs: list[_Leg], mail: Notification, told: list[_Leg]) -> None:
    """Change the legs by what one mail tells. Legs of its booking that it does not list stand."""
    recent = legs[-MOST:]
    booking = [leg for leg in recent if _same_booking(leg, mail)]
    if mail.kind == "cancellation" and not booking and not told:
        booking = _only_booking_for(mail, recent)
    withdraws = mail.kind == "cancellation" or (mail.kind == "refund" and _refunds_all(booking, mail))
    if mail.kind == "refund" and not withdraws:
        return
    matched, added = [], []
    for new in told:
        old = _known_as(new, mail, [leg for leg in booking if leg not in matched], recent)
        if old and withdraws and old.starts_with(new):
            _cancel(old, mail)
        elif old:
            _update(old, new, mail)
        elif not withdraws or (booking and new.type == "flight"):  # an airline cancels a flight and books another
            code = min(mail.references, default=None)
            identity = (new.type, code, new.origin, new.destination) if code else (new.type, new.name, new.starts)
            added.append(replace(new, mails=[mail], identity=identity))
        matched += [old] if old else []
    for leg in booking:
        whole = withdraws and not matched and not added
        if leg not in matched and (whole or any(_reroutes(new, leg) for new in added)):
            _cancel(leg, mail)
    legs += added


def _same_booking(leg: _Leg, mail: Notification) -> bool:
    return any(
        same_shop(earlier, mail) or any(map(is_record_locator, shared))
        for earlier in leg.mails
        if (shared := earlier.references & mail.references)
    )


def _only_booking_for(mail: Notification, recent: list[_Leg]) -> list[_Leg]:
    """The legs of the sender's one booking that is still to come, where no number can tell."""
    coming = [leg for leg in recent if not leg.cancelled and (day_of(leg.starts) or 0) >= mail.day]
    coming = [leg for leg in coming if same_shop(leg.mails[0], mail) and leg.mails[0].category == mail.category]
    firsts = {leg.mails[0] for leg in coming}
    return coming if len(firsts) == 1 and not (mail.references and firsts.pop().references) else []


def _refunds_all(booking: list[_Leg], mail: Notification) -> bool:
    """A refund of most of the fare ends a booking. A smaller one is for a seat, a bag or a delay."""
    fare = next((earlier.total for leg in booking for earlier in leg.mails if earlier.total), None)
    return bool(fare and mail.total and mail.total >= fare * Decimal("0.75"))


def _known_as(new: _Leg, mail: Notification, booking: list[_Leg], recent: list[_Leg]) -> _Leg | None:
    """The leg that this one repeats or changes: within its booking by route, and elsewhere by name and time."""
    found = [leg for leg in booking if leg.type == new.type and _same_route(leg, new)]
    if not found:
        others = [leg for leg in recent if leg.type == new.type and mail not in leg.mails and _same_route(leg, new)]
        unnumbered = [leg for leg in others if not (mail.references and leg.mails[0].references)]
        found = [leg for leg in others if new.starts and leg.starts_with(new) and not leg.cancelled]
        if not found and new.type == "flight":
            found = [leg for leg in unnumbered if leg.name == new.name and leg.days_from(new) <= MOVED_DAYS]
        if not found and (mail.kind == "cancellation" or _CHANGED.search(plain(mail.subject))):
            found = [
                leg for leg in unnumbered if same_shop(leg.mails[0], mail) and (day_of(leg.starts) or 0) >= mail.day
            ]
        if mail.kind == "cancellation":  # the same room may have been booked again under another number
            found = [leg for leg in found if leg in unnumbered]
    elif new.type in ("stay", "event") and len(found) == 1:
        return found[0]
    return min(found, key=lambda leg: (leg.cancelled, not leg.starts_with(new), leg.days_from(new)), default=None)


def _same_route(old: _Leg, new: _Leg) -> bool:
    """Whether nothing that both say of their places disagrees."""
    if new.type in ("stay", "event"):
        ours, theirs = set(name_of(old.name)), set(name_of(new.name))
        return not ours or not theirs or 2 * len(ours & theirs) > min(len(ours), len(theirs))
    places = [pair for pair in ((old.origin, new.origin), (old.destination, new.destination)) if all(pair)]
    if not places:
        return reference(old.name or "") == reference(new.name or "")
    return all(_same_place(ours, theirs, new.type) for ours, theirs in places)


def _same_place(one: str | None, other: str | None, kind: TripType) -> bool:
    """One mail may name the city where another names its airport or station."""
    if one == other or kind != "flight":
        return one == other or same_name(name_of(one), name_of(other))
    return not set(airports_of(one)).isdisjoint(airports_of(other))


def _reroutes(new: _Leg, old: _Leg) -> bool:
    """A new leg from or to the same place on the same day, or a new hotel for the same nights, replaces the old."""
    if new.type != old.type or new.days_from(old) > MOVED_DAYS or new.type == "event":
        return False
    return (new.origin == old.origin) or (new.destination == old.destination)


def _may_be_one(leg: _Leg, other: _Leg) -> bool:
    """Like legs of two mails without a booking code may be two appointments, or one that was moved."""
    ours, theirs = leg.mails[0], other.mails[0]
    if leg.type != other.type or ours is theirs or (ours.references and theirs.references):
        return False
    return (day_of(other.starts) or 0) >= ours.day and same_shop(ours, theirs) and _same_route(leg, other)


def _cancel(leg: _Leg, mail: Notification) -> None:
    leg.cancelled = True
    leg.mails.append(mail)


def _update(old: _Leg, new: _Leg, mail: Notification) -> None:
    """A reminder that gives only the day leaves the known time as it is."""
    if not old.starts_with(new):
        old.starts, old.ends = new.starts, new.ends
    else:
        old.starts = max(new.starts or "", old.starts or "", key=len) or None
        old.ends = new.ends or old.ends
    old.name = (new.name or old.name) if old.type == "flight" else (old.name or new.name)
    old.origin, old.destination = old.origin or new.origin, old.destination or new.destination
    old.location = new.location or old.location
    old.cancelled = old.cancelled and mail.kind not in ("booking", "order", "cancellation")
    old.mails.append(mail)


def _trip(mailbox: Mailbox, leg: _Leg, starts: str, identity: tuple[object, ...]) -> Trip:
    route = " → ".join(filter(None, (leg.origin, leg.destination)))
    numbers = (mail.fields.confirmation_codes or mail.fields.order_ids for mail in leg.mails)
    flown = leg.type == "flight"
    return Trip(
        **mailbox.row(identity, leg.mails),
        type=leg.type,
        starts=starts,
        ends=leg.ends if day_of(leg.ends) else None,
        name=" ".join(filter(None, (leg.name, route))) or leg.mails[0].shown_merchant,
        location=leg.location or leg.origin,
        confirmation_codes=list(dict.fromkeys(number for listed in numbers for number in listed)),
        start_zone=zone_of(leg.origin) if flown else None,
        end_zone=zone_of(leg.destination) if flown else None,
        status="cancelled" if leg.cancelled else "booked",
    )
