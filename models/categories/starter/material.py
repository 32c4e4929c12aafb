"""Reads the example mails and phrase lists that the starter model is made from."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parseaddr
from hashlib import sha256
from pathlib import Path

from ....schemas.event import CATEGORIES

MATERIAL = Path(__file__).parent.parent / "material"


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
    for path in sorted(MATERIAL.glob("phrases/*.toml")):
        for topic, lists in tomllib.loads(path.read_text(encoding="utf-8")).items():
            if topic not in (*CATEGORIES, "offer") or not set(lists) <= {"strong", "weak"}:
                raise ValueError(f"{path}: [{topic}] is not a category with `strong` and `weak` lists")
            for strength, texts in lists.items():
                yield from (Phrase(path.stem, topic, strength, text) for text in texts)


def read_drafts() -> Iterator[Draft]:
    for path in sorted(MATERIAL.glob("mails/*/*.txt")):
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
                language=path.parent.name,
                category=category,
                offer="offer" in flags,
                sender_name=name,
                sender_address=address,
                subject=headers.pop("subject"),
                headers=headers,
                lines=[line for line in lines if not line.startswith("~ ")],
                footer=[line[2:] for line in lines if line.startswith("~ ")],
            )


def material_digest() -> str:
    """Changes whenever the material does."""
    digest = sha256()
    for path in sorted([*MATERIAL.glob("phrases/*.toml"), *MATERIAL.glob("mails/*/*.txt")]):
        digest.update(f"{path.relative_to(MATERIAL).as_posix()}\0{path.read_text(encoding='utf-8')}\0".encode())
    return digest.hexdigest()[:8]
