"""The flights of a mail: each leg once, from the block that says most about it."""

import re
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from ....schemas.fields import Flight
from ...values.dates import Span
from . import airports
from .captions import labelled
from .clues import CLUES, NUMBER, PLACE, Clue, Sheet, overlaps, read_line
from .days import dated
from .legs import Leg, find_legs, misfit

# IATA designators of airlines with scheduled flights, and the commonest of ICAO's. Others need more evidence.
_DESIGNATORS = """2B 2K 2L 2W 3K 3O 3U 4U 4Y 4Z 5F 5J 5W 6E 6H 7C 8M 9C 9K 9W A3 A5 A9 AA AC AD AF AH AI AK AM AR AS
AT AV AY AZ B2 B6 BA BF BG BI BJ BR BT BW BY CA CI CM CX CZ D7 D8 DE DL DM DT DY EC EI EK EN ET EW EY F8 F9 FA FB FD
FI FJ FM FO FR FZ G3 G4 G9 GA GF GK GQ H2 HA HM HO HU HV HX HY I2 IB IX J2 J9 JA JJ JL JQ JU KC KE KL KM KQ KU LA LG
LH LJ LM LO LP LS LX LY ME MF MH MK MM MS MU MX N0 NF NH NK NT NZ OA OD OK OS OU OZ P5 PC PD PG PK PR PS PX QF QH QP
QR QS QZ RC RJ RK RO S4 S7 SA SB SG SK SN SQ SS SU SV SY TB TG TK TN TO TP TR TS TU TX U2 U6 UA UK UL UO UU UX V7 VA
VB VF VJ VN VS VY W2 W4 W6 W9 WB WF WK WN WS WY X3 XC XP XQ XY Y4 YW Z2 ZH ZL
AAL AFR AZU BAW DAL DLH EJU EWG EXS EZS EZY GLO IBE JBU KLM NOZ RYR SWA SWR TOM TRA TVF UAL VLG VOE WZZ"""
DESIGNATORS = frozenset(_DESIGNATORS.split())
KNOWN, UNKNOWN = 4.0, 3.0  # the weight of a number, by its designator
LEGS = 40
TOO_SHORT = 43  # minutes from gate to gate, or about 100 km
_NUMBER = re.compile(
    r"(?<![A-Za-z0/._])(?:[A-Z]{2,3}|[A-Z]0|0[A-Z])(?: ?- ?| )?0{1,4}(?![A-Za-z0%_]|[.,:-]0| ?(?:kg|KG|€|0[A-Z]{2}\b))"
)
# Digits alone: after a label or an airline's name, or as all that a cell has.
_DIGITS = re.compile(r"(?<![\w.,:/+€$£-])0{1,4}(?![A-Za-z0%]|[.,:/-]0)")
_AFTER_NAME = re.compile(r"(?:[A-Z][A-Za-z]+ ){1,3}#?0{2,4}\*?")
# Aircraft, and the European regulations that small print cites.
_NO_FLIGHT = re.compile(
    r"A3[0-8][0-9]|A220|B7[0-9]{2}|E1[79][05]|Q400|AT[R ]?[47][2-6]|CRJ.*|E[CGU] ?(?:261|1107|889|2027)"
)
_ZEROS = re.compile(r"(?<=^..)0+(?=.)")
_SAME_PLACE = re.compile(r"[^→>]{0,30}")


def read_flights(sheet: Sheet, whole_only: bool) -> tuple[list[Flight], list[Clue]]:
    """The flights, and where their numbers stand. With `whole_only`, a flight needs its number, route and time."""
    if not (numbers := _numbers(sheet)) and (whole_only or not sheet.lists["air"]):
        return [], []
    places = [Clue(PLACE, one.line, one.start, one.end, "", one.weight, one.codes) for one in sheet.once(_places)]
    clues = labelled(sheet, numbers + places + sheet.dates_and_times())
    _identify([clue for clue in clues if clue.kind == PLACE])
    attempts: list[tuple[list[Leg], list[Clue]]] = []
    for numbers in _by_sort(sheet, [clue for clue in clues if clue.kind == NUMBER]):
        legs = _legs(sheet, [clue for clue in clues if clue.kind != NUMBER or clue in numbers])
        if numbers:
            legs = [leg for leg in legs if leg.number] or _bare(sheet, numbers, clues)
        elif sheet.lists["air"] and not whole_only:
            legs = [leg for leg in legs if _is_whole(leg) and _has_sure_route(leg)]
            _number_in_order(legs, attempts[0][1] if attempts else [])
        else:
            legs = []
        if any(map(_is_whole, legs)):
            attempts = [(legs, numbers)]
            break
        attempts.append((legs, numbers))
    legs, numbers = attempts[0]
    return _merged([leg for leg in legs if _is_whole(leg) or not whole_only]), numbers


