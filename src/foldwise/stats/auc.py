"""DeLong's test for the AUCs of two fixed models on one test set."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from foldwise.stats.inference import (
    Interval,
    normal_reach,
    pick_tail,
    ratio,
    sided_interval,
    warn_zero_variance,
)
from foldwise.stats.inputs import check_alternative, finite_numbers
from foldwise.stats.predictions import label_vectors, require_same_rows

_AS_LOSS = {"two-sided": "two-sided", "better": "worse", "worse": "better"}


@dataclass(frozen=True)
class DeLongResult:
    """DeLong's test. Everything is in units of AUC, where higher is better.

    Attributes
    ----------
    statistic, pvalue : float
        The z statistic, which is positive when model 1 is better, and its p-value.
    difference, standard_error : float
        Model 1's AUC minus model 2's, and its standard error.
    auc1, auc2, variance1, variance2 : float
        Each model's AUC and its variance.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    degenerate : bool
        Whether the standard error is zero. The p-value is then 1 with no difference and the
        formula's limit otherwise, and the interval covers every possible value.
    """

    statistic: float
    pvalue: float
    difference: float
    standard_error: float
    auc1: float
    auc2: float
    variance1: float
    variance2: float
    alternative: str
    degenerate: bool

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Return the normal interval for `difference`, one-sided if the test is."""
        reach = normal_reach(level, self.alternative) * self.standard_error
        reach = inf if self.degenerate else reach
        side = _AS_LOSS[self.alternative]
        return sided_interval(self.difference - reach, self.difference + reach, side, limit=1.0)

    def auc_intervals(self, level: float = 0.95) -> tuple[Interval, Interval]:
        """Return a two-sided normal interval for each AUC; all of [0, 1] if it has no variance."""
        z = normal_reach(level, "two-sided")

        def around(auc: float, variance: float) -> Interval:
            reach = z * sqrt(variance) if variance else inf
            return Interval(max(0.0, auc - reach), min(1.0, auc + reach))

        return around(self.auc1, self.variance1), around(self.auc2, self.variance2)


def delong(
    y: ArrayLike,
    s1: ArrayLike,
    s2: ArrayLike,
    *,
    positive: object = None,
    alternative: str = "two-sided",
) -> DeLongResult:
    """Run DeLong's test on two fixed models' scores for one test set, in O(n log n).

    The null hypothesis is that the two models have the same area under the ROC curve.

    Parameters
    ----------
    y : array_like, shape (n,)
        The true labels: two classes, with at least two rows of each.
    s1, s2 : array_like, shape (n,)
        Each model's scores, higher for the positive class. Only their order matters.
    positive : label, optional
        The positive class. By default it is the one that sorts last, as in scikit-learn.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    DeLongResult

    Examples
    --------
    >>> result = delong([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], [0.1, 0.2, 0.7, 0.8])
    >>> result.auc1, result.auc2
    (0.75, 1.0)
    """
    check_alternative(alternative)
    is_positive = _positive_rows(label_vectors(y, {})[0], positive)
    positives, negatives = np.flatnonzero(is_positive), np.flatnonzero(~is_positive)
    placed = []
    for argument, values in (("s1", s1), ("s2", s2)):
        scores = finite_numbers(values, argument)
        require_same_rows(is_positive, scores, argument)
        placed.append(_placements(scores[positives], scores[negatives]))
    (above1, below1), (above2, below2) = placed
    pairs = 2 * len(positives) * len(negatives)
    wins1, wins2 = int(above1.sum()), int(above2.sum())
    difference, error = (wins1 - wins2) / pairs, sqrt(_variance(above1 - above2, below1 - below2))
    z = float(ratio(difference, error))
    if error == 0 and difference != 0:
        warn_zero_variance()
    pvalue = float(pick_tail(special.ndtr(-z), special.ndtr(z), alternative))
    return DeLongResult(
        statistic=z,
        pvalue=1.0 if error == difference == 0 else pvalue,
        difference=difference,
        standard_error=error,
        auc1=wins1 / pairs,
        auc2=wins2 / pairs,
        variance1=_variance(above1, below1),
        variance2=_variance(above2, below2),
        alternative=alternative,
        degenerate=error == 0,
    )


def _positive_rows(y: NDArray[Any], positive: object) -> NDArray[np.bool_]:
    like_first = np.asarray(y == y[0])
    other = int(like_first.argmin())
    count = int(np.count_nonzero(like_first))
    if count + np.count_nonzero(y == y[other]) != len(y) or min(count, len(y) - count) < 2:
        labels, counts = np.unique(y, return_counts=True)
        found = dict(zip(labels[:5].tolist(), counts[:5].tolist(), strict=True))
        raise ValueError(
            "DeLong's test needs two classes with at least 2 rows each, but y has "
            f"{len(labels)} class(es), with counts {found}. Compare error rates instead, or test "
            "one class against the rest."
        )
    labels = y[[0, other]].tolist()
    if positive is None:
        positive = max(labels)
    if positive not in labels:
        raise ValueError(f"positive must be one of {sorted(labels)}, but it is {positive!r}.")
    return like_first if positive == labels[0] else ~like_first


def _placements(
    positives: NDArray[Any], negatives: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Count, for each row, twice the other class's rows below it plus those that tie with it.

    The counts are whole numbers, so a variance of zero is exactly zero.
    """
    order_p, order_n = np.argsort(positives), np.argsort(negatives)
    sorted_p, sorted_n = positives[order_p], negatives[order_n]
    under = np.searchsorted(sorted_n, sorted_p)
    tied = (sorted_n.take(under, mode="clip") == sorted_p).any()
    up_to = np.searchsorted(sorted_n, sorted_p, side="right") if tied else under
    # A positive is at or below negative j just when at most j negatives lie under it, so the
    # negatives' counts follow from the positives' without a second search.
    size = len(negatives) + 1
    starts = np.bincount(under, minlength=size) + np.bincount(up_to, minlength=size)
    of_positives, of_negatives = np.empty_like(order_p), np.empty_like(order_n)
    of_positives[order_p], of_negatives[order_n] = under + up_to, np.cumsum(starts[:-1])
    return of_positives, of_negatives


def _variance(of_positives: NDArray[np.intp], of_negatives: NDArray[np.intp]) -> float:
    m, n = len(of_positives), len(of_negatives)
    return float(
        of_positives.var(ddof=1) / (4 * n * n * m) + of_negatives.var(ddof=1) / (4 * m * m * n)
    )
