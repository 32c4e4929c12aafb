"""Reads the offer in a mail's pictures. OCR loses spaces and splits lines, so its text is repaired first."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from ...schemas.fields import Fields
from ...schemas.shape import Shape
from ..values.normalise import plain
from .forms import Form
from .offers import LONGEST_TEXT, PICTURE_LINES, ROLES, read_offer
from .page import Page
from .vocabulary import CUES, vocabulary

_DANGLING = re.compile(r"(?:.* )?-?[$€£]?[0-9]+ ?[%$€£]?")
_RUN_TOGETHER = re.compile(r"(?<=%)(?=[^\W\d])|(?<=[0-9])(?=(?:off|rabatt)\b)", re.IGNORECASE)
_GLUED_DATE = re.compile(r"(?<=[0-9])(?=[^\W\d]{3})|(?<=[^\W\d]{3})(?=[0-9])")
_OFFER = CUES["offer"]


def read_pictures(shape: Shape, lines: Sequence[str], offered: bool) -> Fields | None:
    """The offer in lines that OCR has read."""
    page = Page(shape, _mend(tuple(lines[:PICTURE_LINES])))
    return read_offer(page, offered or bool(page.cues & _OFFER))


@lru_cache(maxsize=1024)
def _mend(lines: tuple[str, ...]) -> list[str]:
    """Put back the spaces that OCR loses around labels, and join a large "20%" to the words beneath it."""
    mended: list[str] = []
    for line in lines:
        line = _space_labels(_RUN_TOGETHER.sub(" ", line[: 4 * LONGEST_TEXT]))
        if mended and _DANGLING.fullmatch(mended[-1]) and Form(line).cues & _OFFER:
            mended[-1] += " " + line
        else:
            mended.append(line)
    return mended


def _space_labels(line: str) -> str:
    pattern, spellings = _squashed()
    for match in reversed(list(pattern.finditer(plain(line)))):
        role, spelling = spellings[match[0].replace(" ", "")]
        before, rest = line[: match.start()], line[match.end() :]
        if role == "expires":
            line = f"{before} {spelling} {_GLUED_DATE.sub(' ', rest)}"
        elif not rest[:1].isalpha() or re.match(r"[A-Z]+[0-9]|[A-Z]{5}", rest):
            line = f"{before} {spelling} {rest}" if _may_precede(before) else line
    return line


def _may_precede(before: str) -> bool:
    """Whether a label may start after this text: "USECODE" has lost a space, and "BARCODE" has not."""
    return not plain(before).endswith(("bar", "qr", "zip", "post", "de", "en", "uni", "pass")) or before.endswith(" ")


@cache
def _squashed() -> tuple[re.Pattern[str], dict[str, tuple[str, str]]]:
    labels = [(role, text) for role, text in vocabulary().labels.values() if role in ROLES and len(text) >= 4]
    spellings = {plain(text).replace(" ", ""): (role, text) for role, text in labels}
    patterns = sorted((plain(text).replace(" ", " ?") for _, text in labels), key=len, reverse=True)
    return re.compile("|".join(patterns)), spellings
