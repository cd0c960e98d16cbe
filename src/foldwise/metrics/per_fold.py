"""Metrics that exist only for a fold as a whole, computed for all folds of a repeat at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.metrics.base import Floats, Repeat


def balanced_accuracy(repeat: Repeat) -> Floats:
    """The mean recall of the classes that carry weight."""
    hits, actual, _ = _confusion_margins(repeat)
    return np.asarray(_ratio(hits, actual).sum(axis=1) / (actual > 0).sum(axis=1))


def f1(repeat: Repeat) -> Floats:
    """The F1 score of the positive class."""
    return _f1_by_class(repeat)[:, repeat.scored_class]


def f1_macro(repeat: Repeat) -> Floats:
    """The mean F1 score of the classes."""
    return np.asarray(_f1_by_class(repeat).mean(axis=1))


def mcc(repeat: Repeat) -> Floats:
    """Matthews' correlation; 0 for a model that predicts one class."""
    hits, actual, predicted = _confusion_margins(repeat)
    total = actual.sum(axis=1, keepdims=True)
    covariance = (hits * total - actual * predicted).sum(axis=1)
    return _ratio(covariance, np.sqrt(_spread(actual) * _spread(predicted)))


def auc(repeat: Repeat) -> Floats:
    """The area under the ROC curve, with ties counted as half."""

    def area(steps: _Steps) -> Floats:
        outranking = steps.positives_so_far - steps.positives / 2
        pairs = steps.by_fold(steps.positives) * steps.by_fold(steps.negatives)
        return steps.by_fold(steps.negatives * outranking) / pairs

    return _one_against_rest(repeat, area)


def average_precision(repeat: Repeat) -> Floats:
    """The precision at each threshold, weighted by the recall gained there."""

    def area(steps: _Steps) -> Floats:
        flagged = steps.so_far(steps.positives + steps.negatives)
        precision = _ratio(steps.positives_so_far, flagged)
        return steps.by_fold(steps.positives * precision) / steps.by_fold(steps.positives)

    return _one_against_rest(repeat, area)


class _Steps(NamedTuple):
    """The weight at each distinct score, from the highest down, one fold after another."""

    positives: Floats
    negatives: Floats
    fold_starts: NDArray[np.intp]

    @property
    def positives_so_far(self) -> Floats:
        return self.so_far(self.positives)

    def so_far(self, values: Floats) -> Floats:
        return np.concatenate([part.cumsum() for part in np.split(values, self.fold_starts[1:])])

    def by_fold(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.fold_starts)


def _one_against_rest(repeat: Repeat, area: Callable[[_Steps], Floats]) -> Floats:
    n_classes = repeat.target.n_classes
    scored = [repeat.scored_class] if repeat.scores_one_class else range(n_classes)
    return np.asarray(np.mean([area(_steps(repeat, code)) for code in scored], axis=0))


def _steps(repeat: Repeat, code: int) -> _Steps:
    scores = -repeat.scores[:, code]
    order = np.argsort(scores)
    folds = repeat.fold_of.astype(np.min_scalar_type(repeat.n_folds))
    order = order[np.argsort(folds[order], kind="stable")]
    scores, folds = scores[order], folds[order]
    new_step = np.concatenate([[True], (scores[1:] != scores[:-1]) | (folds[1:] != folds[:-1])])
    step_of = new_step.cumsum() - 1
    is_positive = (repeat.target.codes == code)[order]
    weights = 1.0 if repeat.target.weights is None else repeat.target.weights[order]
    return _Steps(
        positives=np.bincount(step_of, is_positive * weights).astype(np.float64),
        negatives=np.bincount(step_of, ~is_positive * weights).astype(np.float64),
        fold_starts=step_of[np.searchsorted(folds, np.arange(repeat.n_folds, dtype=folds.dtype))],
    )


def _confusion_margins(repeat: Repeat) -> tuple[Floats, Floats, Floats]:
    """Return the diagonal, row sums and column sums of each fold's confusion matrix."""
    codes = repeat.target.codes
    hits = repeat.class_totals(codes, where=codes == repeat.predicted)
    return hits, repeat.class_totals(codes), repeat.class_totals(repeat.predicted)


def _f1_by_class(repeat: Repeat) -> Floats:
    hits, actual, predicted = _confusion_margins(repeat)
    return _ratio(2 * hits, actual + predicted)


def _spread(totals: Floats) -> Floats:
    return np.asarray((totals * (totals.sum(axis=1, keepdims=True) - totals)).sum(axis=1))


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)
