"""Measures a row filter by ten-fold cross-validation, with Weka's measures as in the paper's tables I to III."""

import math
from collections.abc import Sequence
from itertools import groupby
from random import Random

from ...schemas.tables import ClassMeasures, Evaluation, Method
from .row_filter import THRESHOLD, RowFilter
from .training import LabelledRow, train

FOLDS = 10
Scored = tuple[float, bool]  # a row's score, and whether it is junk


def cross_validate(examples: Sequence[LabelledRow], method: Method) -> Evaluation:
    """Score each row with a model that has not seen it. Each fold has its share of both classes."""
    dealt = sorted(Random(0).sample(examples, len(examples)), key=lambda example: example.junk)
    scored: list[Scored] = []
    for fold in range(FOLDS):
        model = RowFilter(train([example for at, example in enumerate(dealt) if at % FOLDS != fold], method))
        scored += [(model.scores([cells], alone=True)[0], junk) for cells, junk in dealt[fold::FOLDS]]
    return evaluate(scored)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _areas(ranked: list[Scored]) -> tuple[float, float]:
    """The areas under the ROC curve and the precision-recall curve (as average precision). Ties count as one step."""
    hits = misses = 0
    roc = prc = 0.0
    for _, tied in groupby(sorted(ranked, reverse=True), key=lambda pair: pair[0]):
        truths = [truth for _, truth in tied]
        new_hits = sum(truths)
        roc += (len(truths) - new_hits) * (hits + new_hits / 2)
        hits, misses = hits + new_hits, misses + len(truths) - new_hits
        prc += new_hits * hits / (hits + misses)
    return _ratio(roc, hits * misses), _ratio(prc, hits)


def _class_measures(ranked: list[Scored], tp: int, fn: int, fp: int, tn: int) -> ClassMeasures:
    roc, prc = _areas(ranked)
    return ClassMeasures(
        tp_rate=_ratio(tp, tp + fn),
        fp_rate=_ratio(fp, fp + tn),
        precision=_ratio(tp, tp + fp),
        recall=_ratio(tp, tp + fn),
        f_measure=_ratio(2 * tp, 2 * tp + fp + fn),
        mcc=_ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        roc_area=roc,
        prc_area=prc,
    )


def evaluate(scored: Sequence[Scored]) -> Evaluation:
    """The measures of scored rows. Relative errors compare with always answering the share of junk."""
    confusion = [[0, 0], [0, 0]]
    for score, truth in scored:
        confusion[truth][score > THRESHOLD] += 1
    (tn, fp), (fn, tp) = confusion
    total = len(scored)
    share, correct = (tp + fn) / total, (tp + tn) / total
    chance = share * (tp + fp) / total + (1 - share) * (tn + fn) / total
    absolute = sum(abs(score - truth) for score, truth in scored) / total
    squared = sum((score - truth) ** 2 for score, truth in scored) / total
    useful = _class_measures([(-score, not truth) for score, truth in scored], tn, fp, fn, tp)
    junk = _class_measures(list(scored), tp, fn, fp, tn)
    weighted = {
        name: (1 - share) * getattr(useful, name) + share * getattr(junk, name) for name in junk.__struct_fields__
    }
    return Evaluation(
        instances=total,
        correct=correct,
        incorrect=(fp + fn) / total,
        kappa=_ratio(correct - chance, 1 - chance),
        mean_absolute_error=absolute,
        root_mean_squared_error=math.sqrt(squared),
        relative_absolute_error=_ratio(absolute, 2 * share * (1 - share)),
        root_relative_squared_error=math.sqrt(_ratio(squared, share * (1 - share))),
        useful=useful,
        junk=junk,
        weighted=ClassMeasures(**weighted),
        confusion=confusion,
    )