def _legs(sheet: Sheet, clues: list[Clue]) -> list[Leg]:
    legs = find_legs(sheet, clues, _timing)
    if sum(map(_tell_towns_apart, legs)):
        legs = find_legs(sheet, clues, _timing)
    _complete(legs)
    return legs


def _has_sure_route(leg: Leg) -> bool:
    return all(end and end.weight > airports.DOUBTFUL for end in (leg.origin, leg.to))


def _number_in_order(legs: list[Leg], numbers: list[Clue]) -> None:
    """A mail may list its flights' numbers apart from their routes and times."""
    distinct = list({clue.value: clue for clue in numbers}.values())
    departures = list(dict.fromkeys(leg.departs() for leg in legs))
    for leg in legs if len(distinct) == len(departures) else ():
        leg.number = distinct[departures.index(leg.departs())]


@lru_cache(maxsize=4096)
def _number_spans(text: str) -> list[Span]:
    if "0" not in text:
        return []
    line = read_line(text)
    taken = line.dates + line.times
    spans = [match.span() for match in _NUMBER.finditer(text) if not overlaps(match.span(), taken)]
    if "flight" in line.lists or len(text) <= 30:
        spans += [match.span() for match in _DIGITS.finditer(text) if not overlaps(match.span(), taken + spans)]
    return spans


def _number_places(sheet: Sheet) -> list[tuple[int, Span]]:
    return [(number, span) for number, line in enumerate(sheet.lines) for span in _number_spans(line.text)][:CLUES]


def _numbers(sheet: Sheet) -> list[Clue]:
    numbers = [Clue(NUMBER, line, *span, sheet.text(line, *span)) for line, span in sheet.once(_number_places)]
    for clue in numbers:
        if clue.line > 1 and clue.value == sheet.text(clue.line) and clue.value.isdecimal():
            above = sheet.text(clue.line - 1)
            clue.value = above + clue.value if above in DESIGNATORS - {"AM", "OK"} else clue.value  # in two cells
    return numbers


def _by_sort(sheet: Sheet, numbers: list[Clue]) -> list[list[Clue]]:
    """The sets of numbers to try, the surest first, without the second number of a codeshare. The last is empty.

    They are those with a known designator or a label; digits with a label; those with any designator; and digits after
    a name, which may be an airline's.
    """
    sorts: tuple[list[Clue], ...] = ([], [], [], [])
    numbers = [clue for clue in numbers if not _NO_FLIGHT.fullmatch(clue.value)]
    captioned = {clue for clue in numbers if _has_label(sheet, clue)}
    shown = {_designator(clue.value) for clue in captioned}
    for clue in numbers:
        line, designator = sheet.lines[clue.line], _designator(clue.value)
        written, clue.value = clue.value, clue.value.replace(" ", "").replace("-", "")
        if written.isdecimal():
            if clue in captioned and not ("leg" in line.lists or (len(written) == 1 and len(line.text) > 1)):
                sorts[1].append(clue)
            elif _AFTER_NAME.fullmatch(line.text) and not line.lists - {"air"}:
                sorts[3].append(clue)
        elif clue in captioned or (designator in shown | DESIGNATORS and len(written) > 3):
            sorts[0].append(clue)
        elif len(designator) == 2 and len(clue.value) > 4:
            sorts[2].append(clue)
    for weight, sort in zip((KNOWN, KNOWN, UNKNOWN, UNKNOWN), sorts, strict=True):
        for before, clue in pairwise(sort):
            if before.line == clue.line and sheet.text(clue.line, before.end, clue.start).strip() in ("/", "(", "*"):
                clue.labels |= {"codeshare"}
        for clue in sort:
            clue.weight, clue.codes = weight, (clue.value,)
            clue.value = _ZEROS.sub("", clue.value) if not clue.value.isdecimal() else clue.value
    if all(len(clue.value) <= len("UA12") and clue not in captioned for clue in sorts[0]):
        sorts = (sorts[1], sorts[0], *sorts[2:])  # so short a number may be a fare's or a rule's
    return [*([clue for clue in sort if "codeshare" not in clue.labels] or sort for sort in sorts if sort), []]


