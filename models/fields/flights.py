"""Finds flight numbers, and the airports and times that stand around each."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from ...schemas.fields import Flight
from ..values.dates import Span
from ..values.money import CODES
from .forms import Form
from .moments import read_date, read_time
from .page import Find, Page, by_forms
from .vocabulary import CUES

# IATA designators of airlines with scheduled flights, and the commonest of ICAO's.
# A number with any other needs a label.
_DESIGNATORS = """2B 2K 2L 2W 3K 3O 3U 4U 4Y 4Z 5F 5J 5W 6E 6H 7C 8M 9C 9K 9W A3 A5 A9 AA AC AD AF AH AI AK AM AR AS
AT AV AY AZ B2 B6 BA BF BG BI BJ BR BT BW BY CA CI CM CX CZ D7 D8 DE DL DM DT DY EC EI EK EN ET EW EY F8 F9 FA FB FD
FI FJ FM FO FR FZ G3 G4 G9 GA GF GK GQ H2 HA HM HO HU HV HX HY I2 IB IX J2 J9 JA JJ JL JQ JU KC KE KL KM KQ KU LA LG
LH LJ LM LO LP LS LX LY ME MF MH MK MM MS MU MX N0 NF NH NK NT NZ OA OD OK OS OU OZ P5 PC PD PG PK PR PS PX QF QH QP
QR QS QZ RC RJ RK RO S4 S7 SA SB SG SK SN SQ SS SU SV SY TB TG TK TN TO TP TR TS TU TX U2 U6 UA UK UL UO UU UX V7 VA
VB VF VJ VN VS VY W2 W4 W6 W9 WB WF WK WN WS WY X3 XC XP XQ XY Y4 YW Z2 ZH ZL"""
_ICAO = "AAL AFR AZU BAW DAL DLH EJU EWG EXS EZS EZY GLO IBE JBU KLM NOZ RYR SWA SWR TOM TRA TVF UAL VLG VOE WZZ"
ICAO = frozenset(_ICAO.split())
DESIGNATORS = ICAO.union(_DESIGNATORS.split())
# Aircraft, times of day, and the European regulations that small print cites.
_NO_FLIGHT = re.compile(r"A3[0-8][0-9]|A220|B7[0-9]{2}|AT[R ]?[47][2-6]|[AP]M [0-9]+|EC ?(?:261|1107|889|2027)")
_POSTCODE = re.compile(r" 0[A-Z]{2}\b")
_AIRPORT = re.compile(
    r"\(([A-Z]{3})\)|^([A-Z]{3})(?= 0|$| [A-Z][a-z])|\b([A-Z]{3})(?: ?[-–—>→✈/]+ ?| to )([A-Z]{3})\b"
    r"|[a-z0] ([A-Z]{3})(?=$| [-–→])"
)
_ZEROS = re.compile(r"(?<=^..)0+")
_SIDE = CUES["side_time"]
_ABBREVIATIONS = """ADT CHD INF PNR VAT IVA PDF APP FAQ UTC GMT CET EST PST CST EDT PDT BST MON TUE WED THU FRI SAT SUN
JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"""
_NO_AIRPORT = CODES.union(_ABBREVIATIONS.split()) - {"MAD", "PEN"}  # these two are large airports as well
NEAR = 10  # lines between a flight's number and its details
TOGETHER = 3  # lines
DETAILS = 4  # two airports and two times
PROSE = 160  # characters
MENTIONS = 40

_Mark = tuple[int, Span]  # a line, and a place in it


class _Clues(Struct, frozen=True, gc=False):
    """What one line may give to a flight."""

    airports: list[str]
    times: Sequence[Span]
    weight: int  # how many of both


@lru_cache(maxsize=4096)
def _clues(form: Form) -> _Clues:
    codes = (code for match in _AIRPORT.finditer(form.text) for code in match.groups() if code)
    airports = [code for code in codes if code not in _NO_AIRPORT]
    return _Clues(airports, form.times, len(airports) + len(form.times))


def read_flights(page: Page, labelled: list[Find], unlabelled: list[Find]) -> list[Flight]:
    """Each flight once, from the mention that says most of it."""
    numbers = {(find.line, find.span): page.text(find) for find in labelled}
    shown = set(map(_designator, numbers.values()))
    for find in unlabelled:
        text = page.text(find)
        designator = _designator(text)
        known = designator in DESIGNATORS or designator in shown
        if known and not _NO_FLIGHT.fullmatch(text) and _is_flight(page, find.line, find.span):
            numbers[find.line, find.span] = text
    mentions = sorted(numbers)[:MENTIONS]
    flights: dict[str, list[Flight]] = {}
    for mention, (first, end) in zip(mentions, _windows(page, tuple([line for line, _ in mentions])), strict=True):
        flight = _leg(page, numbers[mention].replace(" ", "").replace("-", ""), first, end)
        _keep(flights.setdefault(_ZEROS.sub("", flight.number), []), flight)
    return [flight for same in flights.values() for flight in same]


def _designator(number: str) -> str:
    return number[:3] if number[:3].isalpha() else number[:2]


@by_forms
def _is_flight(page: Page, line: int, span: Span) -> bool:
    """Without a label, a number needs a time, a date or an airport near it."""
    own = page.forms[line]
    masked = own.text[span[0] : span[1]]
    if len(masked.replace(" ", "")) < 4 or _POSTCODE.match(own.text, span[1]):
        return False
    if len(own.text) > PROSE and not _clues(own).weight:
        return False
    near = page.forms[max(line - NEAR, 0) : line + NEAR + 1]
    if not page.cues & CUES["air"]:  # trains have such numbers too
        return masked[:3] in ICAO or any(_clues(form).airports for form in near)
    return line == 0 or own.is_only(span) or any(_clues(form).weight or form.dates for form in near)


def _keep(same: list[Flight], flight: Flight) -> None:
    for kept in same:
        if not kept.departs or not flight.departs or kept.departs[:10] == flight.departs[:10]:
            if not kept.origin:
                kept.origin, kept.to = flight.origin, flight.to
            if len(flight.departs or "") > len(kept.departs or ""):
                kept.departs, kept.arrives = flight.departs, flight.arrives
            return
    same.append(flight)


def _weight(page: Page, first: int, end: int) -> int:
    weight = 0
    for form in page.forms[first:end]:
        weight += _clues(form).weight
    return weight


def _lead(page: Page, lines: tuple[int, ...], first: int) -> int:
    """How many times and airports stand before each number of a run of legs: those that its last one lacks after it."""
    last = next((line for line, following in pairwise(lines) if following - line > 2 * NEAR), lines[-1])
    each = _weight(page, lines[0], lines[1]) if last > lines[0] else DETAILS
    return max(min(each - _weight(page, last, last + NEAR + 1), _weight(page, first, lines[0])), 0)


@by_forms
def _windows(page: Page, lines: tuple[int, ...]) -> list[tuple[int, int]]:
    """The lines that belong to each mention. Every leg of a mail has its number at the same place among its details."""
    windows: list[tuple[int, int]] = []
    lead = 0
    for place, line in enumerate(lines):
        before = lines[place - 1] if place else 0
        after = min(line + NEAR + 1, lines[place + 1] if place + 1 < len(lines) else len(page.forms))
        if line == 0 or (place and before == line) or after == line:
            windows.append((line, line + 1 if after > line and not (place and before == line) else line))
            continue
        if before == 0 or line - before > 2 * NEAR:
            first = max(line - NEAR, before + 1)
            lead = _lead(page, lines[place:], first)
        else:
            first = line
            while lead and first > before + 1 and _weight(page, first, line) < lead:
                first -= 1
            if windows[-1][1] > first:
                windows[-1] = windows[-1][0], first
        windows.append((first if lead else line, after))
    return windows


@by_forms
def _details(page: Page, first: int, end: int) -> tuple[list[str], list[_Mark], list[_Mark]]:
    """The airports, dates and times in some lines. Airports and times count only where two stand together."""
    airports: list[str] = []
    times: list[_Mark] = []
    dates: list[_Mark] = []
    for line in range(first, end):
        form = page.forms[line]
        clues = _clues(form)
        airports += clues.airports
        if "0" in form.text:
            for span in form.dates:
                dates.append((line, span))
            if clues.times and not _is_side_time(form, page.forms[line - 1]):
                times += [(line, span) for span in clues.times]
    if not dates and first:
        before = (line for line in range(first - 1, max(first - TOGETHER - 1, 0), -1) if page.forms[line].dates)
        dates = [(line, page.forms[line].dates[0]) for line in before][:1]
    if len(times) > 2 and times[2][0] - times[1][0] > TOGETHER >= times[1][0] - times[0][0]:
        del times[2:]
    ends = list(dict.fromkeys(airports))
    return ends if len(ends) == 2 else [], dates, times if len(times) == 2 else []


def _is_side_time(form: Form, above: Form) -> bool:
    """Whether a line's time is that of boarding or the like, by its own words or by a caption."""
    return bool(form.cues & _SIDE or (above.cues & _SIDE and not above.times and len(form.text) <= len("00:00 p.m.")))


def _leg(page: Page, number: str, first: int, end: int) -> Flight:
    airports, dates, times = _details(page, first, end)
    flight = Flight(number=number)
    if airports:
        flight.origin, flight.to = airports
    day = read_date(page, *dates[0]) if dates else None
    if day and times:
        leaves, lands = read_time(page, *times[0]), read_time(page, *times[1])
        flight.departs = f"{day}T{leaves}" if leaves else day
        landing = times[1][0]
        if len(dates) > 1 and dates[1][0] <= landing + 1:
            day = read_date(page, *dates[1])
        elif not (leaves and lands and lands > leaves) or "+0" in page.forms[landing].text:
            day = None  # it lands on another day, which the mail does not name
        flight.arrives = f"{day}T{lands}" if day and lands else None
    elif day and len(dates) == 1:
        flight.departs = day
    return flight
