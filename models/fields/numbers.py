"""Sorts a mail's identifiers into orders, bookings and parcels. Each goes to the field of its strongest label."""

import re
from functools import lru_cache

from ...schemas.fields import Fields
from ..values.identifiers import is_parcel
from .links import read_links
from .page import Find, Found, Page
from .vocabulary import CUES

MOST = 20  # of one type in one mail
ORDERS, CODES, PARCELS = "order_ids", "confirmation_codes", "tracking_numbers"
# Each role with its field, and whether it counts only while that field is empty.
_ROLES = (
    ("tracking", PARCELS, False),
    ("order", ORDERS, False),
    ("booking", CODES, False),
    ("parcel", PARCELS, False),
    ("order_word", ORDERS, False),
    ("tracking_word", PARCELS, False),
    ("booking_word", CODES, True),
    ("receipt", ORDERS, True),
    ("receipt_word", ORDERS, True),
    ("reference", CODES, True),
    ("hash_number", ORDERS, True),
    ("long_number", PARCELS, True),
)
_UNLABELLED = ("parcel", "hash_number", "long_number")
_AIR = CUES["air"]
_SHIPPED = CUES["shipment"] | CUES["delivery"]
_S10 = re.compile(r"[A-Z]{2}[0-9]{9}[A-Z]{2}")


def is_credible(page: Page, find: Find, category: str) -> bool:
    """Whether a value may count, as far as the forms tell. A number without a label needs the right surroundings."""
    if find.role not in _UNLABELLED:
        return True
    if find.role == "parcel":
        return bool(page.cues & CUES["parcel"])
    return category == "purchase" and _is_well_placed(page, find)


def identify(page: Page, found: Found, category: str, fields: Fields) -> Found:
    """Fill in the identifiers, from finds that are credible, and return where they stand."""
    places: Found = {}
    taken: set[str] = set()
    for role, name, last_resort in _roles(tuple(found), category, page.cues & _AIR):
        values: list[str] = getattr(fields, name)
        if values and last_resort:
            continue
        # After a plain label, a bare noun adds only numbers that look like the ones it gave.
        lengths = set(map(len, values)) if values and role.endswith("_word") else None
        for find in found[role]:
            value = page.text(find).replace(" ", "")
            if value in taken or len(values) >= MOST or (lengths and len(value) not in lengths):
                continue
            if role != "parcel" or is_parcel(value) or _is_lone_s10(page, find, value):
                taken.add(value)
                values.append(value)
                places.setdefault(name, []).append(find)
    if category == "travel" and ORDERS in places and CODES not in places:
        # Railways and coach lines call a booking an order.
        fields.confirmation_codes, places[CODES] = list(fields.order_ids), places[ORDERS]
    return places


@lru_cache(maxsize=1024)
def _roles(found: tuple[str, ...], category: str, air: int) -> list[tuple[str, str, bool]]:
    """As `_ROLES`, for the roles that a mail has. Outside its usual field, a role is a last resort."""
    named = ((role, _field(role, usual, category, air), usual, last) for role, usual, last in _ROLES if role in found)
    return [(role, name, last or name != usual) for role, name, usual, last in named if name]


def _field(role: str, usual: str, category: str, air: int) -> str | None:
    """What a label means depends on who writes it: a bank's "tracking number" is that of a payment."""
    if category == "finance":
        return ORDERS if role not in _UNLABELLED and role != "booking_word" else None
    booked = category in ("travel", "event") or air
    if usual == CODES and not booked:
        return CODES if role == "booking" else None
    if usual == ORDERS and category == "travel":
        return None if role.startswith("receipt") else ORDERS
    return usual


def _is_lone_s10(page: Page, find: Find, value: str) -> bool:
    """Alone in its line, a number in the Universal Postal Union's format needs no right check digit."""
    return _S10.fullmatch(value) is not None and page.forms[find.line].is_only(find.span)


def _is_well_placed(page: Page, find: Find) -> bool:
    form, line = page.forms[find.line], find.line
    if any(hit.role == "ignore" for hit in form.hits if 0 <= find.span[0] - hit.end < 5):
        return False
    if line == 0:
        of_order = any(hit.role == "order_word" for hit in form.hits)
        return find.role == "hash_number" or bool(form.cues & (_SHIPPED | CUES["parcel"]) and not of_order)
    above = page.forms[line - 1]
    captioned = any(hit.role != "tracking_word" and hit.end == len(above.text) for hit in above.hits)
    if not form.is_only(find.span) or captioned or above.text.endswith(":"):
        return False
    near = page.forms[max(line - 3, 0) : line + 3]
    return find.role == "hash_number" or bool(page.cues & _SHIPPED and any(form.cues & CUES["parcel"] for form in near))


def identify_linked(links: list[str], fields: Fields) -> bool:
    """Fill in from the links what the text did not show. Returns whether there was any."""
    linked = read_links(links)
    types = {"order": fields.order_ids, "booking": fields.confirmation_codes, "tracking": fields.tracking_numbers}
    taken = {value for values in types.values() for value in values}
    added = False
    for kind, numbers in linked.items():
        # Beside a parcel's number, an order in a link is as often the carrier's own key as the shop's number.
        if not types[kind] and (kind == "tracking" or not taken):
            types[kind] += [number for number in dict.fromkeys(numbers) if number not in taken][:MOST]
            added |= bool(types[kind])
    return added
