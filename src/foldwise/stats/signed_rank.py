"""Wilcoxon's signed-rank test and the sign test, for two models on many data sets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from foldwise.stats.binomial import coin_cdf
from foldwise.stats.inference import pick_tail, ratio
from foldwise.stats.inputs import (
    Batched,
    Floats,
    check_alternative,
    check_choice,
    paired_differences,
    plain,
)
from foldwise.stats.ranks import sorted_ranks

_EXACT_UP_TO = 50
# Batches are ranked in blocks of this many cells, which keeps the work inside the CPU's cache.
_BLOCK = 1 << 14


@dataclass(frozen=True)
class WilcoxonResult:
    """Wilcoxon's signed-rank test.

    Attributes
    ----------
    statistic, pvalue : float or ndarray
        The smaller rank sum, or `r_plus` for a one-sided test, and its p-value.
    r_plus, r_minus : float or ndarray
        The sums of the ranks where ``l1 - l2`` is positive (model 1 is worse) and negative.
    exact : bool or ndarray
        Whether the p-value is exact.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    """

    statistic: Batched
    pvalue: Batched
    r_plus: Batched
    r_minus: Batched
    exact: Batched
    alternative: str


@dataclass(frozen=True)
class SignTestResult:
    """The exact sign test.

    Attributes
    ----------
    statistic, pvalue : float or ndarray
        The number of wins and its p-value.
    wins, ties, losses : int or ndarray
        The numbers of data sets where model 1 is better, equal and worse.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    """

    statistic: Batched
    pvalue: Batched
    wins: Batched
    ties: Batched
    losses: Batched
    alternative: str


def wilcoxon(
    l1: ArrayLike, l2: ArrayLike, *, alternative: str = "two-sided", method: str = "auto"
) -> WilcoxonResult:
    """Run Wilcoxon's signed-rank test on two models' losses over many data sets.

    The null hypothesis is that the differences are symmetric about zero. Zero differences are
    ranked and their ranks split evenly (Demsar 2006), where SciPy drops them by default. Values
    that are equal up to rounding error are tied.

    Parameters
    ----------
    l1, l2 : array_like, shape (..., N)
        Each model's loss on each data set. Leading axes are batches.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    method : {"auto", "exact", "asymptotic"}
        "auto" is exact, with or without ties, for up to 50 non-zero differences.

    Returns
    -------
    WilcoxonResult

    Examples
    --------
    >>> wilcoxon([0.1, 0.2, 0.3, 0.1, 0.2], [0.2, 0.4, 0.6, 0.5, 0.7]).pvalue
    0.0625
    """
    check_alternative(alternative)
    check_choice(method, "method", ("auto", "exact", "asymptotic"))
    d, error = data_set_differences(l1, l2)
    batch, n = d.shape[:-1], d.shape[-1]
    d, error = d.reshape(-1, n), error.reshape(-1, n)
    limit = {"auto": _EXACT_UP_TO, "exact": n, "asymptotic": 0}[method]
    exact = np.count_nonzero(d, axis=1) <= limit
    found, step = np.empty((3, len(d))), max(1, _BLOCK // n)
    for start in range(0, len(d), step):
        block = slice(start, start + step)
        found[:, block] = _signed_rank_tails(d[block], error[block], exact[block])
    excess, better, worse = found.reshape(3, *batch)
    r_plus, r_minus = (n * (n + 1) / 2 + excess) / 2, (n * (n + 1) / 2 - excess) / 2
    return WilcoxonResult(
        statistic=plain(np.minimum(r_plus, r_minus) if alternative == "two-sided" else r_plus),
        pvalue=plain(pick_tail(better, worse, alternative)),
        r_plus=plain(r_plus),
        r_minus=plain(r_minus),
        exact=plain(exact.reshape(batch)),
        alternative=alternative,
    )


def sign_test(l1: ArrayLike, l2: ArrayLike, *, alternative: str = "two-sided") -> SignTestResult:
    """Run the exact sign test on two models' losses over many data sets.

    The null hypothesis is that each model is as likely to win as the other. Ties are counted and
    then left out.

    Parameters
    ----------
    l1, l2 : array_like, shape (..., N)
        Each model's loss on each data set. Leading axes are batches.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    SignTestResult
    """
    check_alternative(alternative)
    d, _ = data_set_differences(l1, l2)
    wins, losses = (d < 0).sum(axis=-1), (d > 0).sum(axis=-1)
    better, worse = coin_cdf((losses, wins), (wins, losses))
    return SignTestResult(
        statistic=plain(wins * 1.0),
        pvalue=plain(pick_tail(better, worse, alternative)),
        wins=plain(wins),
        ties=plain(d.shape[-1] - wins - losses),
        losses=plain(losses),
        alternative=alternative,
    )


def data_set_differences(l1: ArrayLike, l2: ArrayLike) -> tuple[Floats, Floats]:
    """Return `paired_differences`, for losses whose last axis runs over data sets."""
    d, error = paired_differences(l1, l2)
    if d.ndim == 0 or d.shape[-1] == 0:
        raise ValueError(
            f"l1 and l2 must hold one loss for each data set, but they have shape {d.shape}."
        )
    return d, error


def _signed_rank_tails(
    d: Floats, error: Floats, exact: NDArray[np.bool_]
) -> tuple[Floats, Floats, Floats]:
    """Return R+ minus R- for each row of `d`, and its lower and upper tail probabilities."""
    order, ranks = sorted_ranks(np.abs(d), error)
    signs = np.sign(d).take(order)
    excess = np.einsum("ij,ij->i", signs, ranks)
    z = ratio(excess, np.sqrt(np.einsum("ij,ij->i", ranks, ranks)))
    lower, upper = special.ndtr(z), special.ndtr(-z)
    laws: dict[bytes, Floats] = {}
    for row in np.flatnonzero(exact):
        # Doubling makes shared ranks whole. A zero adds the same to both sums, so it drops out.
        doubled = (2 * ranks[row, signs[row] != 0]).astype(np.intp)
        key = doubled.tobytes()
        if key not in laws:
            laws[key] = _rank_sum_cdf(doubled)
        cdf = laws[key]
        positive = int(doubled.sum() / 2 + excess[row])
        lower[row], upper[row] = cdf[positive], cdf[-1 - positive]
    return excess, lower, upper


def _rank_sum_cdf(ranks: NDArray[np.intp]) -> Floats:
    """Return the distribution function of the sum of a random half of `ranks`."""
    chances = np.zeros(ranks.sum() + 1)
    chances[0], size = 1.0, 1
    for rank in ranks.tolist():
        chances[:size] *= 0.5
        chances[rank : rank + size] += chances[:size]
        size += rank
    return np.cumsum(chances).clip(max=1.0)
