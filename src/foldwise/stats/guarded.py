"""The guarded t test, and the rule that says when more rounds would not change its verdict.

The constants were chosen on the development cells of `benchmarks.calibration`. Rerun that study
after changing any of them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise.stats.inference import TTestResult, t_critical_value, ttest_from_estimate
from foldwise.stats.inputs import (
    Batched,
    Floats,
    check_alternative,
    check_margin,
    finite_numbers,
    paired_differences,
    plain,
    zero_within,
)
from foldwise.stats.repeated_cv import FOLD_AXES

N_ROUNDS = 10
N_FOLDS = 5
FOLDS_PER_HALF = 2
MIN_ROUNDS = 2

# Rows depend on each other through the fits that they change. A little of that goes unseen, and
# the rest grows with the variation between rounds, which comes from the same changes.
_WEIGHT_OF_ROWS = 1.15
_WEIGHT_OF_ROUNDS = 2.0
# Above 1 because the excess is noisy, and an underestimate is what raises a false alarm.
_WEIGHT_OF_EXCESS = 2.0
# Fits on a quarter of the rows can vary far more than full fits, so H is only a distant floor. It
# matters when the sample happens to lack the rare large losses that the halves still show.
_SHARE_OF_HALVES = 0.1
# How far the verdict must be from changing, in standard deviations of the rounds yet to come.
_SETTLED_DISTANCE = 2.0
# The variance of the relative change in the standard error, per unit of 1/r - 1/N_ROUNDS. Later
# rounds raise it by more than they lower it, as one of them may meet a badly spoilt fit.
_UPWARD_DRIFT = 2.0
_DOWNWARD_DRIFT = 1 / 3


class RowVariance(NamedTuple):
    """The variance that the mean difference would have if rows, or groups, were independent.

    Attributes
    ----------
    overall : float or array_like
        From each row's difference, averaged over the rounds.
    in_halves : float or array_like
        From the predictions made inside the halves of one round, averaged over the rounds.
    df : float or array_like
        The degrees of freedom of each.
    """

    overall: ArrayLike
    in_halves: ArrayLike
    df: ArrayLike


class _Estimate(NamedTuple):
    difference: Floats
    variance: Floats
    between_rounds: Floats
    row_df: Floats
    n_rounds: int
    n_folds: int

    def df(self, n_rounds: int) -> Floats:
        # With RK - 1, intervals miss too often after an early stop, as Q then rests on few folds.
        return np.minimum((n_rounds - 1) * self.n_folds, self.row_df)


def ttest_guarded(
    l1: ArrayLike,
    l2: ArrayLike,
    halves1: ArrayLike,
    halves2: ArrayLike,
    *,
    alternative: str = "two-sided",
    row_variance: RowVariance | None = None,
) -> TTestResult:
    """Run the guarded t test, which measures the dependence between folds on half-samples.

    The null hypothesis is that the two models have the same expected loss. The variance of the
    mean difference is::

        max(1.15 * U + 2 * rho * B + 2 * W * max(0, Q / V - 1), H / 10) + B / R

    U and V are `row_variance`, overall and in the halves. W is the variance between the K folds of
    a round over K, and B that between the means of the R rounds. H is the variance between the two
    halves over 2, Q that between their four folds over 4, and rho the correlation between the two
    folds of a half.

    Parameters
    ----------
    l1, l2 : array_like, shape (..., R, K)
        Losses of each model on the same test folds, in at least 2 rounds. Leading axes are batches.
    halves1, halves2 : array_like, shape (..., R, 2, 2) or (..., R, 2, 1)
        Losses in a 2-fold cross-validation inside each of two disjoint halves of the rows. With
        one pooled loss for each half, rho cannot be measured and is taken to be 1.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    row_variance : RowVariance, optional
        `foldwise.compare` supplies it. Without it W stands in for U, the term in Q is left out and
        the floor is H itself, which costs power.

    Returns
    -------
    TTestResult
        With (R - 1)K degrees of freedom, or those of `row_variance` if they are fewer.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> l1, l2 = rng.normal([[[0.10]], [[0.15]]], 0.02, (2, 10, 5))
    >>> halves1, halves2 = rng.normal(0.2, 0.02, (2, 10, 2, 2))
    >>> ttest_guarded(l1, l2, halves1, halves2).pvalue < 0.01
    True
    """
    estimate = _estimate(l1, l2, halves1, halves2, row_variance)
    return ttest_from_estimate(
        estimate.difference, np.sqrt(estimate.variance), estimate.df(estimate.n_rounds), alternative
    )


def is_settled(
    l1: ArrayLike,
    l2: ArrayLike,
    halves1: ArrayLike,
    halves2: ArrayLike,
    *,
    alternative: str,
    alpha: float,
    margin: float | None = None,
    row_variance: RowVariance | None = None,
) -> Batched:
    """Return whether the rounds up to `N_ROUNDS` are very unlikely to change the verdict.

    Parameters
    ----------
    l1, l2, halves1, halves2, alternative, row_variance
        As for `ttest_guarded`, with the rounds run so far.
    alpha : float
        The level at which the verdict is given.
    margin : float, optional
        The margin of equivalence. That verdict must then be settled too.

    Returns
    -------
    bool or ndarray
    """
    check_alternative(alternative)
    estimate = _estimate(l1, l2, halves1, halves2, row_variance)
    difference = estimate.difference
    lead = {"two-sided": np.abs(difference), "better": -difference, "worse": difference}
    settled = _is_clear(estimate, lead[alternative], alpha, alternative)
    if margin is not None:
        check_margin(margin)
        # Zero variance never shows equivalence, but one disagreement in a later round might.
        settled &= estimate.variance > 0
        settled &= _is_clear(estimate, margin - np.abs(difference), alpha, "better")
    return plain(settled | (estimate.n_rounds >= N_ROUNDS))


def _is_clear(estimate: _Estimate, lead: Floats, alpha: float, alternative: str) -> Batched:
    """Return whether `lead` is safely on one side of the critical distance, now and at the end."""
    now, final = (
        t_critical_value(estimate.df(n_rounds), alpha, alternative) * np.sqrt(estimate.variance)
        for n_rounds in (estimate.n_rounds, N_ROUNDS)
    )
    to_come = max(0.0, 1 / estimate.n_rounds - 1 / N_ROUNDS)
    relative = np.where(lead > final, _UPWARD_DRIFT, _DOWNWARD_DRIFT)
    drift = np.sqrt(to_come * (estimate.between_rounds + relative * final**2))
    return (np.abs(lead - final) >= _SETTLED_DISTANCE * drift) & ((lead > now) == (lead > final))


def _estimate(
    l1: ArrayLike,
    l2: ArrayLike,
    halves1: ArrayLike,
    halves2: ArrayLike,
    row_variance: RowVariance | None,
) -> _Estimate:
    d, error = paired_differences(l1, l2)
    halves, half_error = paired_differences(halves1, halves2)
    _require_rounds(d, halves)
    n_rounds, n_folds = d.shape[-2:]
    error = error.max(axis=FOLD_AXES)
    within = zero_within(np.sqrt(d.var(axis=-1, ddof=1).mean(axis=-1)), error) ** 2 / n_folds
    between = zero_within(d.mean(axis=-1).std(axis=-1, ddof=1), error) ** 2
    of_halves, of_quarters, correlation = _summarize_halves(halves, half_error)
    if row_variance is None:
        rows, row_df, excess, floor = within, np.array(np.inf), np.array(0.0), of_halves
    else:
        rows, rows_in_halves, row_df = _read(row_variance)
        # What the test rows cannot explain comes from the rows that the models were fitted on.
        unexplained = np.maximum(of_quarters - rows_in_halves, 0.0)
        excess = unexplained / np.where(rows_in_halves > 0, rows_in_halves, np.inf)
        floor = _SHARE_OF_HALVES * of_halves
    from_fits = _WEIGHT_OF_ROUNDS * correlation * between + _WEIGHT_OF_EXCESS * within * excess
    variance = np.maximum(_WEIGHT_OF_ROWS * rows + from_fits, floor)
    return _Estimate(
        difference=zero_within(d.mean(axis=FOLD_AXES), error),
        variance=np.where(d.any(axis=FOLD_AXES), variance + between / n_rounds, 0.0),
        between_rounds=between,
        row_df=row_df,
        n_rounds=n_rounds,
        n_folds=n_folds,
    )


def _summarize_halves(halves: Floats, error: Floats) -> tuple[Floats, Floats, Floats]:
    """Return H, Q, and the correlation of a half's two folds, which is 1 if nothing measures it."""
    means, error = halves.mean(axis=-1), error.max(axis=-1)
    across = zero_within(means[..., 0] - means[..., 1], error.max(axis=-1))
    between = np.mean(across**2, axis=-1) / 4
    if halves.shape[-1] == 1:
        return between, between, np.ones(between.shape)
    inside = zero_within(halves[..., 0] - halves[..., 1], error)
    within = np.mean(inside**2, axis=(-2, -1)) / 8
    total = between + within
    correlation = np.divide(between - within, total, out=np.ones(total.shape), where=total > 0)
    return between, (between + 2 * within) / 3, np.maximum(correlation, 0.0)


