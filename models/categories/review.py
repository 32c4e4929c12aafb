"""Which templates a person should label first."""

from collections import Counter
from collections.abc import Iterable
from math import sqrt

from ...schemas.catalogue import Entry


def worth_reviewing(entries: Iterable[Entry]) -> list[Entry]:
    """The templates without a person's label, the one whose label would help most first.

    That is the chance that its label is wrong, times the root of its mail: a large template matters more, but teaches
    the models no more. One label teaches much of a sender's like templates, so each further one counts half.
    """

    def worth(entry: Entry) -> float:
        return (1 - entry.confidence) * sqrt(entry.mails)

    earlier: Counter[tuple[str | None, str]] = Counter()
    ranked = []
    for entry in sorted((e for e in entries if not e.pinned and e.status != "merged"), key=worth, reverse=True):
        ranked.append((worth(entry) * 0.5 ** earlier[entry.domain, entry.category], entry))
        earlier[entry.domain, entry.category] += 1
    return [entry for _, entry in sorted(ranked, key=lambda pair: -pair[0])]
