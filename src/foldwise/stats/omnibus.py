"""Friedman's test of whether many models differ over many data sets."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations
from math import exp, factorial, inf

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from foldwise.stats.binomial import coin_cdf
from foldwise.stats.inputs import Floats, check_fraction
from foldwise.stats.ranks import rank_losses

# With fewer error degrees of freedom than this, the F law rejects noticeably too often.
_SMALL_DF = 36
_EXACT_ADDITIONS = 6e7
_PERMUTATIONS = 49_999


@dataclass(frozen=True, eq=False)
class FriedmanResult:
    """Friedman's test, with Iman and Davenport's F statistic.

    Attributes
    ----------
    statistic : float
        Iman and Davenport's F. It is infinite when every data set ranks the models alike.
    pvalue : float
        The p-value to report.
    method : {"exact", "permutation", "F"}
        Where `pvalue` comes from.
    df : tuple of int
        The degrees of freedom of F. The first is also that of `chi2`.
    pvalue_f : float
        The textbook p-value of F, which is too small on small tables.
    chi2, pvalue_chi2 : float
        Friedman's own statistic and its textbook p-value.
    mean_ranks : ndarray, shape (k,)
        Each model's mean rank; 1 is best.
    """

    statistic: float
    pvalue: float
    method: str
    df: tuple[int, int]
    pvalue_f: float
    chi2: float
    pvalue_chi2: float
    mean_ranks: Floats

    def critical_value(self, alpha: float = 0.05) -> float:
        """Return the textbook value that F must exceed at level `alpha`."""
        check_fraction(alpha, "alpha", 0.05)
        return float(special.fdtri(*self.df, 1 - alpha))


def friedman(losses: ArrayLike, tie_correction: bool = True) -> FriedmanResult:
    """Run Friedman's test on a table of losses.

    The null hypothesis is that on each data set every order of the models is equally likely.
    For two models, for a table with (k - 1)(N - 1) < 36 and when all data sets agree, the p-value
    is exact or comes from 49,999 seeded permutations. Data sets where all models tie do not count
    towards that N.

    Parameters
    ----------
    losses : array_like, shape (N, k)
        A row for each data set and a column for each model. Lower is better.
    tie_correction : bool
        Whether to divide chi2 by the usual tie factor. Textbooks print it without.

    Returns
    -------
    FriedmanResult

    Examples
    --------
    >>> round(friedman([[0.1, 0.2, 0.3], [0.2, 0.3, 0.4], [0.1, 0.3, 0.5]]).pvalue, 4)
    0.0278
    """
    ranks = rank_losses(losses)
    n, k = ranks.shape
    # Twice the centred ranks are whole numbers, so the comparisons below are exact.
    scores = (2 * ranks - (k + 1)).astype(np.int64)
    between = int((scores.sum(axis=0) ** 2).sum())
    total = int((scores**2).sum()) if tie_correction else n * k * (k * k - 1) // 3
    chi2 = (k - 1) * between / total if between else 0.0
    residual = n * total - between
    statistic = (n - 1) * between / residual if residual else inf if between else 0.0
    df = (k - 1, (k - 1) * (n - 1))
    pvalue_f = float(special.fdtrc(*df, statistic))
    pvalue, method = _pvalue(scores, between, pvalue_f)
    pvalue_chi2 = float(special.chdtrc(k - 1, chi2))
    return FriedmanResult(
        statistic, pvalue, method, df, pvalue_f, chi2, pvalue_chi2, ranks.mean(axis=0)
    )


def _pvalue(scores: NDArray[np.int64], between: int, pvalue_f: float) -> tuple[float, str]:
    if between == 0:
        return 1.0, "exact"
    rows = np.sort(scores[scores.any(axis=1)], axis=1)
    n, k = rows.shape
    if k == 2:
        wins = int((scores[:, 0] < 0).sum())
        return min(1.0, 2 * float(coin_cdf(min(wins, n - wins), max(wins, n - wins)))), "exact"
    if between == (rows.sum(axis=0) ** 2).sum():
        return _chance_of_agreement(rows), "exact"
    if (k - 1) * (n - 1) >= _SMALL_DF:
        # Close to full agreement, the F law's tail falls below the smallest possible p-value.
        return max(pvalue_f, _chance_of_agreement(rows)), "F"
    # A fixed order of rows keeps the answer the same however the table is arranged.
    rows = rows[np.lexsort(rows.T)]
    exact = _exact_pvalue(rows, between)
    return (
        (_permutation_pvalue(rows, between), "permutation") if exact is None else (exact, "exact")
    )


def _chance_of_agreement(rows: NDArray[np.int64]) -> float:
    """Return the chance that shuffled rows, given sorted, contradict each other nowhere."""
    logarithm = _log_arrangements(rows.sum(axis=0, keepdims=True)) - _log_arrangements(rows)
    return min(1.0, max(exp(logarithm), float(np.finfo(float).tiny)))


def _log_arrangements(rows: NDArray[np.int64]) -> float:
    """Return the log of the number of distinct ways to shuffle each of the sorted rows."""
    opens_run = np.ones(rows.shape, dtype=bool)
    opens_run[:, 1:] = rows[:, 1:] != rows[:, :-1]
    lengths = np.bincount(opens_run.cumsum())
    free = len(rows) * special.gammaln(rows.shape[1] + 1)
    return float(free - special.gammaln(lengths + 1).sum())


def _exact_pvalue(rows: NDArray[np.int64], between: int) -> float | None:
    """Convolve the rows' laws on a grid of column sums, or return None if that is too much work."""
    n, k = rows.shape
    steps = rows - rows[:, :1]
    unit = int(np.gcd.reduce(steps, axis=None))
    steps //= unit
    side = int(steps[:, -1].sum()) + 1
    if side ** (k - 1) * factorial(k) * n // 2 > _EXACT_ADDITIONS:
        return None
    # The last column's sum follows from the others, which are the digits of one flat index.
    shifts = steps[:, list(permutations(range(k), k - 1))] @ side ** np.arange(k - 1)
    counts = np.ones(1)
    for row in shifts.tolist():
        grown = np.zeros(len(counts) + max(row))
        for shift in set(row):
            grown[shift : shift + len(counts)] += counts
        counts = grown
    cells = np.flatnonzero(counts)
    sums = unit * np.array(np.unravel_index(cells, (side,) * (k - 1))) + rows[:, 0].sum()
    extreme = (sums**2).sum(axis=0) + sums.sum(axis=0) ** 2 >= between
    return min(1.0, float(counts[cells[extreme]].sum() / counts.sum()))


def _permutation_pvalue(rows: NDArray[np.int64], between: int) -> float:
    rng = np.random.default_rng(0)
    sums = np.tile(rows[0], (_PERMUTATIONS, 1))
    for row in rows[1:]:
        sums += rng.permuted(np.tile(row, (_PERMUTATIONS, 1)), axis=1)
    extreme = np.count_nonzero(np.einsum("ij,ij->i", sums, sums) >= between)
    return float((extreme + 1) / (_PERMUTATIONS + 1))
