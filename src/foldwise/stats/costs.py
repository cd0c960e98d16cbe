"""Tests of whether two fixed models have the same expected cost on one test set."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import copysign, inf, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from foldwise.stats.inference import (
    Interval,
    invert_test,
    normal_reach,
    pick_tail,
    sided_interval,
)
from foldwise.stats.inputs import Floats, check_alternative, check_choice, finite_numbers
from foldwise.stats.predictions import label_vectors

COST_METHODS = ("likelihood", "chisquare")


@dataclass(frozen=True, eq=False)
class BoundedSample:
    """A sample, as its distinct values and their counts, and the range that it could have had."""

    values: Floats
    counts: NDArray[np.intp]
    lowest: float
    highest: float

    @classmethod
    def of(cls, sample: Floats, lowest: float, highest: float) -> BoundedSample:
        """Count the distinct values of `sample`."""
        return cls(*np.unique(sample, return_counts=True), lowest, highest)

    @property
    def mean(self) -> float:
        """The mean, which is exactly zero if the values cancel up to rounding error."""
        total = float(self.counts @ self.values)
        cancelled = abs(total) <= 1e-13 * (self.counts @ np.abs(self.values))
        return 0.0 if cancelled else total / int(self.counts.sum())

    def likelihood_root(self, hypothesis: float) -> float:
        """Return the signed root of the likelihood ratio statistic for a hypothesised mean."""
        from scipy.optimize import brentq

        gap = self.mean - hypothesis
        room = hypothesis - self.lowest if gap > 0 else self.highest - hypothesis
        if gap == 0 or room <= 0:
            return copysign(inf, gap) if gap else 0.0
        # On this scale the maximum lies in 0 <= u <= 1, and no value is below -1.
        x = np.maximum((self.values - hypothesis) / copysign(room, gap), -1.0)

        def slope(u: float) -> float:
            return float(self.counts @ (x / (1 + u * x)))

        if slope(0.0) <= 0:
            return 0.0
        edge = 1 - 1e-15
        u = edge if slope(edge) >= 0 else brentq(slope, 0.0, edge, xtol=1e-15, maxiter=500)
        return copysign(sqrt(max(0.0, 2 * float(self.counts @ np.log1p(u * x)))), gap)

    def likelihood_interval(self, reach: float) -> tuple[float, float]:
        """Return the means whose `likelihood_root` is `reach` and `-reach`."""
        return invert_test(self.likelihood_root, reach, self.lowest, self.highest)

    def chisquare_interval(self, reach: float) -> tuple[float, float]:
        """Return the means m at which ``sum(D - m)^2 / sum((D - m)^2)`` is `reach` squared."""
        n = int(self.counts.sum())
        if len(self.values) == 1 or n <= reach**2:
            return self.lowest, self.highest
        squares = float(self.counts @ (self.values - self.mean) ** 2)
        half = reach * sqrt(squares / (n * (n - reach**2)))
        return self.mean - half, self.mean + half


@dataclass(frozen=True)
class CostTestResult:
    """A cost-sensitive test of two fixed models.

    Attributes
    ----------
    statistic, pvalue : float
        Chi-square with one degree of freedom, and its p-value.
    difference : float
        Model 1's mean cost minus model 2's.
    method : {"likelihood", "chisquare"}
        The form of the test.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    sample : BoundedSample
        The rows' differences in cost, as distinct `values` and their `counts`.
    df : int
        Always 1.
    """

    statistic: float
    pvalue: float
    difference: float
    method: str
    alternative: str
    sample: BoundedSample = field(repr=False, compare=False)
    df: int = 1

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Return the interval for `difference` that inverts the test, one-sided if that is."""
        reach = normal_reach(level, self.alternative)
        if self.method == "likelihood":
            ends = self.sample.likelihood_interval(reach)
        else:
            ends = self.sample.chisquare_interval(reach)
        return sided_interval(*ends, self.alternative, limit=self.sample.highest)


def cost_test(
    y: ArrayLike,
    p1: ArrayLike,
    p2: ArrayLike,
    cost: ArrayLike,
    method: str = "likelihood",
    *,
    classes: ArrayLike | None = None,
    alternative: str = "two-sided",
) -> CostTestResult:
    """Test whether two fixed models have the same expected cost on one test set.

    With ``D = cost[y, p1] - cost[y, p2]``, the null hypothesis is that D has mean zero. No counts
    are smoothed, so p-values can differ from those of MATLAB's ``testcholdout``.

    Parameters
    ----------
    y, p1, p2 : array_like, shape (n,)
        The true labels and each model's predicted labels.
    cost : array_like, shape (classes, classes)
        ``cost[true, predicted]``, zero or more.
    method : {"likelihood", "chisquare"}
        The likelihood ratio test, or ``sum(D)^2 / sum(D^2)``. With 0/1 costs they are the two
        asymptotic forms of McNemar's test.
    classes : array_like, optional
        The order of the rows and columns of `cost`. By default, the sorted labels that occur.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1. One-sided tests use the signed root.

    Returns
    -------
    CostTestResult
    """
    check_choice(method, "method", COST_METHODS)
    check_alternative(alternative)
    vectors = label_vectors(y, {"p1": p1, "p2": p2})
    if classes is None:
        classes = np.unique(np.concatenate([np.unique(vector) for vector in vectors]))
    order = np.asarray(classes)
    matrix = _cost_matrix(cost, len(order))
    truth, first, second = (_positions(vector, order) for vector in vectors)
    largest = float(np.ptp(matrix, axis=1).max())
    sample = BoundedSample.of(matrix[truth, first] - matrix[truth, second], -largest, largest)
    if not sample.values.any():
        return CostTestResult(0.0, 1.0, 0.0, method, alternative, sample)
    if method == "likelihood":
        z = sample.likelihood_root(0.0)
    else:
        z = sample.mean * len(truth) / sqrt(sample.counts @ sample.values**2)
    pvalue = float(pick_tail(special.ndtr(z), special.ndtr(-z), alternative))
    return CostTestResult(z * z, pvalue, sample.mean, method, alternative, sample)


def _cost_matrix(cost: ArrayLike, k: int) -> Floats:
    matrix = finite_numbers(cost, "cost").astype(np.float64)
    if matrix.shape != (k, k):
        raise ValueError(
            f"cost must be {k} x {k}, for the {k} classes, but it has shape {matrix.shape}. "
            "Pass classes if some of its classes do not occur in the test set."
        )
    if matrix.min() < 0:
        raise ValueError(f"cost must be zero or more, but it holds {matrix.min()}.")
    if (matrix == matrix[:, :1]).all():
        raise ValueError(
            "cost must depend on the predicted class, but each of its rows is constant. "
            "Its layout is cost[true, predicted]."
        )
    return matrix


def _positions(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    order = np.argsort(classes)
    positions = order.take(np.searchsorted(classes[order], labels), mode="clip")
    unknown = labels[classes[positions] != labels]
    if len(unknown) or len(set(classes.tolist())) < len(classes):
        lack = f", which lacks {unknown[:1].tolist()[0]!r}" if len(unknown) else ""
        raise ValueError(f"classes must list every label once, but it is {classes.tolist()}{lack}.")
    return np.asarray(positions)