def _designator(number: str) -> str:
    return number[:3] if number[:3].isalpha() else number[:2]


def _has_label(sheet: Sheet, clue: Clue) -> bool:
    """Whether the word "flight" stands right before a number, or over it."""
    line = sheet.lines[clue.line]
    if clue.end - clue.start == len(line.text.lstrip("# ")):
        return "flight" in clue.labels
    return any(
        "flight" in word.lists and word.end <= clue.start and not line.text[word.end : clue.start].strip(" :：#.(")
        for word in line.words
    )


_mentions = lru_cache(maxsize=4096)(airports.find_airports)


def _places(sheet: Sheet) -> list[Clue]:
    """Mentions in a row that can mean one airport, as in "London Heathrow (LHR)", are one place."""
    places: list[Clue] = []
    for number, line in enumerate(sheet.lines):
        for start, end, codes, weight in _mentions(line.text):
            if weight < airports.BY_CODE and any(word.start <= start and end <= word.end for word in line.words):
                continue
            last = places[-1] if places and places[-1].line == number else None
            if last and _SAME_PLACE.fullmatch(line.text, last.end, max(start, last.end)):
                if shared := tuple(code for code in last.codes if code in codes):
                    last.end, last.codes, last.weight = end, shared, max(weight, last.weight)
                    continue
                if line.text[last.end : start].strip() in ("(", "") and line.text[end : end + 1] == ")":
                    if weight >= last.weight or end - start == 3:  # "Milan (Bergamo)": the bracket says which airport
                        last.codes, last.weight = codes, max(weight, last.weight)
                    last.end = end
                    continue
                if _is_town_of(last, codes, line.text[last.end : start]):
                    last.end = end
                    continue
            places.append(Clue(PLACE, number, start, end, weight=weight, codes=codes))
    return places[:CLUES]


def _is_town_of(airport: Clue, codes: tuple[str, ...], between: str) -> bool:
    """Whether a name only says where the airport before it is, as in "Orio al Serio (BGY), Milan"."""
    is_near = airports.usual_minutes(airport.codes[0], codes[0]) < TOO_SHORT
    return is_near and len(airport.codes) == 1 and between.strip(" )") in (",", "")


def _identify(places: list[Clue]) -> None:
    """Narrow each name down by the mail's nearest exact mention, and give each place its city as its value."""
    exact = [clue for clue in places if len(clue.codes) == 1]
    for clue in places:
        if len(clue.codes) > 1 and (fitting := [other for other in exact if other.codes[0] in clue.codes]):
            nearest = min(fitting, key=lambda other: abs(other.line - clue.line))
            clue.value = airports.city_of(nearest.codes[0])
            clue.codes = tuple(
                dict.fromkeys(other.codes[0] for other in fitting if airports.city_of(other.codes[0]) == clue.value)
            )
        else:
            clue.value = airports.city_of(clue.codes[0])


def _timing(leg: Leg) -> tuple[float, float] | None:
    if not (leg.origin and leg.to):
        return None
    origin, to = leg.origin.codes[0], leg.to.codes[0]
    moment = datetime.fromordinal(leg.day.toordinal()) if leg.day else datetime(2026, 1, 1)
    return airports.usual_minutes(origin, to), airports.minutes_ahead(origin, to, moment)


