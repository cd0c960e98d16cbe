"""Compute what the guarded test needs beyond fold losses, from stored predictions."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.predictions import Predictions
from foldwise.data.target import Target
from foldwise.folds import Folds, Halves
from foldwise.metrics import BUILT_IN, Repeat, Scoring
from foldwise.results.record import Record
from foldwise.stats.guarded import N_FOLDS, N_ROUNDS, RowVariance

Floats = NDArray[np.float64]

# With this many units of its rarest class, a metric varies on a block as it does on a fold.
_UNITS_PER_BLOCK = 20
_ENOUGH_BLOCKS = 100
# Bounds the work with many classes. One row weighs most in the rarest of them.
_CLASSES_TRIED = 10
# A spread this small beside the mean is rounding error.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class RowValues:
    """How a metric varies between rows, groups or blocks of rows.

    Attributes
    ----------
    deviations
        Scaled so that their squares, summed over the last axis, give the variance of the mean. The
        first row is for the mean over all rounds, and the others for each round's halves.
    df
        The degrees of freedom of that variance.
    step
        How far one wrong label moves the metric; zero for a metric of scores.
    """

    deviations: Floats
    df: float
    step: float

    @classmethod
    def of_rows(cls, target: Target, scoring: Scoring, values: Floats) -> RowValues:
        """Summarise the values, of shape (..., rows), of a metric that is their weighted mean."""
        weights = np.ones(target.n_rows) if target.weights is None else target.weights
        shares = weights / weights.sum()
        deviations = shares * (values - (values @ shares)[..., None])
        if target.groups is not None:
            groups = target.groups
            deviations = np.apply_along_axis(lambda row: np.bincount(groups, row), -1, deviations)
            shares = np.bincount(groups, shares)
        df = max(1 / (shares @ shares), N_FOLDS) - 1
        return cls(deviations * np.sqrt(1 + 1 / df), df, _one_mistake(target, scoring))

    @classmethod
    def of_blocks(cls, target: Target, scoring: Scoring, values: Floats) -> RowValues:
        """Summarise a metric's values on `row_blocks`, of shape (..., partitions, blocks)."""
        n_partitions, n_blocks = values.shape[-2:]
        df = n_partitions * (n_blocks - 1)
        deviations = (values - values.mean(axis=-1, keepdims=True)) / np.sqrt(df * n_blocks)
        return cls(
            deviations.reshape(*values.shape[:-2], -1),
            min(df, max(_rarest_units(target, scoring), N_FOLDS) - 1),
            _one_mistake(target, scoring),
        )

    def __sub__(self, other: RowValues) -> RowValues:
        return replace(self, deviations=self.deviations - other.deviations)

    @property
    def variances(self) -> Floats:
        """The variance of the mean for each row of `deviations`, with one more mistake.

        Without it, models that happen to agree on nearly every row of this sample would get far
        too short an interval.
        """
        return np.asarray(np.einsum("...i,...i", self.deviations, self.deviations) + self.step**2)

    def row_variance(self, mean: float) -> RowVariance:
        """Return the guarded test's input, for values whose mean is `mean`."""
        overall, *in_halves = self.variances
        if np.abs(self.deviations[0]).max() <= _NEGLIGIBLE * abs(mean):
            # All units favour one model alike, which is only as much evidence as a sign test finds.
            overall += mean**2 / (self.df + 1)
        return RowVariance(overall, np.mean(in_halves), self.df)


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


def mean_row_values(record: Record, name: str, scoring: Scoring) -> RowValues:
    """Return one model's metric on each row or, if it exists only for sets of rows, on blocks."""
    assert record.halves is not None
    target, metric = record.target, scoring.metric
    first = next(record.repeats(name, scoring))
    if metric.row_values(first) is None:
        blocks = row_blocks(target, scoring, record.seed).assignment
        summarize = RowValues.of_blocks
    else:
        blocks, summarize = None, RowValues.of_rows

    def by_round(predictions: Predictions) -> Floats:
        folds = record.folds.assignment
        if blocks is None:
            repeats = scoring.repeats(name, target, folds, predictions)
            return np.array([metric.row_values(repeat) for repeat in repeats])
        alike = (np.broadcast_to(block_of, folds.shape) for block_of in blocks)
        return np.stack([scoring.values(name, target, each, predictions) for each in alike], axis=1)

    overall = by_round(record.of(name)).mean(axis=0, keepdims=True)
    in_halves = by_round(record.half_predictions[name])
    return summarize(target, scoring, np.concatenate([overall, in_halves]))


def row_blocks(target: Target, scoring: Scoring, seed: int) -> Folds:
    """Return the sets of rows on which every round's predictions are scored alike.

    Large data get many small blocks, which take few passes. Otherwise they are the folds of all
    rounds, on which the metric is known to exist; a user's metric may also depend on their size.
    """
    n_blocks = min(_rarest_units(target, scoring) // _UNITS_PER_BLOCK, _ENOUGH_BLOCKS)
    if n_blocks > N_FOLDS and BUILT_IN.get(scoring.metric.name) is scoring.metric:
        n_partitions = min(-(-_ENOUGH_BLOCKS // n_blocks), N_ROUNDS)
        blocks = Folds.stratified(target.codes, n_partitions, n_blocks, target.groups, seed)
        if scoring.is_defined(target, blocks.assignment, n_blocks):
            return blocks
    return Folds.stratified(target.codes, N_ROUNDS, N_FOLDS, target.groups, seed)


def _rarest_units(target: Target, scoring: Scoring) -> int:
    units = target.units_per_class()
    needed = scoring.metric.classes_needed(target, scoring.positive)
    return int(units[needed or units > 0].min())


def _one_mistake(target: Target, scoring: Scoring) -> float:
    """Return the most that one wrong label, on a row of typical weight, spoils a perfect result."""
    if scoring.metric.needs != "labels":
        return 0.0
    weights = np.ones(target.n_rows) if target.weights is None else target.weights
    cost = 1 - np.eye(target.n_classes) if scoring.cost is None else scoring.cost
    counts = np.bincount(target.codes[weights > 0], minlength=target.n_classes)
    present = np.flatnonzero(counts)
    predictions = [target.codes]
    for code in present[np.argsort(counts[present], kind="stable")[:_CLASSES_TRIED]]:
        rows = np.flatnonzero((target.codes == code) & (weights > 0))
        typical = rows[np.argsort(weights[rows], kind="stable")[len(rows) // 2]]
        predictions.append(target.codes.copy())
        predictions[-1][typical] = np.lexsort((counts, cost[code]))[-1]
    one_fold, no_scores = np.zeros(target.n_rows, np.intp), np.empty((0, 0))
    repeats = (
        Repeat(target, one_fold, 1, labels, no_scores, False, scoring.cost, scoring.positive)
        for labels in predictions
    )
    # A user's metric, such as an odds ratio, need not exist for perfect predictions.
    with suppress(ArithmeticError), np.errstate(all="ignore"):
        values = np.concatenate([scoring.metric.fold_values(repeat) for repeat in repeats])
        if np.isfinite(values).all():
            return float(np.abs(values - values[0]).max())
    return 0.0
