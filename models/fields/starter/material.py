"""Reads the texts in each language's `annotated/` folder. docs/languages.md describes their format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from ....schemas.event import CATEGORIES
from ....schemas.fields import Kind, ParcelStatus
from ... import languages

PARTS_FILE = "parts.txt"
_FLAGS = {"in", "failed", "courier", "plain"}
_USUAL_CATEGORY = {"payment": "finance", "bill": "service", "booking": "travel", "check-in": "travel"}

Parts = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Text:
    """One mail as written, with placeholders and alternative wordings."""

    name: str  # such as `en/shops:12`, the twelfth mail of that file
    language: str
    category: str
    kind: str | None
    parcel_status: str | None
    region: str | None
    flags: frozenset[str]
    lines: list[str]  # the subject first
    parts: Parts  # what the language's mails share: menus, small print, names


def _sections(file: Path) -> Iterator[tuple[str, list[str]]]:
    for section in re.split(r"^= ", file.read_text(encoding="utf-8-sig"), flags=re.MULTILINE)[1:]:
        head, *lines = filter(None, map(str.strip, section.splitlines()))
        yield head, lines


def _parts(file: Path) -> Parts:
    """A part is a line for each alternative or, if they are short, one line: `= name: this; that`."""
    heads = ((head.partition(": "), lines) for head, lines in _sections(file))
    return {name: lines or listing.split("; ") for (name, _, listing), lines in heads}


def _text(name: str, language: str, head: str, lines: list[str], parts: Parts) -> Text:
    label, _, subject = head.partition(": ")
    words = set(label.split())
    regions = [line.split()[0].partition("_")[2] for line in parts["locales"]]
    category, kind, status, region = (
        next((word for word in known if word in words), None)
        for known in (CATEGORIES, get_args(Kind), get_args(ParcelStatus), regions)
    )
    flags = frozenset(words - {category, kind, status, region})
    if flags - _FLAGS or not (subject and lines and (category or kind)):
        raise ValueError(f"{name} needs a category or a kind, only known flags, a subject and a body: {head!r}")
    category = category or _USUAL_CATEGORY.get(kind or "", "purchase")
    status = status or {"shipment": "in_transit", "delivery": "delivered"}.get(kind or "")
    return Text(name, language, category, kind, status, region, flags, [subject, *lines], parts)


def read_texts() -> Iterator[Text]:
    for folder in sorted(Path(languages.__file__).parent.iterdir()):
        language = folder.name
        if files := [file for file in sorted(folder.glob("annotated/*.txt")) if file.name != PARTS_FILE]:
            parts = _parts(folder / "annotated" / PARTS_FILE)
            for file in files:
                for number, (head, lines) in enumerate(_sections(file), 1):
                    yield _text(f"{language}/{file.stem}:{number}", language, head, lines, parts)