def _tell_towns_apart(leg: Leg) -> bool:
    """Of towns with one name, take the one that the times fit clearly best. Returns whether it is not the likeliest."""
    changed = False
    for place in (leg.origin, leg.to):
        if place and len({airports.city_of(code) for code in place.codes}) > 1:
            codes, misfits = place.codes, {}
            for code in codes:
                place.codes = (code,)
                misfits[code] = misfit(leg.leaves, leg.lands, _timing(leg)) - (code == codes[0])
            place.value = airports.city_of(min(codes, key=misfits.__getitem__))
            place.codes = tuple(code for code in codes if airports.city_of(code) == place.value)
            changed |= codes[0] not in place.codes
    return changed


def _complete(legs: list[Leg]) -> None:
    """Fill in airports that a block lacks: from the leg before it, or from the only route that the mail names."""
    numbered = [leg for leg in legs if leg.number]
    for before, leg in pairwise(numbered):
        if leg.leaves and before.to and not (leg.origin and leg.to) and before.number and leg.number:
            only = leg.origin or leg.to
            if only and only.value != before.to.value and before.number.value != leg.number.value:
                leg.origin, leg.to = before.to, only
    routes = [leg for leg in legs if leg.origin and leg.to]
    if len({leg.number.value for leg in numbered if leg.number}) != 1:
        return
    if len({(leg.origin.value, leg.to.value) for leg in routes if leg.origin and leg.to}) == 1:
        for leg in numbered:
            if not (leg.origin and leg.to):
                leg.origin, leg.to = routes[0].origin, routes[0].to
        timed = next((leg for leg in routes if leg.leaves), None)
        if timed and not any(leg.leaves for leg in numbered):
            timed.number = numbered[0].number


def _is_whole(leg: Leg) -> bool:
    return bool(leg.origin and leg.to and leg.day and leg.leaves)


def _bare(sheet: Sheet, numbers: list[Clue], clues: list[Clue]) -> list[Leg]:
    """Numbers that stand in no block. They have the mail's date, if it has only one."""
    days = {day for _, day in dated(sheet, clues)}
    sure = [clue for clue in numbers if clue.weight == KNOWN and (_has_label(sheet, clue) or sheet.lists["air"])]
    return [Leg([clue], clue, day=min(days) if len(days) == 1 else None) for clue in sure]


def _code(place: Clue | None) -> str | None:
    """A city with several large airports, and nothing to tell them apart, has the code of its area."""
    if place is None:
        return None
    meant = [code for code in airports.meant_by(place.codes) if airports.city_of(code) == place.value]
    return meant[0] if len(meant) == 1 else place.value


def _merged(legs: list[Leg]) -> list[Flight]:
    def fullness(leg: Leg) -> tuple[bool, bool, int]:
        parts = (leg.origin, leg.to, leg.day, leg.leaves, leg.lands)
        return _is_whole(leg), bool(leg.block[0].line), sum(part is not None for part in parts)

    kept: list[Leg] = []
    for leg in sorted(legs, key=fullness, reverse=True):
        same = next((other for other in kept if _is_same(other, leg)), None)
        if same is None:
            kept.append(leg)
        elif not (same.origin and same.to) and leg.origin and leg.to:
            same.origin, same.to = leg.origin, leg.to
    if any(map(_is_whole, kept)):  # beside whole legs, a number with next to nothing is a stray mention
        kept = [leg for leg in kept if leg.leaves or (leg.origin and leg.to)]
    kept.sort(key=legs.index)
    if all(leg.day for leg in kept):
        kept.sort(key=lambda leg: str(leg.day))
    return [
        Flight(
            number=leg.number.codes[0] if leg.number else "",
            origin=_code(leg.origin),
            to=_code(leg.to),
            departs=leg.departs(),
            arrives=leg.arrives(),
        )
        for leg in kept[:LEGS]
    ]


def _is_same(kept: Leg, leg: Leg) -> bool:
    """Whether a leg repeats one that is at least as full. One number may serve two days, or two legs in a row."""
    start, other_start = (one.origin and one.origin.value for one in (kept, leg))
    if _is_whole(leg) and kept.departs() == leg.departs():
        return True
    if not (kept.number and leg.number and kept.number.value == leg.number.value):
        return False
    if not _is_whole(leg) or not leg.block[0].line:
        return True
    return kept.day == leg.day and not (
        kept.to
        and kept.to.value == other_start
        and kept.departs() != leg.departs()
        and leg.to
        and leg.to.value != start
    )