def _read(row_variance: RowVariance) -> tuple[Floats, Floats, Floats]:
    if isinstance(row_variance, tuple) and len(row_variance) == len(RowVariance._fields):
        overall, in_halves, df = (
            finite_numbers(part, "row_variance").astype(np.float64) for part in row_variance
        )
        if (overall >= 0).all() and (in_halves >= 0).all() and (df > 0).all():
            return overall, in_halves, df
    raise ValueError(
        "row_variance must be a RowVariance of two variances, zero or more, and their positive "
        f"degrees of freedom, but it is {row_variance!r}."
    )


def _require_rounds(d: Floats, halves: Floats) -> None:
    if d.ndim < 2 or d.shape[-2] < MIN_ROUNDS or d.shape[-1] < 2:
        raise ValueError(
            f"The guarded test needs at least {MIN_ROUNDS} rounds of at least 2 folds, of shape "
            f"(..., rounds, folds), but the losses have shape {d.shape}. Use ttest_corrected for "
            "a single repeat."
        )
    expected = (*d.shape[:-1], 2, FOLDS_PER_HALF)
    if halves.shape not in (expected, (*expected[:-1], 1)):
        raise ValueError(
            f"halves1 and halves2 must have the shape {expected}, for rounds, halves and folds in "
            f"a half, but they have {halves.shape}. Without fits on halves, use ttest_corrected."
        )
