"""The date of a mail: from its Date header, or from the block that a mail program writes above a forward."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import lru_cache

from ..languages import word_lists
from ..values.calendar import month_numbers
from ..values.dates import parse_date
from ..values.normalise import plain

_MONTHS = month_numbers(all_abbreviations=True)
_HALVES = {word: half[0] for half in ("am", "pm") for word in word_lists("dates")[half]}
# RFC 5322's names, and others that have one meaning.
_ZONES = {"ut": 0, "utc": 0, "gmt": 0, "z": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONES |= {"pst": -8, "pdt": -7, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9}
_SPELLED_TIME = re.compile(r"(?<=kl\. )(\d\d?)\.(\d\d)(?:\.(\d\d))?|\b(\d\d?) h (\d\d)\b")  # Nordic; Canadian French
_TIME = re.compile(
    r"(?<![\d+:])(?P<hour>\d\d?)[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
    r"(?: ?\(?(?:gmt|utc)? ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b"
    rf"| ?\(?(?P<zone>{'|'.join(_ZONES)})\b)?(?:\).*)?"  # Outlook writes `(UTC+01:00) Amsterdam, Berlin`
)


@lru_cache(maxsize=256)  # a busy server stamps many mails with the same second
def header_date(text: str) -> str | None:
    """A Date header in ISO 8601, or None if it is not an RFC 5322 date."""
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return (moment.replace(tzinfo=UTC) if "-0000" in text else moment).isoformat()  # RFC 5322, 3.3: -0000 is UTC


def quoted_date(text: str, zone: tzinfo | None = None) -> str | None:
    """A date written for people, in ISO 8601; None if it is no date or could be two. `zone` is the default zone."""
    text = _SPELLED_TIME.sub(lambda time: ":".join(filter(None, time.groups())), plain(text[:200]))
    day, clock = _day(_TIME.sub(" ", text)), _TIME.search(text)
    if not day or not clock:
        return day
    half = clock["half"] or next((half for word, half in _HALVES.items() if word in text), "")
    hour = int(clock["hour"]) % 12 + 12 * (half == "p") if half else int(clock["hour"])
    try:
        if clock["sign"] or clock["zone"]:
            shift = timedelta(hours=int(clock["hours"] or _ZONES[clock["zone"]]), minutes=int(clock["minutes"] or 0))
            zone = timezone(-shift if clock["sign"] == "-" else shift)
        minute, second = int(clock["minute"]), min(int(clock["second"] or 0), 59)
        return datetime.fromisoformat(day).replace(hour=hour, minute=minute, second=second, tzinfo=zone).isoformat()
    except ValueError:
        return None


def _day(text: str) -> str | None:
    months = [_MONTHS[word] for word in re.findall(r"[^\W\d]+", text) if word in _MONTHS]
    numbers = sorted(re.findall(r"\d+", text)[:2], key=lambda number: len(number) > 2)
    if months and len(numbers) == 2:  # the last name wins, since `mar.` is also a Tuesday
        return parse_date(f"{numbers[0]}.{months[-1]}.{numbers[1]}")
    return parse_date(re.sub(r" ?[.年년月월] ?", ".", text))
