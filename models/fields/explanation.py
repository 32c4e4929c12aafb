"""Says why the ranker chose each value: its strongest features, in words, and the runner-up."""

import re
from collections import Counter
from itertools import chain

from ...schemas.learning import FieldChoice, RankedValue, Reason
from .features import ANY, SLOTS
from .page import Page
from .ranking import Scored, models
from .scalars import ranked_fields, read_scalars

REASONS = 6
WORTH_SHOWING = 0.1  # the score from which a field that was left out is explained
# What the phrases of a role are, where its name does not say so.
_ROLES = {
    "grand": "grand total",
    "spent": "money moved",
    "part": "part of a total",
    "held": "balance or limit",
    "bound": "threshold",
    "aside": "including",
    "ignore": "something else",
    "dated": "date of something else",
    "unreal": "condition",
    "order": "order number",
    "receipt": "receipt number",
    "booking": "booking reference",
    "tracking": "tracking number",
}
_NAMED = re.compile(r"<(\w+?)(_word)?>")


def explain_fields(page: Page, category: str) -> list[FieldChoice]:
    """For each ranked field that has a value or came near one, its best candidates in this mail alone."""
    _, places = read_scalars(page, category, {}, None)
    choices = []
    for name, scored in ranked_fields(page, category, {}, None).items():
        taken = {(find.line, find.span) for find in places.get(name, ())}
        values = [_described(page, name, one) for one in scored if (one.line, one.span) in taken]
        loser = next((one for one in scored if (one.line, one.span) not in taken), None)
        if values or (loser and loser.score >= WORTH_SHOWING):
            choices.append(
                FieldChoice(field=name, values=values, runner_up=_described(page, name, loser) if loser else None)
            )
    return choices


def _described(page: Page, name: str, scored: Scored) -> RankedValue:
    model, shares = models()[name], Counter(chain(*scored.features))
    weights = {feature: count * model[feature] for feature, count in shares.items() if feature != ANY}
    strongest = sorted(weights, key=lambda feature: -abs(weights[feature]))[:REASONS]
    return RankedValue(
        value=scored.value or page.lines[scored.line][slice(*scored.span)],
        score=round(scored.score, 3),
        line=scored.line,
        reasons=[Reason(feature=_in_words(one), level="mail", weight=round(weights[one], 2)) for one in strongest],
    )


def _in_words(feature: str) -> str:
    slot, _, word = feature.partition(":")
    if slot in SLOTS:
        return SLOTS[slot].format(word)
    if feature.startswith(("the mail", "its sentence speaks")):
        return feature
    return _NAMED.sub(
        lambda role: f"<{role[1] + ' word' if role[2] else _ROLES.get(role[1], role[1].replace('_', ' '))}>", feature
    )
