"""Fields from wallet passes: a `.pkpass` is a zip file with a `pass.json`, and a `.pkpasses` a zip file of those.

A pass names its fields as its maker likes, so they are known by the words of their keys and labels. A boarding pass
also has a bar code in IATA's fixed format (Resolution 792), which is trusted more.
"""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any, Literal

from ...schemas.fields import Fields, Flight, Journey, Occasion
from .trips.words import find_words

LARGEST = 5_000_000  # bytes of a pass, which are mostly pictures
LARGEST_JSON = 200_000  # bytes
MEMBERS = 500  # files in a pass
PASSES = 10  # in a bundle
LONGEST_TEXT = 300
_BAR_CODE = re.compile(
    r"M[1-4].{20}.(?P<code>.{7})(?P<origin>[A-Z]{3})(?P<to>[A-Z]{3})(?P<airline>[A-Z0-9]{2}[A-Z ])"
    r"(?P<number>[0-9 ]{4}).(?P<day>[0-9]{3})"
)
_MODES: dict[str, Literal["train", "bus", "ferry"]] = {
    "PKTransitTypeTrain": "train",
    "PKTransitTypeBus": "bus",
    "PKTransitTypeBoat": "ferry",
}
_GROUPS = ("primaryFields", "headerFields", "secondaryFields", "auxiliaryFields", "backFields")
_BOOKING = re.compile(r"pnr|booking|confirmation|reservation|locator", re.IGNORECASE)
_CLOCK = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9]) ?(?:([AP])M)?", re.IGNORECASE)


def read_passes(file: bytes, fields: Fields, sent: date | None) -> None:
    """Add what the passes in a file say. Any other file, or one past a limit, adds nothing."""
    for content in _pass_files(file, bundled=False):
        try:
            document = json.loads(content)
        except (ValueError, RecursionError):
            continue
        if isinstance(document, dict) and document.get("voided") is not True:
            _Pass(document).add_to(fields, sent)


def _pass_files(file: bytes, bundled: bool) -> Iterator[bytes]:
    if len(file) > LARGEST or file.count(b"PK\x01\x02") > MEMBERS:
        return
    try:
        with zipfile.ZipFile(io.BytesIO(file)) as archive:
            members = [one for one in archive.infolist() if one.filename == "pass.json"][:1]
            if not members and not bundled:
                members = [one for one in archive.infolist() if one.filename.endswith(".pkpass")][:PASSES]
            for member in members:
                limit = LARGEST_JSON if member.filename == "pass.json" else LARGEST
                # Only these two methods unpack no more than is asked for.
                if member.file_size <= limit and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    with archive.open(member) as opened:
                        content = opened.read(limit)
                    yield from [content] if limit == LARGEST_JSON else _pass_files(content, bundled=True)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError):
        return


def _text(value: object) -> str:
    text = str(value)[:LONGEST_TEXT] if isinstance(value, (str, int)) else ""
    return " ".join(text.encode(errors="replace").decode().split())


def _objects(value: object) -> list[dict[str, Any]]:
    return [one for one in (value[:50] if isinstance(value, list) else [value]) if isinstance(one, dict)]


def _moment(value: object) -> str | None:
    try:
        return datetime.fromisoformat(text).isoformat() if "T" in (text := _text(value)) else None
    except ValueError:
        return None


class _Pass:
    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self.body = next(iter(_objects(document.get("boardingPass") or document.get("eventTicket"))), {})
        self.semantics = next(iter(_objects(document.get("semantics"))), {})
        self.entries = [
            (re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", f"{_text(one.get('key'))}: {_text(one.get('label'))}"), one)
            for group in _GROUPS
            for one in _objects(self.body.get(group))
        ]
        self.relevant = _moment(document.get("relevantDate"))

    def values(self, label: str) -> list[str]:
        """The values of the fields whose key or label has a word of one of the lists in `trips.toml`."""
        named = (one for name, one in self.entries if any(label in word.lists for word in find_words(name)))
        return [text for one in named if (text := _text(one.get("value")))]

    def moment(self, label: str, tag: str, day: str | None) -> str | None:
        """By a semantic tag, by a field with a whole moment, or by one with a time of that day."""
        values = self.values(label)
        if whole := next(filter(None, map(_moment, [self.semantics.get(tag), *values])), None):
            return whole
        if not day or not (clock := next(filter(None, map(_CLOCK.fullmatch, values)), None)):
            return None
        hour = int(clock[1]) % 12 + 12 * (clock[3].upper() == "P") if clock[3] else int(clock[1])
        return f"{day}T{hour:02}:{clock[2]}:00"

    def add_to(self, fields: Fields, sent: date | None) -> None:
        if not self.body:
            return
        codes = [_text(one.get("value")) for name, one in self.entries if _BOOKING.search(name)]
        codes = [code for code in codes if re.fullmatch("[A-Z0-9-]{5,20}", code)]
        primary = [_text(one.get("value")) or None for one in _objects(self.body.get("primaryFields"))] + [None] * 2
        day = self.relevant and self.relevant[:10]
        if not self.document.get("boardingPass"):
            name = _text(self.semantics.get("eventName")) or next(iter(self.values("event")), primary[0])
            place = _text(self.semantics.get("venueName")) or next(iter(self.values("venue")), None)
            if starts := self.moment("when", "eventStartDate", day) or self.relevant:
                _add(fields.events, Occasion(name=name, starts=starts, location=place))
        elif mode := _MODES.get(_text(self.body.get("transitType"))):
            departs = self.moment("depart", "originalDepartureDate", day) or self.relevant
            arrives = self.moment("arrive", "originalArrivalDate", None)
            _add(
                fields.journeys, Journey(mode=mode, origin=primary[0], to=primary[1], departs=departs, arrives=arrives)
            )
        elif flight := self._flight(primary, codes, sent):
            _add(fields.flights, flight)
        for code in codes[:1]:
            _add(fields.confirmation_codes, code)

    def _flight(self, primary: list[str | None], codes: list[str], sent: date | None) -> Flight | None:
        bars = _objects(self.document.get("barcodes")) + _objects(self.document.get("barcode"))
        bar = next(filter(None, (_BAR_CODE.match(str(one.get("message"))) for one in bars)), None)
        day = self.relevant and self.relevant[:10]
        if bar:
            flight = Flight(number=bar["airline"].strip() + bar["number"].strip().lstrip("0"))
            flight.origin, flight.to = bar["origin"], bar["to"]
            codes += re.findall("[A-Z0-9]{5,7}", bar["code"])
            if not day and sent and 1 < sent.year < date.max.year - 3:  # the code has the day of the year, and no year
                days = (date(sent.year + more, 1, 1) + timedelta(days=int(bar["day"]) - 1) for more in (0, 1))
                day = str(min(days, key=lambda one: abs(one - sent)))
        else:
            numbers = [_text(self.semantics.get("flightCode")), *self.values("flight")]
            numbers = [one.replace(" ", "") for one in numbers if re.fullmatch("[A-Z0-9]{2,3} ?[0-9]{1,4}", one)]
            if not numbers:
                return None
            flight = Flight(number=numbers[0])
            flight.origin, flight.to = (one if re.fullmatch("[A-Z]{3}", one or "") else None for one in primary[:2])
        # Where a pass shows a time of boarding and none of departure, its relevant date is that of boarding.
        relevant = day if self.values("side") else self.relevant or day
        flight.departs = self.moment("depart", "originalDepartureDate", day) or relevant
        flight.arrives = self.moment("arrive", "originalArrivalDate", None)
        return flight


def _add(values: list[Any], value: object) -> None:
    if value not in values:
        values.append(value)
