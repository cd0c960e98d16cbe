"""McNemar's test and Cochran's Q, which rest on the rows where fixed models disagree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import copysign, inf, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from foldwise.stats.binomial import coin_cdf
from foldwise.stats.inference import (
    Interval,
    invert_test,
    normal_reach,
    pick_tail,
    sided_interval,
)
from foldwise.stats.inputs import check_alternative, check_choice, check_fraction
from foldwise.stats.predictions import comparable_labels

MCNEMAR_METHODS = ("midp", "exact", "asymptotic", "corrected")
# Rows are compared in blocks that stay in the CPU's cache, so memory does not grow with them.
_BLOCK = 1 << 15


@dataclass(frozen=True)
class McNemarResult:
    """McNemar's test.

    Attributes
    ----------
    statistic, pvalue : float
        The smaller of `only1` and `only2` for "midp" and "exact", otherwise chi-square with one
        degree of freedom; and its p-value.
    difference : float
        Model 1's error rate minus model 2's.
    both, only1, only2, neither : int
        The numbers of rows that both models get right, only model 1, only model 2, and neither.
    method : {"midp", "exact", "asymptotic", "corrected"}
        The form of the test.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    """

    statistic: float
    pvalue: float
    difference: float
    both: int
    only1: int
    only2: int
    neither: int
    method: str
    alternative: str

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Return Tango's score interval for `difference`, one-sided if the test is.

        It inverts the "asymptotic" form, so it can disagree with the others on a close call.
        """
        ends = invert_test(self._score, normal_reach(level, self.alternative), -1.0, 1.0)
        return sided_interval(*ends, self.alternative, limit=1.0)

    def _score(self, delta: float) -> float:
        """Return Tango's z statistic for the hypothesis that the true difference is `delta`."""
        b, c = self.only1, self.only2
        n = self.both + b + c + self.neither
        linear, spread = (2 * n + b - c) * delta - b - c, delta * (1 - delta)
        share_only1 = (sqrt(max(0.0, linear**2 + 8 * n * b * spread)) - linear) / (4 * n)
        gap, variance = c - b - n * delta, n * (2 * share_only1 + spread)
        if variance <= 0:
            return copysign(inf, gap) if gap else 0.0
        return gap / sqrt(variance)


@dataclass(frozen=True)
class CochranResult:
    """Cochran's Q test.

    Attributes
    ----------
    statistic, pvalue : float
        Q and its p-value from the chi-square law.
    df : int
        One less than the number of models.
    """

    statistic: float
    pvalue: float
    df: int

    def critical_value(self, alpha: float = 0.05) -> float:
        """Return the value that Q must exceed at level `alpha`."""
        check_fraction(alpha, "alpha", 0.05)
        return float(special.chdtri(self.df, alpha))


def mcnemar(
    y: ArrayLike,
    p1: ArrayLike,
    p2: ArrayLike,
    method: str = "midp",
    *,
    alternative: str = "two-sided",
) -> McNemarResult:
    """Run McNemar's test on two fixed models' predictions for one test set.

    The null hypothesis is that the two models have the same error rate. Models that are right on
    exactly the same rows get p = 1.

    Parameters
    ----------
    y, p1, p2 : array_like, shape (n,)
        The true labels and each model's predicted labels.
    method : {"midp", "exact", "asymptotic", "corrected"}
        The mid-p binomial test (Fagerland et al. 2013); the exact one, which is conservative; the
        chi-square test; or that with a continuity correction.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    McNemarResult

    Examples
    --------
    >>> mcnemar([1, 1, 1, 0, 0], [1, 1, 1, 0, 0], [0, 0, 0, 1, 0], method="exact").pvalue
    0.125
    """
    check_choice(method, "method", MCNEMAR_METHODS)
    check_alternative(alternative)
    truth, *predicted = comparable_labels(y, {"p1": p1, "p2": p2})
    both = b = c = 0
    for first, second in _hits(truth, predicted):
        shared = int(np.count_nonzero(first & second))
        both += shared
        b += int(np.count_nonzero(first)) - shared
        c += int(np.count_nonzero(second)) - shared
    statistic, pvalue = _mcnemar_test(b, c, method, alternative)
    n = len(truth)
    return McNemarResult(
        statistic, pvalue, (c - b) / n, both, b, c, n - both - b - c, method, alternative
    )


def cochran_q(y: ArrayLike, predictions: Iterable[ArrayLike]) -> CochranResult:
    """Run Cochran's Q test on several fixed models' predictions for one test set.

    The null hypothesis is that all the models have the same error rate.

    Parameters
    ----------
    y : array_like, shape (n,)
        The true labels.
    predictions : sequence of array_like, each of shape (n,)
        Each model's predicted labels.

    Returns
    -------
    CochranResult
    """
    named = {f"predictions[{i}]": values for i, values in enumerate(predictions)}
    k = len(named)
    if k < 2:
        raise ValueError(f"predictions must hold at least 2 models' labels, but it holds {k}.")
    truth, *predicted = comparable_labels(y, named)
    right, row_squares = np.zeros(k, dtype=np.int64), 0
    for hits in _hits(truth, predicted):
        right += [np.count_nonzero(hit) for hit in hits]
        per_row = np.sum(hits, axis=0, dtype=np.min_scalar_type(k * k))
        row_squares += int((per_row * per_row).sum())
    total = int(right.sum())
    between = k * sum(count**2 for count in right.tolist()) - total**2
    statistic = (k - 1) * between / (k * total - row_squares) if between else 0.0
    return CochranResult(statistic, float(special.chdtrc(k - 1, statistic)), k - 1)


def _hits(y: NDArray[Any], predicted: list[NDArray[Any]]) -> Iterator[list[NDArray[np.bool_]]]:
    """Yield, for one block of rows after another, where each model is right."""
    for start in range(0, len(y), _BLOCK):
        truth = y[start : start + _BLOCK]
        yield [np.asarray(labels[start : start + _BLOCK] == truth, bool) for labels in predicted]


def _mcnemar_test(b: int, c: int, method: str, alternative: str) -> tuple[float, float]:
    if b + c == 0:
        return 0.0, 1.0
    if method in ("asymptotic", "corrected"):
        slack = int(method == "corrected")
        statistic = max(0, abs(b - c) - slack) ** 2 / (b + c)
        better, worse = special.ndtr(np.array([c - b + slack, b - c + slack]) / sqrt(b + c))
        return statistic, float(pick_tail(better, worse, alternative))
    at_most, fewer = coin_cdf(((c, b), (c - 1, b - 1)), ((b, c), (b + 1, c + 1)))
    if method == "midp" and b == c and alternative == "two-sided":
        return float(b), float(1 - (at_most[0] - fewer[0]) / 2)
    better, worse = at_most if method == "exact" else (at_most + fewer) / 2
    return float(min(b, c)), float(pick_tail(better, worse, alternative))
