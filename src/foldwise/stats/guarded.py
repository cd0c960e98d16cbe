"""The guarded t test, and the rule that says when more rounds would not change its verdict."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from foldwise.stats.inference import TTestResult, ttest_from_estimate
from foldwise.stats.inputs import Batched, paired_differences, plain, zero_within
from foldwise.stats.repeated_cv import FOLD_AXES

N_ROUNDS = 10
N_FOLDS = 5
FOLDS_PER_HALF = 2
MIN_ROUNDS = 2


def ttest_guarded(
    l1: ArrayLike,
    l2: ArrayLike,
    halves1: ArrayLike,
    halves2: ArrayLike,
    *,
    alternative: str = "two-sided",
    row_variance: ArrayLike = 0.0,
) -> TTestResult:
    """Run the corrected t test, with its variance raised to an estimate from disjoint halves."""
    d, error = paired_differences(l1, l2)
    n_rounds, n_folds = d.shape[-2:]
    error = error.max(axis=FOLD_AXES)
    spread = zero_within(d.std(axis=FOLD_AXES, ddof=1), error)
    corrected = spread**2 * (1 / (n_rounds * n_folds) + 1 / (n_folds - 1))
    halves = paired_differences(halves1, halves2)[0].mean(axis=-1)
    between = np.mean((halves[..., 0] - halves[..., 1]) ** 2, axis=-1) / 4
    variance = np.maximum(np.where(spread > 0, corrected, row_variance), between)
    mean = zero_within(d.mean(axis=FOLD_AXES), error)
    return ttest_from_estimate(mean, np.sqrt(variance), n_rounds * n_folds - 1, alternative)


def is_settled(
    l1: ArrayLike,
    l2: ArrayLike,
    halves1: ArrayLike,
    halves2: ArrayLike,
    *,
    alternative: str,
    alpha: float,
    margin: float | None = None,
    row_variance: ArrayLike = 0.0,
) -> Batched:
    """Return whether further rounds are very unlikely to change the verdict."""
    test = ttest_guarded(
        l1, l2, halves1, halves2, alternative=alternative, row_variance=row_variance
    )
    pvalues = [test.pvalue] if margin is None else [test.pvalue, test.equivalence_pvalue(margin)]
    return plain(np.all([(p < alpha / 50) | (p > (1 + 3 * alpha) / 4) for p in pvalues], axis=0))
