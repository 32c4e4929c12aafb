"""From the values that labels led to, to fields. Learned rules and the reading of a single mail share this step."""

from msgspec import Struct

from ...schemas.fields import Fields, Kind, Occasion, Stay
from .flights import read_flights
from .identifiers import is_parcel
from .items import Judge, Row, read_items
from .kinds import kind_of, payee
from .links import read_links
from .moments import read_date, read_time
from .page import Find, Page
from .totals import choose_total
from .vocabulary import ANY_KIND, CUES

IDS = 20  # of one type in one mail
_TRANSACTIONS = frozenset(("purchase", "finance", "travel", "service", "event"))
_SELLERS = _TRANSACTIONS - {"finance"}
_NO_FINDS: list[Find] = []

Found = dict[str, list[Find]]  # by role


class Reading(Struct, gc=False):
    """The fields of one page, and where they stand."""

    fields: Fields
    kind: Kind | None = None
    places: dict[str, list[Find]] = {}  # by the name of the field
    rows: list[Row] = []
    linked: bool = False  # a number came from a link


def read_page(page: Page, finds: list[Find], category: str, judge: Judge | None, links: bool) -> Reading:
    """`judge` is None, and `links` False, where the template is known to have no items, or no numbers in links."""
    found: Found = {}
    for find in finds:
        found.setdefault(find.role, []).append(find)
    reading = Reading(Fields())
    # Prices, dates and bare nouns fill newsletters and letters too. There, only a plain word of a deal counts.
    dealing = category in _TRANSACTIONS or (category != "marketing" and page.forms[0].cues & ANY_KIND != 0)
    if not dealing and found.keys().isdisjoint(("order", "booking", "tracking", "parcel")):
        return reading
    _identify(page, found, category, links, reading)
    fields = reading.fields
    if not dealing and not reading.places:
        return reading
    if total := choose_total(page, found, len(fields.order_ids)):
        reading.places["total"] = [total[0]]
        fields.total, fields.currency = total[1]
    if "due" in found and (total or category in ("service", "finance")):
        fields.due_date = _date(page, found, "due", "due_date", reading)
    if page.cues & CUES["air"] and ("flight" in found or "flight_number" in found):
        taken = {find.span + (find.line,) for finds in reading.places.values() for find in finds}  # noqa: RUF005
        bare = [find for find in found.get("flight_number", ()) if (*find.span, find.line) not in taken]
        fields.flights = read_flights(page, found.get("flight", _NO_FINDS), bare)
        reading.places["flights"] = found.get("flight") or bare
    if "check_in" in found and "check_out" in found and page.cues & CUES["lodging"] and not fields.flights:
        _stay(page, found, reading)
    elif "when" in found and category == "event":
        _occasion(page, found, reading)
    if judge and category != "finance" and not (fields.flights or fields.stays):
        sums = [find for role in ("part", "total", "grand") for find in found.get(role, ())]
        reading.rows = read_items(page, sums, judge)
        fields.items = [row.item for row in reading.rows]
    _conclude(page, found, category, reading)
    return reading


def _identify(page: Page, found: Found, category: str, links: bool, reading: Reading) -> None:
    """Each number goes to one field: that of its strongest label."""
    fields, booked = reading.fields, category in ("travel", "event") or page.cues & CUES["air"] != 0
    orders, codes, parcels = fields.order_ids, fields.confirmation_codes, fields.tracking_numbers
    taken: set[str] = set()
    for role, name, values in (
        ("tracking", "tracking_numbers", parcels),
        ("order", "order_ids", orders),
        ("booking", "confirmation_codes", codes),
        ("parcel", "tracking_numbers", parcels),
        ("order_word", "order_ids", orders),
        ("tracking_word", "tracking_numbers", parcels),
        ("booking_word", "confirmation_codes", codes),
        ("reference", "confirmation_codes", codes),
        ("receipt", "order_ids", orders),
    ):
        if role not in found or (values and role in ("booking_word", "reference", "receipt")):
            continue
        if name == "confirmation_codes" and not booked and (role != "booking" or category == "finance"):
            continue
        for find in found[role]:
            value = page.text(find).replace(" ", "")
            if value in taken or len(values) == IDS:
                continue
            if role != "parcel" or (page.cues & CUES["parcel"] and is_parcel(value)):
                taken.add(value)
                values.append(value)
                reading.places.setdefault(name, []).append(find)
    if links and page.shape.links and category in _SELLERS:
        linked = read_links(page.shape.links)
        for kind, values in (("order", orders), ("booking", codes), ("tracking", parcels)):
            if kind in linked and not values:
                values += [value for value in dict.fromkeys(linked[kind]) if value not in taken][:IDS]
                reading.linked = True


def _date(page: Page, found: Found, role: str, name: str, reading: Reading) -> str | None:
    for find in found[role]:
        if day := read_date(page, find.line, find.span):
            reading.places[name] = [find]
            return day
    return None


def _name(page: Page, found: Found, role: str, name: str, reading: Reading) -> str | None:
    if role not in found:
        return None
    reading.places[name] = found[role][:1]
    return page.text(found[role][0])


def _stay(page: Page, found: Found, reading: Reading) -> None:
    first = _date(page, found, "check_in", "stays.check_in", reading)
    last = _date(page, found, "check_out", "stays.check_out", reading)
    if first and last and first < last:
        name = _name(page, found, "hotel", "stays.name", reading)
        reading.fields.stays = [Stay(name=name, check_in=first, check_out=last)]


def _occasion(page: Page, found: Found, reading: Reading) -> None:
    if not (starts := _date(page, found, "when", "events.starts", reading)):
        return
    line = reading.places["events.starts"][0].line
    times = [(line, span) for span in page.forms[line].times] or [
        (find.line, find.span) for find in found.get("time", ())
    ]
    if times and (time := read_time(page, *times[0])):
        starts += f"T{time}"
    name = _name(page, found, "event", "events.name", reading)
    location = _name(page, found, "venue", "events.location", reading)
    reading.fields.events = [Occasion(name=name, starts=starts, location=location)]


def _conclude(page: Page, found: Found, category: str, reading: Reading) -> None:
    """The kind, the direction of the money and the merchant."""
    fields = reading.fields
    kind, cues = kind_of(page, fields, category)
    reading.kind = kind
    total = reading.places["total"][0] if fields.total else None
    if total and kind and kind != "cancellation":
        cues |= page.forms[total.line - total.offset].cues
        incoming = cues & CUES["incoming"] and kind == "payment" and category not in ("travel", "event")
        fields.direction = "in" if kind == "refund" or incoming else "out"
    if not (total or fields.order_ids or fields.confirmation_codes):
        return
    if category == "finance":
        if fields.direction != "in" or kind == "refund":
            fields.merchant = _name(page, found, "merchant", "merchant", reading) or (total and payee(page, total))
    elif category in _SELLERS:
        fields.merchant = page.shape.sender_name or None
