"""Days that mail gives by their distance from its own date: "tomorrow", "Sunday", "7 days".

These words are common in prose. Ask for them only beside a phrase that announces a day, such as "ends".
"""

import re
from calendar import monthrange
from datetime import date

from ..languages import folders, meanings, word_lists
from ..languages.cldr import calendar
from .dates import Span
from .normalise import LETTER, any_of, plain

_WORDS = {name: [*map(plain, words)] for name, words in word_lists("relative").items()}
_DAYS_AHEAD = {word: days for days, name in enumerate(("yesterday", "today", "tomorrow"), -1) for word in _WORDS[name]}
_HOURS = {word: hours for name, hours in (("hours", 1), ("days", 24), ("weeks", 168)) for word in _WORDS[name]}
_WEEKDAYS = {plain(name): number for code in folders() for number, name in enumerate(calendar(code)["days"])}
_WEEKDAYS |= {word: _WEEKDAYS[name] for name in _WORDS.keys() & _WEEKDAYS.keys() for word in _WORDS[name]}
_COUNTS = {plain(word): count for word, count in meanings("counts").items()}
_RELATIVE = re.compile(
    rf"""(?:(?<!{LETTER})(?P<word>{any_of([*_DAYS_AHEAD, *_WEEKDAYS, *_WORDS["month_end"]])})
    |(?P<count>(?<![0-9.,:/月])[0-9]{{1,3}}|(?<!{LETTER})(?:{any_of(_COUNTS)})(?=[-\ ]))[-\ ]?
    (?P<unit>{any_of(_HOURS)}))(?!{LETTER}|[0-9]{{2}})""",
    re.VERBOSE,
)


def find_relative_days(text: str) -> list[Span]:
    return [match.span() for match in _RELATIVE.finditer(plain(text))]


def parse_relative_day(text: str, sent: date | None) -> str | None:
    """The first such day in a text, in ISO 8601. A weekday is the next one, which may be the day `sent`."""
    match = _RELATIVE.search(plain(text))
    if not match or not sent or sent.year > date.max.year - 20:
        return None
    if match["count"]:
        days = int(_COUNTS.get(match["count"], match["count"])) * _HOURS[match["unit"]] // 24
    elif match["word"] in _WEEKDAYS:
        days = (_WEEKDAYS[match["word"]] - sent.weekday()) % 7
    elif match["word"] in _WORDS["month_end"]:
        days = monthrange(sent.year, sent.month)[1] - sent.day
    else:
        days = _DAYS_AHEAD[match["word"]]
    return date.fromordinal(max(sent.toordinal() + days, 1)).isoformat()
