"""Finds order, booking and tracking numbers in the URLs of links. Links are read, never followed."""

import re
from functools import lru_cache

from ...schemas.fields import Fields
from ..values.identifiers import PARCEL, id_end, is_parcel

LINKS = 60
LINKED = ("order_ids", "confirmation_codes", "tracking_numbers")
_NAMES = {
    "tracking": r"""track(?:ing)?[-_]?(?:numbers?|nums?|no|nr|code)|trknbr|tlabels[0-9]?|piececode|idc|barcode|awb
        |(?:parcel|shipment|consignment|waybill)[-_]?(?:numbers?|no|nr|code)|sendungsnummer|paketnummer""",
    "order": r"order[-_]?(?:id|number|num|no|nr|ref)|bestellnummer",
    "booking": r"pnr|record[-_]?locator|(?:booking|reservation|confirmation)[-_]?(?:ref|reference|number|code)",
}
_NAME = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _NAMES.items()), re.VERBOSE)
_PARAMETER = re.compile(r"[?&#;]([\w-]{3,24})=([\w-]{3,40})(?=[&#,;/]|$)", re.ASCII)
_ESCAPE = re.compile("%(?:25)?(2[36Ff]|3[DFdf])")  # of `#&/=?`
_TRACKING_PAGE = re.compile(r"track|trace|verfolg|suivi|seguimiento|rastre", re.IGNORECASE)
_PIECE = re.compile(r"[=/]([0-9A-Z]{13,26})(?![\w-])")
_OPAQUE = re.compile(r"[0-9a-f-]{24,}|.*[a-z].*[A-Z].*")  # a database key, which no person is shown


def add_linked(links: list[str], fields: Fields) -> None:
    """Fill in from the links what the text did not show."""
    types = {"order": fields.order_ids, "booking": fields.confirmation_codes, "tracking": fields.tracking_numbers}
    taken = {value for values in types.values() for value in values}
    for kind, numbers in read_links(links).items():
        # Beside a parcel's number, an order in a link is as often the carrier's own key as the shop's number.
        if not types[kind] and (kind == "tracking" or not taken):
            types[kind] += [number for number in dict.fromkeys(numbers) if number not in taken]


def read_links(links: list[str]) -> dict[str, list[str]]:
    """Identifiers by their type: order, booking or tracking."""
    found: dict[str, list[str]] = {}
    for link in links[:LINKS]:
        for kind, value in _numbers(link):
            found.setdefault(kind, []).append(value)
    return found


@lru_cache(maxsize=2048)
def _numbers(link: str) -> list[tuple[str, str]]:
    if "%" in link:  # a click counter wraps the real address, sometimes twice
        link = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), link)
    numbers = []
    for name, value in _PARAMETER.findall(link):
        if named := _NAME.fullmatch(name.lower()):
            kind = str(named.lastgroup)
            if id_end(kind, value, 0) == len(value) and (value.isdigit() or not _OPAQUE.fullmatch(value)):
                numbers.append((kind, value))
    for value in _PIECE.findall(link):
        if PARCEL.fullmatch(value) and is_parcel(value) and _TRACKING_PAGE.search(link):
            numbers.append(("tracking", value))
    return numbers
