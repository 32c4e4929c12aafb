"""Sorts, searches and sums up the catalogue: the list of templates that k people received.

`report/report.js` searches the report's own copy in the same way, and the browser tests hold the two together.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..models.errors import CannotRun
from ..schemas.catalogue import Entry
from ..schemas.web import Filters, Overview

WHOLE_ID = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}")
SUBJECT_SHARE = 0.6  # of a template's fixed subject words, that a pasted subject must have
_ACCENTS = re.compile("[\u0300-\u036f]")
# All but letters, digits, and the marks that scripts from Devanagari to Khmer write their vowels with.
_BETWEEN_WORDS = re.compile(r"(?:[^\w\u0900-\u17ff\u3099\u309a]|_)+")
_ASCII_WORDS = bytes(code if chr(code).isalnum() and code < 128 else 32 for code in range(256))


class NoSuchTemplate(CannotRun):
    """The catalogue has no entry, or several, for a part of an id."""


class Searchable(NamedTuple):
    """An entry with its words, each after a space. `text` holds all of them, and the id."""

    entry: Entry
    sender: str
    subject: str
    text: str


def searchable(entry: Entry) -> Searchable:
    sender, subject = _spaced(entry.domain, entry.sender, entry.sender_name), _spaced(entry.subject)
    return Searchable(entry, sender, subject, sender + subject + _spaced(entry.template, *entry.sample))


def _spaced(*texts: str | None) -> str:
    """In lower case, without accents and punctuation."""
    text = " " + " ".join(filter(None, texts))
    if text.isascii():
        return text.lower().encode().translate(_ASCII_WORDS).decode()
    return _BETWEEN_WORDS.sub(" ", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def most_mail_first(entries: Iterable[Entry]) -> list[Entry]:
    """Templates that were merged into others have no mail, and come last."""
    return sorted(entries, key=mail_order)


def mail_order(entry: Entry) -> tuple[int, str, str, str]:
    return -entry.mails, entry.domain or "", entry.subject, entry.template


def search(items: Sequence[Searchable], query: str) -> list[Entry]:
    """The entries that hold every word, those first where it starts a word of the sender, then of the subject.

    If there are none, the query is taken for a real subject, whose varying words no entry holds.
    """
    words = list(dict.fromkeys(_spaced(query).split()))
    holding = items
    for word in words:
        holding = [item for item in holding if word in item.text]
    if holding:
        ranks = [0] * len(holding)
        for start in (f" {word}" for word in words):
            ranks = [
                rank + (0 if start in sender else 1 if start in subject else 2 if start in text else 3)
                for rank, (_, sender, subject, text) in zip(ranks, holding, strict=True)
            ]
        return [holding[at].entry for at in sorted(range(len(holding)), key=ranks.__getitem__)]
    asked, alike = set(words), []
    for item in items:
        fixed = item.subject.split()
        if (shared := len(asked.intersection(fixed))) and shared >= SUBJECT_SHARE * len(set(fixed)):
            alike.append((shared, item.entry))
    return [entry for _, entry in sorted(alike, key=lambda pair: -pair[0])]


def _health(entry: Entry) -> float:
    """Failing templates first, and last those that have nothing to extract."""
    success = entry.extraction_success if entry.rule_success is None else entry.rule_success
    return (2 if success is None else success) - 2 * (entry.extraction == "failing" or entry.rule_failing)


_ORDERS: dict[str, Callable[[Entry], float]] = {
    "mails": lambda entry: -entry.mails,
    "confidence": lambda entry: entry.confidence,
    "health": _health,
}


def matching(items: Sequence[Searchable], filters: Filters) -> list[Entry]:
    for name in ("domain", "category", "status"):
        if wanted := getattr(filters, name):
            items = [item for item in items if getattr(item.entry, name) == wanted]
    found = search([item for item in items if item.entry.offer] if filters.offers else items, filters.q)
    return sorted(found, key=_ORDERS[filters.sort]) if filters.sort else found


def overview(entries: Sequence[Entry], whole: Sequence[Searchable]) -> Overview:
    """What the charts show of some entries of a catalogue."""
    categories = Counter[str]()
    traffic: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))
    for entry in entries:
        categories[entry.category] += entry.mails
        days = traffic[entry.category]
        for day, mails in entry.traffic.items():
            days[day] += mails
    return Overview(
        catalogue=len(whole),
        all_categories=sorted({item.entry.category for item in whole}),
        templates=len(entries),
        domains=len({entry.domain for entry in entries}),
        x_clusters=sum(entry.x_cluster_count for entry in entries),
        stripped=sum(entry.stripped_count for entry in entries),
        m_clusters=sum(len(entry.m_clusters) for entry in entries),
        categories=dict(categories),
        traffic={category: dict(days) for category, days in traffic.items()},
    )


def one_entry(catalogue: Iterable[Entry], part: str) -> Entry:
    """The entry whose id holds `part`."""
    found = [entry for entry in catalogue if part.lower() in entry.template]
    if len(found) > 1:
        raise NoSuchTemplate(f"{len(found):,} templates have {part!r} in their id: give more of it")
    if not found:
        raise NoSuchTemplate(f"no template in the catalogue has {part!r} in its id; one below k is not listed")
    return found[0]
