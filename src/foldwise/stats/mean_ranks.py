"""Post-hoc tests on mean ranks: Nemenyi's for all pairs, and Bonferroni-Dunn for a control."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb, sqrt
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foldwise.stats.inputs import Floats, check_fraction
from foldwise.stats.ranks import rank_losses

# The integrand of the range's tail is smooth and decays like a Gaussian around half the range,
# so the trapezoid rule on this grid is accurate to about ten digits, far into the tail.
_STEP = 0.125
_GRID = np.arange(-8.5, 8.5, _STEP)


@dataclass(frozen=True, eq=False)
class MeanRankResult:
    """Comparisons of models by their mean ranks.

    Attributes
    ----------
    critical_difference : float
        Two mean ranks differ significantly when they are further apart than this.
    q : float
        The critical difference in standard errors, as tables print it.
    statistic : ndarray
        Differences of mean ranks in standard errors, negative where the row's model is better.
        The shape is (k, k) for all pairs, and (k,) against a control.
    pvalues, raw_pvalues : ndarray
        Adjusted p-values, and the unadjusted two-sided ones of `statistic`, in the same shape.
    mean_ranks : ndarray, shape (k,)
        Each model's mean rank; 1 is best.
    """

    critical_difference: float
    q: float
    statistic: Floats
    pvalues: Floats
    raw_pvalues: Floats
    mean_ranks: Floats


def nemenyi(losses: ArrayLike, alpha: float = 0.05) -> MeanRankResult:
    """Compare all pairs of models by Nemenyi's test.

    The verdict on two models depends on which other models are in the table (Benavoli et al.
    2016). `wilcoxon` with `adjust` does not have that fault.

    Parameters
    ----------
    losses : array_like, shape (N, k)
        A row for each data set and a column for each model. Lower is better.
    alpha : float
        The family-wise level of the critical difference.

    Returns
    -------
    MeanRankResult
        With `pvalues` of shape (k, k).
    """
    ranks = rank_losses(losses)
    n, k = ranks.shape
    z = mean_rank_statistics(ranks)
    distinct, which = np.unique(np.abs(z).ravel(), return_inverse=True)
    pvalues = _range_tail(distinct, k)[which].reshape(k, k)
    q = critical_q(k, alpha)
    return MeanRankResult(
        q * rank_standard_error(n, k), q, z, pvalues, normal_pvalue(z), ranks.mean(axis=0)
    )


def bonferroni_dunn(losses: ArrayLike, control: int = 0, alpha: float = 0.05) -> MeanRankResult:
    """Compare each model with one control by the Bonferroni-Dunn test.

    Parameters
    ----------
    losses : array_like, shape (N, k)
        A row for each data set and a column for each model. Lower is better.
    control : int
        The control's column, chosen before seeing the losses.
    alpha : float
        The family-wise level of the critical difference.

    Returns
    -------
    MeanRankResult
        With `pvalues` of shape (k,); the control's own is 1.
    """
    ranks = rank_losses(losses)
    n, k = ranks.shape
    if not isinstance(control, Integral) or not -k <= control < k:
        raise ValueError(f"control must be a column number from 0 to {k - 1}, not {control!r}.")
    z = mean_rank_statistics(ranks)[:, control]
    raw, q = normal_pvalue(z), critical_q(k, alpha, with_control=True)
    pvalues = np.minimum((k - 1) * raw, 1.0)
    return MeanRankResult(q * rank_standard_error(n, k), q, z, pvalues, raw, ranks.mean(axis=0))


def rank_standard_error(n: int, k: int) -> float:
    """Return the standard error of a difference of mean ranks, for `k` models on `n` data sets."""
    return sqrt(k * (k + 1) / (6 * n))


def mean_rank_statistics(ranks: Floats) -> Floats:
    """Return each model's mean rank minus each other's, in standard errors."""
    n, k = ranks.shape
    sums = ranks.sum(axis=0)
    return np.asarray((sums[:, None] - sums) / (n * rank_standard_error(n, k)))


def normal_pvalue(z: ArrayLike) -> Floats:
    """Return the two-sided p-value of a standard normal statistic."""
    return np.asarray(2 * special.ndtr(-np.abs(z)))


def critical_q(k: int, alpha: float, *, with_control: bool = False) -> float:
    """Return Nemenyi's q for `k` models, or that of Bonferroni-Dunn."""
    check_fraction(alpha, "alpha", 0.05)
    bonferroni = float(-special.ndtri(alpha / 2 / (k - 1 if with_control else comb(k, 2))))
    if with_control or k == 2:
        return bonferroni
    # The log of the tail is concave, so Newton's method descends safely from Bonferroni's bound.
    q, nudge = bonferroni, 1e-6
    for _ in range(50):
        here, beyond = np.log(_range_tail(np.array([q, q + nudge]), k) / alpha)
        move = float(nudge * here / (here - beyond))
        q += move
        if abs(move) < 1e-9:
            break
    return q


def _range_tail(q: Floats, k: int) -> Floats:
    """Return the chance that the range of `k` standard normal values exceeds ``q sqrt(2)``.

    SciPy's studentized range integrates each value adaptively, and takes the tail as 1 - cdf,
    which is noise below 1e-14.
    """
    half = q[:, None] / sqrt(2)
    largest = half + _GRID
    under = special.ndtr(largest)
    with np.errstate(divide="ignore"):
        all_close = (k - 1) * np.log1p(-np.minimum(special.ndtr(_GRID - half) / under, 1.0))
    density = np.exp((k - 1) * np.log(under) - largest**2 / 2) * -np.expm1(all_close)
    tail = density.sum(axis=1) * (k * _STEP / sqrt(2 * np.pi))
    return np.where(q == 0, 1.0, np.minimum(tail, 1.0))
