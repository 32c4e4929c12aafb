"""Weighs what a mail's sentences say has happened.

Each sentence votes for outcomes by the rules below. A vote counts most in the subject, then near the top and beside
the total. Of several votes for one outcome the strongest counts in full and the others in part, so that a long footer
cannot outvote a headline. The weights are set by judgement, and checked on generated mail (docs/kinds.md).
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, compress, count
from operator import attrgetter

from msgspec import Struct

from ...schemas.shape import HIDDEN, QUOTED, STRUCK
from .concepts import statements
from .forms import Form
from .page import Page

# Concepts of one sentence (`+`: all of them; `|`: any), and the votes that they give. The first rule that fits uses
# its concepts up. 1 is a hint, 3 a plain statement, and 5 news that overrides the order or booking that it is about.
# Beside kinds and parcel statuses, a vote may be for `nothing`, for `in` or `out`, or for `unpaid`: no money moves.
# One for `missed` is for `problem` if the mail is about a parcel, and one for `trial` is for `bill` if it has a total.
# One for `appeal` counts against a parcel that has no number: charities write of the parcels that they deliver.
# One for `secret` is a vote for `nothing` where a one-time code stands by, and not just a warning about them.
_RULES = """
no_deal: nothing 6
cart: nothing 3.5
appeal: appeal 3
secret|code + approve: secret 10
secret + payment|transaction|purchase: secret 10
secret + warning: secret 4
secret: secret 8
habit + delivered|shipped|in_transit: nothing 1
refunded + failed: refund 6, in 3
extra + on_site|unpaid: unpaid 0
on_site + payment|paid|charge|charged|due|will paid|will charge|will charged|will due: unpaid 5
unpaid: unpaid 5
parcel + failed|not done: problem 5
failed + payment|repaid|transaction|purchase|card|charge|charged|order|booking: nothing 7
failed: nothing 3
payment|repaid|bill + not received|not paid: bill 4
payment|repaid|transaction|purchase|charged + not done|not charged|not charge: nothing 7
card + not charge: nothing 7
will refunded|refunded + cancelled: refund 3, cancellation 5
refunded|will refunded: refund 6, in 3
refund + done|sent|credited|received|will credited|will done|arrived|you_received|paid: refund 6
refund: refund 3
will refund: refund 2
transaction|payment|repaid + cancelled: cancellation 5, unpaid 3
cancelled: cancellation 6
sold: order 4, in 6
problem|will problem: problem 6
missed: missed 6
trial|will trial: trial 4
not delivered: problem 6
parcel|order + not expected: problem 6
parcel|order|expected|in_transit + delayed|will delayed: problem 7
pickup: ready_for_pickup 6
will pickup: in_transit 1.5
collected: delivered 5
parcel + will delivered|will arrived|will expected|expected: in_transit 4
will delivered|will expected|will in_transit: in_transit 2
delivered: delivered 5
parcel|order|purchase + arrived: delivered 5
shipped|in_transit: in_transit 4.5
will shipped|not shipped: order 2
order + will sent: order 2
parcel|order|purchase + sent: in_transit 4.5
parcel + received: in_transit 2
expected: in_transit 1
delayed: problem 1
check_in: check-in 5
will charged|will charge: bill 4
not charged: unpaid 2
due|will due: bill 4
payment|repaid + will done|will paid: bill 3
repaid|payment + credited + card: payment 4, out 5
repaid + credited: payment 4, out 1, in 1
credited + card: refund 4
charged: payment 4, out 4
to_you + arrived|received|you_received|sent|credited: payment 4, in 5
credited: payment 4, in 4
will credited: payment 3, in 3
you_received + payment|transaction|repaid: payment 4, in 4
you_received: in 2
transaction + received: payment 3, in 3
repaid + done|received|paid: payment 4.5, out 3
payment + done|received|paid: payment 4, out 0.5
bill + paid|charged: payment 5, out 2
transaction|payment + sent: payment 3, out 2
transaction + done: payment 3
ordered: order 4
booked: booking 3
booking + done|received|ready: booking 4
order + done|received: order 4
purchase + done: order 3, payment 2.5, out 2
receipt: payment 3
bill + ready|done: bill 4
bill: bill 2.5
booking: booking 2
order: order 1.5
purchase: order 1, payment 1, out 1
parcel: in_transit 1.5
paid: payment 1.5, out 1
transaction: payment 1.5
payment|repaid: payment 1
charge: payment 0.5, out 1
from_you: out 2
to_you: in 1
"""
SUBJECT, TOP, PREVIEW, BESIDE_TOTAL = 2.5, 1.5, 0.5, 1.2  # what a vote is multiplied by
HALVED_AFTER = 500  # characters: about the greeting, the headline and the first paragraph
READ = 2500  # characters; further down stands small print
REPEATED = 0.25  # the share of a vote that counts beside a stronger one for the same outcome
_STAGES = frozenset(("ordered", "order", "shipped", "sent", "in_transit", "delivered", "pickup"))
_LONGEST_STAGE = 28  # characters of one step of a progress bar
_ONE_TIME_CODE = re.compile(r"(?<![a-zA-Z0.,/*#$€£₹-])(?<!0 )(?:0{5,8}|000[ -]000|^0000$)(?![a-zA-Z0]|[.,/ -]0)")
_WRAPPED = 6  # the most lines that are joined into one passage
_STEP = re.compile(r" [>|›»→·•-]+ ")

Votes = dict[str, float]


def _rule(text: str) -> tuple[list[frozenset[str]], Votes]:
    concepts, votes = text.split(": ")
    needs = [frozenset(choices.split("|")) for choices in concepts.split(" + ")]
    return needs, {outcome: float(weight) for outcome, weight in map(str.split, votes.split(", "))}


RULES = [*map(_rule, _RULES.strip().splitlines())]


@lru_cache(maxsize=4096)
def _sentence_votes(stated: tuple[str, ...]) -> Votes:
    left, votes = set(stated), defaultdict[str, float](float)
    if {"charged", "credited"} <= left:  # the two sides of a transfer: the reader's is "yours", or else comes first
        outgoing = "from_you" in left or ("to_you" not in left and stated.index("charged") < stated.index("credited"))
        left -= {"credited", "to_you"} if outgoing else {"charged"}
    elif {"from_you", "credited"} <= left and "to_you" not in left:
        left = left - {"credited"} | {"charged"}
    for needs, given in RULES:
        if not any(map(left.isdisjoint, needs)):
            left.difference_update(*needs)
            for outcome, weight in given.items():
                votes[outcome] = max(votes[outcome], weight)
            if given.get("nothing", 0) > 5:
                break  # the rest of the sentence describes what did not happen
    return dict(votes)


@lru_cache(maxsize=4096)
def _text_votes(text: str) -> tuple[tuple[str, float], ...]:
    if len(steps := _STEP.split(text)) > 2 and sum(bool(_stage(step)) for step in steps) > 2:
        return ()  # a progress bar
    if text.count(" | ") > 2 and "0" not in text:
        return ()  # a menu
    return tuple(vote for stated in statements(text) for vote in _sentence_votes(stated).items())


def _stage(text: str) -> tuple[str, ...]:
    """The concepts of a text that could be a step of a progress bar."""
    said = statements(text) if len(text) <= _LONGEST_STAGE and "0" not in text else []
    return next((stated for stated in said if not _STAGES.isdisjoint(stated)), ())


class _Line(Struct, gc=False):
    text: str
    length: int
    votes: tuple[tuple[str, float], ...]
    stage: tuple[str, ...]
    unfinished: bool  # it may have been wrapped
    continues: bool


_TEXT, _LENGTH, _VOTES, _STAGE, _CONTINUES = map(attrgetter, ("text", "length", "votes", "stage", "continues"))


@lru_cache(maxsize=16384)
def _line(form: Form) -> _Line:
    text = form.text.strip()
    unfinished = (text[-1:].isalnum() or text.endswith(",")) and text.count(" ") > 2
    return _Line(text, len(text), _text_votes(text), _stage(text), unfinished, text[:1].islower())


def _progress_bar(lines: list[_Line]) -> set[int]:
    """The lines of a run such as "Ordered, Shipped, Delivered", which lists the steps to come as well."""
    found: set[int] = set()
    run: list[int] = []
    for number in filter(None, compress(count(), map(_STAGE, lines))):
        run = [*run[-8:], number] if run and number - run[-1] <= 2 else [number]  # a date may stand under each step
        if len(run) > 2 and len({lines[place].stage for place in run}) > 2:
            found.update(run)
    return found


def _wrapped(lines: list[_Line]) -> dict[int, int]:
    """The end of each passage of several lines, by its first."""
    ends: dict[int, int] = {}
    start = 0
    for number in compress(count(), map(_CONTINUES, lines)):
        if number > 1 and lines[number - 1].unfinished:
            if ends.get(start) != number:
                start = number - 1
            if number - start < _WRAPPED:
                ends[start] = number + 1
    return ends


def _passages(page: Page) -> Iterator[tuple[range, tuple[tuple[str, float], ...], float]]:
    """The lines, votes and weight of each passage of the body that votes. Text that was wrapped is joined again."""
    forms = page.forms[: bisect([*accumulate(map(len, map(_TEXT, page.forms)))], READ) + 1]
    lines = [*map(_line, forms)]
    lengths = [0, *map(_LENGTH, lines[1:])]
    for number in page.frame.hidden[: bisect(page.frame.hidden, len(lines) - 1)]:
        lengths[number] *= lengths[number] <= _LONGEST_STAGE
    read, bar, ends, end = [0, *accumulate(lengths)], _progress_bar(lines), _wrapped(lines), 1
    for start in sorted({*compress(count(), map(_VOTES, lines)), *ends}):
        if start < end:
            continue
        end = ends.get(start, start + 1)
        votes = _text_votes(" ".join(map(_TEXT, lines[start:end]))) if start in ends else lines[start].votes
        if votes and start not in bar and not (marks := page.marks(start)) & (QUOTED | STRUCK):
            yield range(start, end), votes, PREVIEW if marks & HIDDEN else TOP / (1 + read[start] / HALVED_AFTER)


def _shows_code(page: Page, lines: range) -> bool:
    return any(_ONE_TIME_CODE.search(form.text) for form in page.forms[max(lines.start - 1, 1) : lines.stop + 2])


def weigh(page: Page, total_lines: list[int], with_subject: bool) -> Votes:
    """The weight of each outcome."""
    passages = [(range(1), _line(page.forms[0]).votes, SUBJECT)] if with_subject else []
    cast = defaultdict[str, list[float]](list)
    for lines, votes, weight in (*passages, *_passages(page)):
        if weight < BESIDE_TOTAL and any(map(lines.__contains__, total_lines)):
            weight = BESIDE_TOTAL
        for outcome, vote in votes:
            if outcome != "secret":
                cast[outcome].append(vote * weight)
            elif not lines.start or _shows_code(page, lines):
                cast["nothing"].append(vote * weight)
    weights: Votes = {}
    for outcome, given in cast.items():
        best, *others = sorted(given, reverse=True)
        weights[outcome] = best + REPEATED * sum(others[:3])
    return weights
