"""Finds airports in a line, by code, name or city, and knows their distances and time zones.

The data is that of airportsdata, which is loaded when the first mail about a flight needs it. It does not say how busy
an airport is, and nearly every short word is the code or the town of some airstrip. So `airports.toml` lists those with
much scheduled traffic, and any other needs its place in the line to vouch for it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from math import acos, cos, radians, sin
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...languages import read_toml
from ...values.money import CODES
from ...values.normalise import any_of
from .words import listed, spelling, weekdays

# How surely a mention means an airport.
BY_CODE, BY_NAME, BY_CITY, AMONG_CAPITALS, DOUBTFUL = 2.0, 1.8, 1.5, 1.2, 0.7
LONGEST_NAME = 5  # words
_CODE = re.compile(r"(?<![A-Za-z0-9À-ž])(?:[A-Z]{3}){1,2}(?![A-Za-z0-9À-ž])")
_WORD = re.compile(r"[a-zßæа-яё]+")
_NAME_PARTS = re.compile(r"[/()]| - |-(?=[A-Z])")
_TOWN_PARTS = re.compile(r"[/,]| Island$")
_AIRLINE = re.compile(r" air(?: ?lines|ways)?\b", re.IGNORECASE)
_ROUTE_BEFORE = re.compile(r"(?:\b[A-Z]{3} ?(?:[-–—>→✈/➔➝]+|to)|0:00(?: ?[AaPp][Mm])?) ?$")
_ROUTE_AFTER = re.compile(r" ?(?:(?:[-–—>→✈/➔➝]+|to) ?[A-Z]{3}\b|00?:00)")


class Airport(NamedTuple):
    city: str  # the code of its metropolitan area, else its own
    words: frozenset[str]  # of its name and its town's
    zone: str
    latitude: float
    longitude: float


class Mention(NamedTuple):
    """Words of a line that may mean an airport. `codes` has the likeliest first."""

    start: int
    end: int
    codes: tuple[str, ...]
    weight: float


@dataclass
class _Index:
    airports: dict[str, Airport] = field(default_factory=dict)
    ranks: dict[str, int] = field(default_factory=dict)  # of the listed airports
    secondary: set[str] = field(default_factory=set)
    areas: dict[str, tuple[str, ...]] = field(default_factory=dict)
    names: dict[str, tuple[tuple[str, ...], float]] = field(default_factory=dict)
    generic: set[str] = field(default_factory=set)  # such as "international"
    no_codes: set[str] = field(default_factory=set)
    unspaced: re.Pattern[str] = re.compile("(?!)")  # names in Chinese, Japanese and Korean

    def key(self, name: str) -> str:
        return " ".join(word for word in _WORD.findall(spelling(name)) if word not in self.generic) or name

    def add(self, name: str, codes: Iterable[str], weight: float) -> None:
        """A name keeps its surest meaning, and all airports that share it."""
        if not name.strip():
            return
        known, known_weight = self.names.get(key := self.key(name), ((), DOUBTFUL))
        if weight > DOUBTFUL and known_weight == DOUBTFUL:
            self.names[key] = tuple(codes), weight
        elif weight > DOUBTFUL or known_weight == DOUBTFUL:
            ranked = sorted({*known, *codes}, key=lambda code: (self.ranks.get(code, len(self.ranks)), code))
            self.names[key] = tuple(ranked), min(weight, known_weight)


@cache
def _index() -> _Index:
    import airportsdata

    lists = {name: text.split() for name, text in read_toml(Path(__file__).with_name("airports.toml")).items()}
    rows, index = airportsdata.load("IATA"), _Index()
    index.generic = {spelling(word) for word in listed("airport_words")}
    index.ranks = {code: rank for rank, code in enumerate(lists["busy"] + lists["secondary"]) if code in rows}
    index.secondary = set(lists["secondary"])
    index.no_codes = {*lists["no_codes"], *CODES, *(day.upper() for day in weekdays())} - set(lists["codes_after_all"])
    area_of: dict[str, str] = {}
    for area, entry in airportsdata.load_iata_macs().items():
        index.areas[area] = tuple(code for code in index.ranks if code in entry["airports"])
        area_of |= dict.fromkeys(entry["airports"], area)
        if index.areas[area]:
            index.add(entry["name"], index.areas[area], BY_CITY)
    for code in [*index.ranks, *(code for code in rows if code not in index.ranks)]:
        row, is_listed = rows[code], code in index.ranks
        name, town = index.key(row["name"]), index.key(row["city"])
        words = frozenset(f"{name} {town}".split())
        index.airports[code] = Airport(area_of.get(code, code), words, row["tz"], row["lat"], row["lon"])
        for part in _TOWN_PARTS.split(row["city"]):
            index.add(part, [code], BY_CITY if is_listed else DOUBTFUL)
        parts = [name, f" {name} ".replace(f" {town} ", " "), *_NAME_PARTS.split(row["name"])] if is_listed else [name]
        for part in parts:
            if len(key := index.key(part)) > 3 and key not in lists["no_names"]:
                index.add(part, [code], BY_NAME if is_listed else DOUBTFUL)
    for kind, weight in (("cities", BY_CITY), ("airports", BY_NAME)):
        for entry_text in listed(kind):
            code, _, name = entry_text.partition(" ")
            if code in rows:
                index.add(name, (kind == "cities" and index.areas.get(area_of.get(code, ""))) or [code], weight)
    index.unspaced = re.compile(any_of(name for name in index.names if name >= "\u3000") or "(?!)")
    return index


def find_airports(text: str) -> list[Mention]:
    """The mentions in a line whose digits are masked, in order. One airport may have several in a row."""
    named = [one for one in _by_name(text) if not _names_airline(text, one)]
    coded = list(_by_code(text, named))
    return sorted(coded + [one for one in named if all(one.start != other.start for other in coded)])


def _names_airline(text: str, mention: Mention) -> bool:
    """Many airlines are called after a town or an island."""
    return text[: mention.start].lower().split()[-1:] == ["air"] or bool(_AIRLINE.match(text, mention.end))


def _by_code(text: str, named: list[Mention]) -> Iterator[Mention]:
    index = _index()
    for match in _CODE.finditer(text):
        (start, end), code = match.span(), match[0]
        if any(one.start <= start and end <= one.end and one.end - one.start > 3 for one in named):
            continue  # a word of a name in capitals
        if len(code) == 6:
            if code[:3] in index.ranks and code[3:] in index.ranks and "0" in text:  # as reservation systems print it
                yield Mention(start, start + 3, (code[:3],), BY_CITY)
                yield Mention(start + 3, end, (code[3:],), BY_CITY)
            continue
        codes = (code,) if code in index.ranks else index.areas.get(code) or (code,)
        if codes[0] not in index.airports:
            continue
        bracketed = text[start - 1 : start] in ("(", "[", "（") and text[end : end + 1] in (")", "]", "）")
        routed = bool(_ROUTE_BEFORE.search(text, max(start - 12, 0), start) or _ROUTE_AFTER.match(text, end))
        if any(codes[0] in one.codes for one in named):
            yield Mention(start, end, codes, BY_CODE)
        elif code in index.no_codes:
            if code in index.ranks and (bracketed or len(text) == 3 or (routed and "0" not in text)):
                yield Mention(start, end, codes, BY_CITY if bracketed else DOUBTFUL)
        elif codes[0] in index.ranks and not (bracketed or routed) and text.isupper() and text.count(" ") > 2:
            yield Mention(start, end, codes, AMONG_CAPITALS)
        elif codes[0] in index.ranks or (bracketed and start):
            yield Mention(start, end, codes, BY_CODE if codes[0] in index.ranks else BY_CITY)
        elif bracketed or routed or len(text) == 3:
            yield Mention(start, end, codes, DOUBTFUL)


def _by_name(text: str) -> Iterator[Mention]:
    index = _index()
    words = [match for match in _WORD.finditer(spelling(text)) if match[0] not in index.generic]
    spelled, place = [match[0] for match in words], 0
    while place < len(words):
        start, length = words[place].start(), 1
        for count in range(min(LONGEST_NAME, len(words) - place), 0, -1) if text[start].isupper() else ():
            if found := index.names.get(" ".join(spelled[place : place + count])):
                (codes, weight), end = found, words[place + count - 1].end()
                if weight > DOUBTFUL or count == len(words) or text[end : end + 2] == " (":
                    narrowed = _narrow(codes, set(spelled[place + count : place + count + 3]))
                    yield Mention(start, end, narrowed, weight)
                    length = count
                    break
        place += length
    if not text.isascii():
        for match in index.unspaced.finditer(text):
            yield Mention(*match.span(), *index.names[match[0]])


def _narrow(codes: tuple[str, ...], following: set[str]) -> tuple[str, ...]:
    """Those of a city's airports whose own name goes on in the next words, as in "London City"."""
    airports = _index().airports
    telling = following - frozenset.intersection(*(airports[code].words for code in codes))
    return tuple(code for code in codes if any(len(word) > 3 for word in telling & airports[code].words)) or codes


