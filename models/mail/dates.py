"""Dates, as the Date header has them and as mail programs write them above a forward."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

# The starts of the months' names in the languages of Western Europe, and in Polish, Russian and Turkish.
_MONTH_NAMES = (
    "jan ene gen jän sty янв oca|feb fév fev lut фев şub|mar mär mrz maa mrt мар|apr avr abr kwi апр nis|"
    "may mai mag mei maj мая май|jun juin giu cze июн haz|jul juil lug lip июл tem|aug aoû aou ago sie авг ağu|"
    "sep set wrz сен eyl|oct okt out ott paź окт eki|nov lis ноя kas|dec dez déc dic des gru дек ara"
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split("|"), 1) for name in names.split()}
# RFC 5322's names, and others that have one meaning.
_ZONES = {"ut": 0, "utc": 0, "gmt": 0, "z": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONES |= {"pst": -8, "pdt": -7, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9}
_HALVES = {"上午": "a", "午前": "a", "오전": "a", "下午": "p", "午後": "p", "오후": "p"}

# Only what cannot be out of range, so that the usual date needs no calendar.
_STANDARD = re.compile(
    r"(?:\w{3}, )?(0?[1-9]|1\d|2[0-8]|(?:29|30)(?! [Ff])|31(?= (?:Jan|Ma|Jul|Aug|Oct|Dec))) "
    r"(\w{3}) ([12]\d{3}) ((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d) ([+-][01]\d)([0-5]\d)",
    re.ASCII,
)
_REMARK = re.compile(r"(?: ?\([^()]*\))? ?(:) ?| ?\([^()]*\)$")  # and spaces around a colon, as RFC 822 allowed
_TIME = re.compile(r"(?<![\d+:])(\d\d?)[:h](\d\d)(?::(\d\d)(?:\.\d+)?)?(?: ?([ap])\.? ?m\b\.?)?")
_SPELLED_TIME = re.compile(r"(?<=kl\. )(\d\d?)\.(\d\d)(?:\.(\d\d))?|\b(\d\d?) h (\d\d)\b")  # Nordic; Canadian French
_NAMED_ZONE = re.compile(r"\(((?:utc|gmt)(?:[+-]\d\d:\d\d)?)\) \w.*")  # Outlook: (UTC+01:00) Amsterdam, Berlin
_OFFSET = re.compile(r" ?(?:gmt|utc)? ?([+-])(\d\d?):?(\d\d)?\b| ?([a-z]{1,4})\b")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)")
_YEAR_LAST = re.compile(r"\b(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")


def iso_date(text: str, zone: tzinfo | None = None) -> str | None:
    """ISO 8601, or None for what is no date or could be two. `zone` serves where the text names none."""
    usual = _STANDARD.match(text)
    if usual and (month := _MONTHS.get(usual[2].lower())):
        day, _, year, clock, hours, minutes = usual.groups()
        return f"{year}-{month:02}-{day:0>2}T{clock}{'+00' if hours + minutes == '-0000' else hours}:{minutes}"
    text = _NAMED_ZONE.sub(r"\1", text[:200].lower().replace("\u2212", "-"))
    text = _SPELLED_TIME.sub(lambda time: ":".join(filter(None, time.groups())), text)
    try:
        return _loosely(_REMARK.sub(r"\1", text), zone)
    except ValueError:
        return None


def _loosely(text: str, zone: tzinfo | None) -> str | None:
    clock = _TIME.search(text)
    if not clock:
        day = _day(text)
        return day.date().isoformat() if day else None
    end = clock.end()
    if offset := _OFFSET.match(text, end):
        end = offset.end()
        if offset[1]:
            shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            zone = timezone(-shift if offset[1] == "-" else shift) if shift else UTC
        elif offset[4] in _ZONES:
            zone = timezone(timedelta(hours=_ZONES[offset[4]]))
        else:
            end = offset.start()
    day = _day(f"{text[: clock.start()]} {text[end:]}")
    half = clock[4] or next((half for word, half in _HALVES.items() if word in text), "")
    hour = int(clock[1]) % 12 + 12 * (half == "p") if half else int(clock[1])
    second = min(int(clock[3] or 0), 59)
    return day.replace(hour=hour, minute=int(clock[2]), second=second, tzinfo=zone).isoformat() if day else None


def _day(text: str) -> datetime | None:
    if found := _YEAR_FIRST.search(text):
        return datetime(int(found[1]), int(found[2]), int(found[3]))
    if found := _YEAR_LAST.search(text):
        first, second, year = int(found[1]), int(found[3]), _year(found[4])
        if found[2] == "." or first > 12 or first == second:
            return datetime(year, second, first)
        return datetime(year, first, second) if second > 12 else None
    # The last name wins: `mar.` is also a Tuesday.
    months = [
        month for word in re.findall(r"[^\W\d]+", text) if (month := _MONTHS.get(word[:4], _MONTHS.get(word[:3])))
    ]
    numbers = sorted(re.findall(r"\d+", text)[:2], key=lambda number: len(number) > 2)
    return datetime(_year(numbers[1]), months[-1], int(numbers[0][:3])) if months and len(numbers) == 2 else None


def _year(digits: str) -> int:
    """RFC 5322, 4.3: two digits under 50 are in this century, and other short years count from 1900."""
    year = int(digits[:5])
    return year if year >= 1000 else year + (2000 if year < 50 else 1900)
