"""The words of trips, stays and events, from each language's `trips.toml`. The English file explains every list.

Case, accents, hyphens and dots do not count, and the longest phrase at a place wins. A phrase may be in several lists.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ...languages import folders, phrase_files, read_toml
from ...languages.cldr import calendar
from ...values.normalise import any_of, plain
from ..vocabulary import expand

_LISTS = """depart arrive from to check_in check_out pick_up drop_off when side issued flight codeshare leg old was new
change next_day hotel event venue named_after at air train bus ferry car lodging nights appointment station
lodging_name common"""
LISTS = frozenset(_LISTS.split())
_PLACE_LISTS = ("cities", "airports", "airport_words")
_PUNCTUATION = str.maketrans("-'./", "    ")
_ARTICLE = re.compile("an [aeiou]")  # English, and not the German for "arriving"
_LETTER = "a-zßæа-яё"  # of the scripts that part their words by spaces


class Word(NamedTuple):
    """A listed phrase in a line, and the lists that have it."""

    start: int
    end: int
    lists: frozenset[str]


def spelling(text: str) -> str:
    """The form in which phrases are compared. Every character keeps its place."""
    return plain(text).translate(_PUNCTUATION)


@cache
def _files() -> list[dict[str, str]]:
    files = {file: read_toml(file) for file in phrase_files("trips.toml").values()}
    for file, lists in files.items():
        if unknown := lists.keys() - LISTS - set(_PLACE_LISTS):
            raise ValueError(f"{file}: no such list: {', '.join(sorted(unknown))}")
    return list(files.values())


def listed(name: str) -> Iterator[str]:
    """The phrases of one list, in all languages."""
    for lists in _files():
        yield from expand(lists.get(name, ""))


@cache
def _phrases() -> tuple[re.Pattern[str], dict[str, frozenset[str]]]:
    lists: dict[str, frozenset[str]] = {}
    for name in LISTS:
        for phrase in listed(name):
            for written in {phrase, phrase.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")}:
                key = " ".join(spelling(written).split())
                lists[key] = lists.get(key, frozenset()) | {name}
    spaced = {phrase for phrase in lists if re.match(f"[{_LETTER}]", phrase)}
    pattern = f"(?<![{_LETTER}])(?:{any_of(spaced)})(?![{_LETTER}])"
    return re.compile(f"{pattern}|{any_of(lists.keys() - spaced) or '(?!)'}"), lists


def find_words(text: str) -> list[Word]:
    pattern, lists = _phrases()
    found = (match for match in pattern.finditer(spelling(text)) if not _ARTICLE.match(match.string, match.start()))
    return [Word(match.start(), match.end(), lists[match[0]]) for match in found]


@cache
def weekdays() -> dict[str, set[int]]:
    """The days, from 0 for Monday, that each name or abbreviation may stand for."""
    days: dict[str, set[int]] = {}
    for code in folders():
        for width in ("days", "days_abbreviated"):
            for number, name in enumerate(calendar(code)[width]):
                word = spelling(name).split()[0]
                for form in (word, word[:3]):
                    days.setdefault(form, set()).add(number)
    return days
