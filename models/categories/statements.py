"""Features for what a mail says has happened, such as an order, a delivery or a refund.

A category of one's own is mostly a part of a built-in one, and its words alone hardly tell it from the rest: a shipping
notice and a receipt both speak of orders and parcels. So few labels need these. They are level-two features.
"""

import re
from math import sqrt

from msgspec import structs

from ...schemas.shape import Shape
from ..fields.evidence import weigh
from ..fields.page import Page
from .vectors import Features
from .words import Keep

_PARCEL = ("in_transit", "ready_for_pickup", "delivered", "problem")
_OUTCOMES = ("parcel", *_PARCEL, "order", "booking", "check-in", "bill", "payment", "refund", "cancellation", "nothing")
NAMES = {outcome: f"{outcome} statements" for outcome in (*_OUTCOMES, "in", "out")}
PLAIN = 3  # the weight of a plain statement; mere hints stay small beside it
_WORD = re.compile(r"[^\W\d_]+")


def statement_features(shape: Shape, keep: Keep | None = None) -> Features:
    """A vector no longer than 1. Every word that `keep` refuses is treated as a blank."""
    if keep is not None:
        leaves = [_kept(leaf, keep) for leaf in shape.leaves]
        shape = structs.replace(shape, subject=_kept(shape.subject, keep), leaves=leaves)
    votes = dict(weigh(Page(shape), [], True))
    votes["parcel"] = max(votes.get(status, 0) for status in _PARCEL)
    features = {name: votes[outcome] for outcome, name in NAMES.items() if votes.get(outcome, 0) > 0}
    length = sqrt(sum(vote**2 for vote in features.values()) + PLAIN**2)
    return {name: vote / length for name, vote in features.items()}


def _kept(text: str, keep: Keep) -> str:
    return text if keep(text) else _WORD.sub(lambda word: word[0] if keep(word[0]) else "…", text)
