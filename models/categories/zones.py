"""Splits a mail's word stems into zones, such as subject, body and footer. The work is capped for long mail."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from ...schemas.shape import BOLD, CELL, HIDDEN, LARGE, Shape
from ..languages import word_lists
from ..values.calendar import month_names, weekday_names
from ..values.normalise import any_of
from .banners import banner_text
from .words import GAP, NUMBER, Keep, stem_set, stems

BODY_WORDS = 400  # a mail says what it is early, and each word costs about 2 us
FOOTER_WORDS = 100
PICTURE_WORDS = 80
LEAF_CHARACTERS = 2500
DATE_REACH = 5  # words on either side of a date or a time

_FOOTER = re.compile(any_of(word_lists("text")["footer"]))
_NUMERIC_DATE = re.compile(r"\d\d?:\d\d|\d\d?[./-]\d\d?[./-]\d\d")
_CALENDAR_WORDS = stem_set(month_names("features") | weekday_names())


@dataclass(slots=True)
class Zones:
    """Stems, by zone. The bold and near-a-date words are in the body too."""

    subject: list[str]
    body: list[str] = field(default_factory=list)
    bold: list[str] = field(default_factory=list)
    footer: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)  # read from pictures, and alt texts
    banners: list[str] = field(default_factory=list)  # read from pictures alone
    near_date: list[str] = field(default_factory=list)
    text: str = ""  # the part of the body that was read, a leaf a line
    characters: int = 0  # in the whole mail


def read_zones(shape: Shape, picture_text: Sequence[str] = (), keep: Keep | None = None) -> Zones:
    zones = Zones(stems(shape.subject[:300], keep))
    leaves, body = shape.leaves, zones.body
    ends = list(accumulate(map(len, leaves)))
    zones.characters = ends[-1] if ends else 0
    footer = _footer_start(leaves, ends)
    read = []
    for leaf, mark, parting in zip(leaves[:footer], shape.marks, shape.layout.breaks, strict=False):
        read.append(leaf[:LEAF_CHARACTERS])
        words = stems(read[-1], keep)
        if parting >= CELL and shape.layout.html and body[-1:] != ["%"]:
            body.append(GAP)  # no phrase runs from one cell into the next, but for a headline such as 50% | OFF
        body += words
        if mark & (BOLD | LARGE) and not mark & HIDDEN:
            zones.bold += [*words[:30], GAP]
        if len(body) > BODY_WORDS or len(read) > BODY_WORDS:
            break
    zones.text = "\n".join(read)
    zones.footer = stems(" ".join(leaves[footer : footer + 40])[: FOOTER_WORDS * 7], keep)
    zones.banners = stems(banner_text(picture_text)[: PICTURE_WORDS * 7], keep)
    zones.pictures = [*zones.banners, GAP]
    for line in dict.fromkeys(image.alt for image in shape.images[:40] if image.alt):
        if len(zones.pictures) < PICTURE_WORDS:
            zones.pictures += [*stems(line[:300], keep), GAP]
    zones.near_date = _near_dates(body, zones.text, keep) + _near_dates(zones.pictures, "\n".join(picture_text), keep)
    return zones


def _footer_start(leaves: list[str], ends: list[int]) -> int:
    """Find the first leaf of small print within the mail's last two thirds and its last 3,000 characters."""
    if not ends:
        return 0
    first = bisect_left(ends, max(ends[-1] // 3, ends[-1] - 3000)) + 1
    tail = "\n".join(leaves[first:]).lower()
    found = _FOOTER.search(tail)
    return first + tail.count("\n", 0, found.start()) if found else len(leaves)


def _near_dates(words: list[str], text: str, keep: Keep | None) -> list[str]:
    near: list[str] = []
    for at in [at for at, word in enumerate(words) if word in _CALENDAR_WORDS][:6]:
        if NUMBER in words[max(at - 2, 0) : at + 3]:
            near += words[max(at - DATE_REACH, 0) : at] + words[at + 1 : at + 1 + DATE_REACH]
    for _, date in zip(range(4), _NUMERIC_DATE.finditer(text), strict=False):
        before = text[max(date.start() - 60, 0) : date.start()].split()[-DATE_REACH:]
        after = text[date.end() : date.end() + 60].split()[:DATE_REACH]
        near += stems(" ".join(before + after), keep)
    return [word for word in near if word not in _CALENDAR_WORDS]
