"""The classifier's measures, as `mailstencil evaluate` prints them."""

from typing import Literal

from msgspec import Struct

# `current` is the model in use, as it is. The others are trained and applied at that grain.
Method = Literal["current", "template", "x_cluster", "sender"]


class Measures(Struct, kw_only=True):
    count: int  # templates that truly have the label
    precision: float
    recall: float
    f1: float
    auc: float | None  # None where all templates have the label, or none


class Evaluation(Struct, kw_only=True):
    """How well one method labels. Each template counts once for each label that it has."""

    schema: int = 1
    method: Method
    split: Literal["template", "sender"] | None  # what no two folds share; None where nothing was trained
    templates: int
    macro_f1: float
    accuracy: float
    categories: dict[str, Measures]
    offer: Measures | None  # None where the labels say nothing of offers
    confusion: dict[str, dict[str, int]]  # by true category, then by answer
    recurring: int  # groups with mail in more than one week
    stability: float | None  # the share of those that get the same label in every week
