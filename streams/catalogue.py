"""Sorts and searches the catalogue: the list of templates that k people received."""

import re
from collections.abc import Iterable, Sequence

from ..models.errors import CannotRun
from ..schemas.catalogue import Entry

WHOLE_ID = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}")


def most_mail_first(entries: Iterable[Entry]) -> list[Entry]:
    """Templates that were merged into others have no mail, and come last."""
    return sorted(entries, key=lambda entry: (-entry.mails, entry.domain or "", entry.subject, entry.template))


def has_words(entry: Entry, words: Sequence[str]) -> bool:
    """Whether each word stands in the entry's id, sender, subject or sample, in any case."""
    parts = (entry.template, entry.domain, entry.sender, entry.sender_name, entry.subject, *entry.sample)
    text = "\n".join(filter(None, parts)).casefold() if words else ""
    return all(word.casefold() in text for word in words)


def one_entry(catalogue: list[Entry], part: str) -> Entry:
    """The entry whose id holds `part`."""
    found = [entry for entry in catalogue if part.lower() in entry.template]
    if len(found) > 1:
        raise CannotRun(f"{len(found):,} templates have {part!r} in their id: give more of it")
    if not found:
        raise CannotRun(f"no template in the catalogue has {part!r} in its id; one below k is not listed")
    return found[0]
