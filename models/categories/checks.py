"""Checks a new version of the models on starter mail that is never rehearsed, and on people's earlier labels."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .neighbours import Row, starter_rows
from .online import OnlineModel

# Right labels move some borderline mails too. In `benchmarks/learning.py` they stay within these.
STARTER_SLACK = 0.05  # of a category's mails, and always counted from the base, so that small losses cannot add up
LABEL_SLACK = 0.02


class Failure(NamedTuple):
    reason: str
    categories: set[str]  # those that took mail from the right one


def check(new: OnlineModel, serving: OnlineModel, base: OnlineModel, labels: Sequence[Row]) -> Failure | None:
    """Say why `new` is worse than the version in use, if it is."""
    rows = [row for row in starter_rows(statements=bool(new.refines))[1] if row.category in base.categories]
    now, before, first = (_mistakes(model, rows) for model in (new, serving, base))
    losses = []
    for category, size in Counter(row.category for row in rows).items():
        wrong, was, least = (sum(row.category == category for row in found) for found in (now, before, first))
        if wrong > was and wrong > least + max(STARTER_SLACK * size, 2):
            reason = f"right on {size - wrong} of {size} starter mails of `{category}`, down from {size - was}"
            takers = {now[row] for row in now if row.category == category and row not in before}
            losses.append((wrong - was, Failure(reason, takers)))
    if losses:
        worst = max(losses, key=lambda loss: loss[0])[1]
        return Failure(worst.reason, {name for _, failure in losses for name in failure.categories})
    now, before, size = _mistakes(new, labels), _mistakes(serving, labels), len(labels)
    if len(now) > len(before) + LABEL_SLACK * size:
        reason = f"right on {size - len(now)} of {size} earlier labels, down from {size - len(before)}"
        return Failure(reason, {now[row] for row in now if row not in before})
    return None


def _mistakes(model: OnlineModel, rows: Sequence[Row]) -> dict[Row, str]:
    """The wrong answers. A part of the right category, which the row's author did not have to choose, is right."""
    answers = {row: model.predict(row) for row in rows}
    return {row: name for row, name in answers.items() if row.category not in (name, model.refines.get(name))}
