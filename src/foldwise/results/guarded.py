"""Compute what the guarded test needs beyond fold losses, from stored predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.target import Target
from foldwise.folds import Halves
from foldwise.metrics import Scoring
from foldwise.results.record import Record

Floats = NDArray[np.float64]


def half_assignment(target: Target, halves: Halves, scoring: Scoring) -> NDArray[Any]:
    """Return the test sets on which half-samples are scored.

    They are the folds inside each half or, if a class is too rare for the metric to exist on all
    of those, each half's out-of-fold predictions pooled.
    """
    if scoring.is_defined(target, halves.assignment, halves.n_folds):
        return halves.assignment
    pooled = halves.assignment // (halves.n_folds // 2)
    if scoring.is_defined(target, pooled, 2):
        return pooled
    raise ValueError(
        f"The guarded test halves the data, and the metric {scoring.name!r} is undefined on some "
        'half, as a class or the weight lies in too few rows or groups. Use test="corrected".'
    )


def half_values(record: Record, name: str, scoring: Scoring) -> Floats:
    """Return one model's metric inside the halves, in an array of shape (rounds, 2, test sets)."""
    assert record.halves is not None
    assignment = half_assignment(record.target, record.halves, scoring)
    values = scoring.values(name, record.target, assignment, record.half_predictions[name])
    return values.reshape(len(values), 2, -1)


def mean_row_values(record: Record, name: str, scoring: Scoring) -> Floats | None:
    """Return each row's metric, averaged over repeats; None for a metric of whole folds."""
    total = np.zeros(record.target.n_rows)
    for repeat in record.repeats(name, scoring):
        values = scoring.metric.row_values(repeat)
        if values is None:
            return None
        total += values
    return total / record.folds.n_repeats


def row_variance(target: Target, differences: Floats | None, mean_difference: float) -> float:
    """Return the variance of the mean difference, judged by the variation between rows or groups.

    It is at least what a sign test implies when every unit favours one model, so it is positive
    for any difference but zero. A metric of whole folds has only that bound, with the rarest
    class as its units.
    """
    if differences is None:
        units = target.units_per_class()
        return float(mean_difference**2 / units[units > 0].min())
    weights = np.ones(target.n_rows) if target.weights is None else target.weights
    shares = weights / weights.sum()
    terms = shares * (differences - shares @ differences)
    if target.groups is not None:
        terms, shares = np.bincount(target.groups, terms), np.bincount(target.groups, shares)
    between_units = terms @ terms * len(terms) / (len(terms) - 1)
    return float(max(between_units, mean_difference**2 * (shares @ shares)))