def city_of(code: str) -> str:
    return _index().airports[code].city


def airports_of(code: str | None) -> tuple[str, ...]:
    """The airport with this code, or those of a city such as LON. Empty for any other text."""
    index = _index()
    return (code,) if code in index.airports else index.areas.get(code or "", ())


def zone_of(code: str | None) -> str | None:
    return next((_index().airports[airport].zone for airport in airports_of(code)), None)


def meant_by(codes: tuple[str, ...]) -> list[str]:
    """The airports that a name alone is likely to mean: a city's lesser ones are always called by their own names."""
    return [code for code in codes if code not in _index().secondary] or list(codes)


@lru_cache(maxsize=4096)
def usual_minutes(origin: str, to: str) -> float:
    """The time from gate to gate, at 800 km/h on the great circle with 35 minutes for taxiing and climbing."""
    one, other = _index().airports[origin], _index().airports[to]
    north, south, apart = radians(one.latitude), radians(other.latitude), radians(one.longitude - other.longitude)
    kilometres = 6371 * acos(min(sin(north) * sin(south) + cos(north) * cos(south) * cos(apart), 1))
    return 35 + kilometres * 60 / 800


_zone = cache(ZoneInfo)  # its own cache keeps only a few; there are some 400


def minutes_ahead(origin: str, to: str, moment: datetime) -> float:
    """How far the clocks at one airport are ahead of those at the origin."""
    here, there = (moment.replace(tzinfo=_zone(_index().airports[code].zone)) for code in (origin, to))
    return (here - there).total_seconds() / 60
