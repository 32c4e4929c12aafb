"""Learns where a template's mails keep their values, applies that rule, and tracks its success rate.

A rule says, for each label that the template's mails have, how far from it the value stands, or that it has none.
Invariants:
- A rule holds numbers only: a label is the number of a phrase of our own vocabulary, never text of the mail.
  So it may also learn at once from a mail outside the sample that it did not fit.
- A rule gives up, and the mail is searched like a first one, when a label is new to it, when a value is not where it
  was, or when a label that had none has one. So following a rule does not lose a labelled value that a search
  would find. For what has no label (a list without a head, a link), the first mails and the sample are searched too.
- Labels are found wherever they stand, so an added block or a longer list moves nothing.
"""

from collections.abc import Collection
from typing import cast

from msgspec import Struct

from ...schemas.extraction import LearnedRule
from ...schemas.fields import Fields
from ..tables import is_junk
from .items import Judge, PlacedItem
from .labels import Caption
from .numbers import is_credible
from .page import Find, Found, Page, by_forms
from .pairs import locate, pair, take
from .reading import Reading, read_page, wanted

READY = 2  # mails before a rule is followed; giving up is safe, so few are needed
SETTLED = 8  # first mails that are searched too, and that decide which fields every mail should yield
LABELS = 256  # in one rule
BUILDS = 16  # of item rows
VOTES = 12  # rows of one build that the junk filter is asked about
WINDOW = 32  # latest attempts by which success is judged
FALLEN, RECOVERED = 8, 2  # failures in the window; the paper's hand-written rules failed on about 3% of mails
_MAIN = ("order_ids", "confirmation_codes", "tracking_numbers", "total", "items", "flights", "stays", "events")
IDLE, MOVING = 0, -1  # in place of an offset: the label has no value, or has it above or at differing distances


class _Followed(Struct, frozen=True, gc=False):
    """What a rule's category and offsets make of a run of forms."""

    category: str
    offsets: dict[int, int]
    wanted: bool  # False where such a mail can have no fields but an offer's
    found: Found | None  # None where the rule does not fit


def search(rule: LearnedRule, page: Page, category: str, learning: bool = False) -> Reading:
    """Read a page as the first mail of a template is read. With `learning`, the rule takes in what was found."""
    labels, finds, found = _paired(page, category)
    if labels is None:
        reading = Reading(Fields())
    else:
        reading = read_page(page, found, category, _judge_rows(rule, learning), links=True)
    if learning:
        rule.category = category
        _learn(rule, page, labels or [], finds, reading)
    return reading


@by_forms
def _paired(page: Page, category: str) -> tuple[list[tuple[int, Caption]] | None, list[Find], Found]:
    labels = wanted(page, category)
    finds = pair(page, labels or ())
    return labels, finds, _by_role(page, finds, category)


def apply(rule: LearnedRule, page: Page) -> Reading | None:
    """Read a page by its template's rule. None if the rule does not fit."""
    followed = cast("_Followed | None", page.memo.get(_follow))
    if followed is None or followed.category != rule.category or followed.offsets != rule.offsets:
        followed = page.memo[_follow] = _follow(page, rule)
    if not followed.wanted:
        return Reading(Fields())
    if (found := followed.found) is None:
        return None
    reading = read_page(page, found, rule.category, _judge_rows(rule, False) if rule.items else None, rule.links)
    for name in rule.expected:
        if name in rule.anchors and not getattr(reading.fields, name):
            return None  # it may stand in a link this time
    return reading


def _follow(page: Page, rule: LearnedRule) -> _Followed:
    labels = wanted(page, rule.category)
    found = None if labels is None else _by_offsets(page, labels, rule)
    return _Followed(rule.category, rule.offsets.copy(), labels is not None, found)


def _by_offsets(page: Page, labels: list[tuple[int, Caption]], rule: LearnedRule) -> Found | None:
    finds: list[Find] = []
    for line, label in labels:
        offset = rule.offsets.get(label.anchor)
        if offset is None:
            if label.sure:
                return None
        elif label.spans:
            for span in label.spans:
                finds.append(Find(label.role, line, span, label.anchor))
        elif line and label.type != "column":
            values = take(page, line, label, 1 if offset == 1 else locate(page, line, label))
            if bool(values) == (offset == IDLE) and offset != MOVING:
                return None
            finds += values
    return _by_role(page, finds, rule.category)


def _by_role(page: Page, finds: list[Find], category: str) -> Found:
    found: Found = {}
    for find in finds:
        if is_credible(page, find, category):
            found.setdefault(find.role, []).append(find)
    return found


def _learn(
    rule: LearnedRule, page: Page, labels: list[tuple[int, Caption]], finds: list[Find], reading: Reading
) -> None:
    found = {(find.line - find.offset, find.anchor): find.offset for find in reversed(finds)}
    for line, label in labels:
        if label.sure and (len(rule.offsets) < LABELS or label.anchor in rule.offsets):
            offset = found.get((line, label.anchor), IDLE)
            rule.offsets[label.anchor] = offset if rule.offsets.get(label.anchor, offset) == offset else MOVING
    for name, places in reading.places.items():
        if places:
            rule.anchors[name] = places[0].anchor
    rule.items |= bool(reading.rows)
    rule.links |= reading.linked
    if (order := page.shown_order()) is not None:
        rule.day_first = order


def _judge_rows(rule: LearnedRule, learning: bool) -> Judge:
    """The junk filter, decided for all rows of one build in a template by the first few of them."""
    votes = rule.rows if learning else dict(rule.rows)

    def judge(build: str, page: Page, row: PlacedItem) -> bool:
        kept, junk = votes.get(build, (0, 0))
        if kept + junk < VOTES and (learning or build not in rule.rows):
            kept, junk = (kept, junk + 1) if is_junk(row.cells(page)) else (kept + 1, junk)
            if len(votes) < BUILDS or build in votes:
                votes[build] = kept, junk
        return kept >= junk

    return judge


def note_fields(rule: LearnedRule, names: Collection[str], studied: bool) -> bool:
    """Take in the names of the fields that a mail yielded. Returns whether one of them is new."""
    if studied:
        if rule.studied < SETTLED:
            rule.expected = [name for name in (rule.expected if rule.studied else _MAIN) if name in names]
        rule.studied += 1
    known = len(rule.fields)
    for name in names:
        if name not in rule.fields:
            rule.fields.append(name)
    return len(rule.fields) > known


def note_attempt(rule: LearnedRule, succeeded: bool) -> bool:
    """Count an attempt, and start afresh if success has fallen. Returns whether the rule's state changed."""
    rule.attempts += 1
    rule.latest = (rule.latest << 1 | (not succeeded)) & (1 << WINDOW) - 1
    failures = rule.latest.bit_count()
    if failures >= FALLEN and not succeeded and rule.studied >= SETTLED:
        rule.offsets, rule.anchors, rule.rows, rule.fields, rule.expected = {}, {}, {}, [], []
        rule.studied, rule.items, rule.links, rule.failing = 0, False, False, True
        return True
    if rule.failing and failures <= RECOVERED:
        rule.failing = False
        return True
    return False


def success(rule: LearnedRule) -> float | None:
    """The share of the latest attempts that succeeded."""
    return round(1 - rule.latest.bit_count() / min(rule.attempts, WINDOW), 3) if rule.attempts else None
