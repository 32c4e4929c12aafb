"""Cuts a line into words, punctuation marks, and values that are known by their form alone.

All digits count alike, so lines that differ only in their digits share one result.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from ..privacy.tokens import TOKEN
from ..structure.leaf_cache import zeroed
from ..values.calendar import weekday_names
from ..values.dates import find_dates, find_times
from ..values.money import CODES, find_prices
from ..values.normalise import any_of

WORD, MARK, ADDRESS = "word", "mark", "address"  # the other kinds are the types of slots
LONGEST = 1200  # characters read of one line
_ADDRESS = re.compile(r"(?<![\w.+-])(?:(?:https?://|www\.)[!-~]*[^\s<>\".,;:!?')\]]|[\w.+-]++@[\w-]+\.[\w.-]*\w)")
_WEEKDAY = re.compile(rf"\b(?:{any_of(weekday_names() | weekday_names('days_abbreviated'))})\.?,? $", re.IGNORECASE)
_LONGEST_WEEKDAY = 16
_ZONE = re.compile(r"(?:\.0+)?(?:Z\b|[-+]00:?00\b)?")
_CODE = re.compile(
    r"""(?<=[Xx]{3})0{2,6}(?![A-Za-z0])|(?<=\b[x×])0{1,3}\b|(?<![A-Za-z0])(?:
     [Xx]{3,}(?=0{2,6}(?![A-Za-z0]))  # what hides a card's first digits
    |[x×](?=0{1,3}\b)
    |(?P<number>0{1,3}(?=[x×]\b)|0+(?:[.,]0+)+(?![-_/\\]?[A-Za-z0]))
    |(?P<grouped>0{2,5}(?:\ 0{2,5}){2,8}(?![-_/.,:]?[A-Za-z0]))
    |[A-Za-z0]++(?:(?:[-_/\\]|\.(?=0)(?<=0\.))[A-Za-z0]++)*
    )""",
    re.VERBOSE,
)
_JOINED_BEFORE, _JOINED_AFTER = re.compile(r"[A-Za-z0][-_/]$"), re.compile(r"[-_/]0")
_LONGEST_NUMBER = 4  # digits; a longer run is an identifier


class Unit(Struct, frozen=True, gc=False):
    """A word, a mark or a value, and where it stands in its line."""

    start: int
    end: int
    kind: str
    text: str = ""  # of a word or a mark, in lower case


def units_of(line: str) -> tuple[Unit, ...]:
    return _units(zeroed(line[:LONGEST]))


@lru_cache(maxsize=8192)
def _units(masked: bytes) -> tuple[Unit, ...]:
    text = masked.decode()
    units: list[Unit] = []
    done = 0
    for value in _values(text):
        units += _between(text, done, value.start)
        units.append(value)
        done = value.end
    return (*units, *_between(text, done, len(text)))


def _values(text: str) -> list[Unit]:
    """Addresses, dates, times and amounts, in order. Where two overlap, the first of these kinds wins."""
    found: list[Unit] = []
    if "@" in text or "://" in text or "www." in text:
        found += [Unit(*match.span(), ADDRESS) for match in _ADDRESS.finditer(text)]
    if "0" not in text:
        return found
    for value in _typed(text):
        if not any(other.start < value.end and value.start < other.end for other in found):
            found.append(value)
    starts, ends = {value.start for value in found}, {value.end for value in found}

    def is_in_code(value: Unit) -> bool:
        """As the date in `INV-2026-03-01`, and unlike either end of `10:00-12:00`."""
        before = value.start - 1 not in ends and _JOINED_BEFORE.search(text, max(value.start - 2, 0), value.start)
        return bool(before or (value.end + 1 not in starts and _JOINED_AFTER.match(text, value.end)))

    return sorted((one for one in found if one.kind != "date" or not is_in_code(one)), key=lambda one: one.start)


def _typed(text: str) -> Iterator[Unit]:
    prices = find_prices(text)
    yield from (Unit(price.start, price.end, "amount") for price in prices if price.sign)
    for start, end in find_dates(text):
        weekday = _WEEKDAY.search(text, max(start - _LONGEST_WEEKDAY, 0), start)
        yield Unit(weekday.start() if weekday else start, end, "date")
    for start, end in find_times(text):
        if text[max(start - 2, 0) : start] == "0T" and (zone := _ZONE.match(text, end)):
            start, end = start - 1, zone.end()
        yield Unit(start, end, "time")
    yield from (Unit(price.start, price.end, "amount") for price in prices if not price.sign)


def _between(text: str, start: int, end: int) -> Iterator[Unit]:
    if text.find("0", start, end) >= 0:
        for code in _CODE.finditer(text, start, end):
            if "0" in code[0]:
                yield from _words(text, start, code.start())
                short = len(code[0]) <= _LONGEST_NUMBER and code[0].isdigit()
                yield Unit(*code.span(), "number" if short or code["number"] else "id")
                start = code.end()
    yield from _words(text, start, end)


def _words(text: str, start: int, end: int) -> Iterator[Unit]:
    """A currency's code and the `x` of a quantity count as marks, since they label nothing."""
    for token in TOKEN.finditer(text, start, end):
        word = token[0]
        yield Unit(*token.span(), WORD if word.isalnum() and word != "x" and word not in CODES else MARK, word.lower())
