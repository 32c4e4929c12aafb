"""Ranks templates by how much a person's label would help (active learning)."""

from collections import Counter
from collections.abc import Iterable
from math import sqrt

from ...schemas.catalogue import Entry


def worth_reviewing(entries: Iterable[Entry]) -> list[Entry]:
    """List the templates that no person has labelled, the most useful to label first.

    The score is the chance that the label is wrong, times the square root of the mail count: a large template
    matters more, but teaches the models no more. One label teaches much about a sender's similar templates, so each
    further template of that sender and category counts half.
    """

    def worth(entry: Entry) -> float:
        return (1 - entry.confidence) * sqrt(entry.mails)

    earlier: Counter[tuple[str | None, str]] = Counter()
    ranked = []
    for entry in sorted((e for e in entries if not e.pinned and e.status != "merged"), key=worth, reverse=True):
        ranked.append((worth(entry) * 0.5 ** earlier[entry.domain, entry.category], entry))
        earlier[entry.domain, entry.category] += 1
    return [entry for _, entry in sorted(ranked, key=lambda pair: -pair[0])]
