"""Reads the example mails and phrase lists that the starter model is made from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parseaddr
from hashlib import sha256
from pathlib import Path

from ....schemas.event import CATEGORIES
from ...languages import folders, phrase_files, read_toml

BOILERPLATE = "boilerplate.txt"


@dataclass(frozen=True, slots=True)
class Draft:
    """An example mail as written: no more than its words."""

    language: str
    category: str
    offer: bool
    sender_name: str
    sender_address: str
    subject: str
    headers: dict[str, str]
    lines: list[str]  # `# ` opens a heading, and ` | ` parts cells
    footer: list[str]


@dataclass(frozen=True, slots=True)
class Phrase:
    language: str
    topic: str  # a category, or `offer`
    strength: str
    text: str


def read_phrases() -> Iterator[Phrase]:
    for language, path in phrase_files("categories.toml").items():
        for topic, lists in read_toml(path).items():
            if topic not in (*CATEGORIES, "offer") or not set(lists) <= {"strong", "weak"}:
                raise ValueError(f"{path}: [{topic}] is not a category with `strong` and `weak` lists")
            for strength, texts in lists.items():
                yield from (Phrase(language, topic, strength, text) for text in texts)


def _mail_files() -> list[tuple[str, Path]]:
    """Each file of example mails, with its language. A language may have these and no lists."""
    roots = {folder.parent for folder in folders().values()}
    return sorted((path.parent.parent.name, path) for root in roots for path in root.glob("*/mails/*.txt"))


def read_drafts() -> Iterator[Draft]:
    for language, path in _mail_files():
        for text in re.split(r"^=== ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            head, _, body = text.partition("\n\n")
            label, *fields = head.splitlines()
            category, *flags = label.split()
            headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in fields)}
            if category not in CATEGORIES or not {"from", "subject"} <= headers.keys():
                raise ValueError(f"{path}: a mail lacks a known category, From or Subject: {head!r}")
            name, address = parseaddr(headers.pop("from"))
            lines = [line for line in body.splitlines() if line.strip()]
            yield Draft(
                language=language,
                category=category,
                offer="offer" in flags,
                sender_name=name,
                sender_address=address,
                subject=headers.pop("subject"),
                headers=headers,
                lines=[line for line in lines if not line.startswith("~ ")],
                footer=[line[2:] for line in lines if line.startswith("~ ")],
            )


def read_boilerplate() -> dict[str, list[str]]:
    """Lines that machine mail of any category may have, by language."""
    return {code: path.read_text(encoding="utf-8").splitlines() for code, path in phrase_files(BOILERPLATE).items()}


def material_digest() -> str:
    """Changes whenever the material does."""
    digest = sha256()
    files = {f"mails/{code}/{path.name}": path for code, path in _mail_files()}
    files |= {f"phrases/{code}.toml": path for code, path in phrase_files("categories.toml").items()}
    files |= {f"boilerplate/{code}": path for code, path in phrase_files(BOILERPLATE).items()}
    for name, path in files.items():
        digest.update(f"{name}\0{path.read_text(encoding='utf-8')}\0".encode())
    return digest.hexdigest()[:8]
