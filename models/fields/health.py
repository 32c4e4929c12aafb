"""Watches whether a template's mails still yield the fields that they used to.

Invariant: past a template's first mails, a field stops being expected only when a person accepts its loss.
"""

from collections.abc import Collection

from ...schemas.extraction import LearnedRule
from .bindings import SETTLED

WINDOW = 32  # latest mails by which success is judged
LOST = 8  # mails of the window without a field; the paper's hand-written rules failed on about 3% of mails
FOUND = 8  # mails in a row with it, after which a lost field counts as found again
RUN = 24  # one that is in three mails of four has such a run once in a thousand tries
_WINDOW = (1 << WINDOW) - 1
# The others come and go with a campaign, or follow from these.
_WATCHED = frozenset(
    (
        *("order_ids", "confirmation_codes", "tracking_numbers", "total", "due_date"),
        *("items", "flights", "stays", "events", "journeys"),
    )
)


def note_mail(rule: LearnedRule, names: Collection[str], taught: Collection[str]) -> bool:
    """Count a mail that yielded these fields, and these taught ones. Returns whether the catalogue's entry changes."""
    rule.mails += 1
    if rule.mails > SETTLED and not (names or taught or rule.expected or rule.found):
        return False
    before = len(rule.fields), len(rule.lost)
    for name in names:
        if name not in rule.fields:
            rule.fields.append(name)
    watched = _WATCHED.intersection(names).union(taught) if taught else _WATCHED.intersection(names)
    if rule.mails <= SETTLED and rule.attempts < SETTLED:
        rule.expected = sorted(watched if rule.mails == 1 else watched.intersection(rule.expected))
    elif rule.found or not watched.issubset(rule.expected):
        _note_newcomers(rule, watched)
    if rule.expected and rule.mails > 2:
        missing = [] if watched.issuperset(rule.expected) else [name for name in rule.expected if name not in watched]
        rule.attempts += 1
        rule.latest = (rule.latest << 1 | bool(missing)) & _WINDOW
        if missing or rule.missed:
            _note_missing(rule, missing)
    return before != (len(rule.fields), len(rule.lost))


def _note_newcomers(rule: LearnedRule, watched: frozenset[str]) -> None:
    """A field that the first mails lacked is expected once many mails in a row have had it."""
    for name in sorted(watched.union(rule.found).difference(rule.expected)):
        run = rule.found.pop(name, 0) + 1
        if name in watched and run >= RUN:
            rule.expected.append(name)
        elif name in watched:
            rule.found[name] = run


def _note_missing(rule: LearnedRule, missing: list[str]) -> None:
    for name in dict.fromkeys((*missing, *rule.missed)):
        bits = rule.missed[name] = (rule.missed.get(name, 0) << 1 | (name in missing)) & _WINDOW
        if name not in rule.lost:
            if bits.bit_count() >= LOST:
                rule.lost.append(name)
            elif not bits:
                del rule.missed[name]
        elif not bits % (1 << FOUND):
            rule.lost.remove(name)
            del rule.missed[name]


def accept_loss(rule: LearnedRule, name: str) -> None:
    """Stop expecting a field, and stop counting the mails that lacked only that."""
    for names in (rule.expected, rule.lost, rule.fields):
        if name in names:
            names.remove(name)
    rule.missed.pop(name, None)
    rule.latest = 0
    for bits in rule.missed.values():
        rule.latest |= bits


def success(rule: LearnedRule) -> float | None:
    """The share of the latest mails that yielded every expected field."""
    return round(1 - rule.latest.bit_count() / min(rule.attempts, WINDOW), 3) if rule.attempts else None
