"""The two tests for five repeats of 2-fold cross-validation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foldwise.stats.inference import (
    ratio,
    t_critical_value,
    ttest_from_estimate,
    warn_zero_variance,
)
from foldwise.stats.inputs import (
    Batched,
    Floats,
    check_alternative,
    check_choice,
    check_fraction,
    paired_differences,
    plain,
    zero_within,
)
from foldwise.stats.repeated_cv import FOLD_AXES, require_design


@dataclass(frozen=True)
class FiveByTwoResult:
    """A 5x2 test, which gives a p-value but no standard error for the mean difference.

    Attributes
    ----------
    statistic, pvalue : float or ndarray
        The F or t statistic and its p-value.
    df : float or tuple of float
        Degrees of freedom: (10, 5) for the F test, 5 for the t test.
    difference : float or ndarray
        Model 1's mean loss minus model 2's, over all ten folds. The t statistic rests on the first
        repeat alone, so its sign can differ.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    degenerate : bool or ndarray
        Whether the two folds gave the same difference in every repeat, which leaves no variance.
    """

    statistic: Batched
    pvalue: Batched
    df: float | tuple[float, float]
    difference: Batched
    alternative: str
    degenerate: Batched

    def critical_value(self, alpha: float = 0.05) -> float:
        """Return the size, always positive, that the statistic must exceed at level `alpha`."""
        if isinstance(self.df, tuple):
            check_fraction(alpha, "alpha", 0.05)
            return float(special.fdtri(*self.df, 1 - alpha))
        return float(t_critical_value(self.df, alpha, self.alternative))

    def confidence_interval(self, level: float = 0.95) -> NoReturn:
        """Raise a ValueError that names a test with an interval."""
        _refuse("confidence interval")

    def equivalence_pvalue(self, margin: float) -> NoReturn:
        """Raise a ValueError that names a test that can show equivalence."""
        _refuse("test of equivalence")

    def posterior(self, margin: float = 0.01) -> NoReturn:
        """Raise a ValueError that names a test with a posterior."""
        _refuse("posterior")


def ftest_5x2(l1: ArrayLike, l2: ArrayLike, *, alternative: str = "two-sided") -> FiveByTwoResult:
    """Run the combined 5x2 F test (Alpaydin 1999).

    The null hypothesis is that the two models have the same expected loss.

    Parameters
    ----------
    l1, l2 : array_like, shape (..., 5, 2)
        Losses of each model on the same test folds. Leading axes are batches.
    alternative : {"two-sided"}
        The statistic squares the differences, so it has no one-sided form.

    Returns
    -------
    FiveByTwoResult
    """
    check_alternative(alternative)
    if alternative != "two-sided":
        raise ValueError(
            f"The 5x2 F test is two-sided only, but alternative is {alternative!r}. "
            'Use test="5x2t" (stats.ttest_5x2) or test="corrected" for a one-sided question.'
        )
    d, mean, squares = _summarize(l1, l2, "ftest_5x2")
    statistic = ratio((d**2).sum(axis=FOLD_AXES), 2 * squares)
    if np.isinf(statistic).any():
        warn_zero_variance()
    pvalue = special.fdtrc(10, 5, statistic)
    return FiveByTwoResult(
        plain(statistic), plain(pvalue), (10.0, 5.0), plain(mean), alternative, plain(squares == 0)
    )


def ttest_5x2(
    l1: ArrayLike, l2: ArrayLike, numerator: str = "fold", *, alternative: str = "two-sided"
) -> FiveByTwoResult:
    """Run the 5x2 paired t test (Dietterich 1998).

    The null hypothesis is that the two models have the same expected loss.

    Parameters
    ----------
    l1, l2 : array_like, shape (..., 5, 2)
        Losses of each model on the same test folds. Leading axes are batches.
    numerator : {"fold", "repeat"}
        The difference on the first fold, as Dietterich has it, or the mean over the first repeat,
        as in Zhou's textbook, which is more conservative.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    FiveByTwoResult
    """
    check_choice(numerator, "numerator", ("fold", "repeat"))
    d, mean, squares = _summarize(l1, l2, "ttest_5x2")
    top = d[..., 0, 0] if numerator == "fold" else d[..., 0, :].mean(axis=-1)
    t = ttest_from_estimate(top, np.sqrt(squares / 5), 5, alternative)
    return FiveByTwoResult(t.statistic, t.pvalue, t.df, plain(mean), alternative, t.degenerate)


def _summarize(l1: ArrayLike, l2: ArrayLike, function: str) -> tuple[Floats, Floats, Floats]:
    """Return the differences, their mean, and their sum of squares within repeats."""
    d, error = paired_differences(l1, l2)
    require_design(d, (5, 2), function)
    gaps = zero_within(d[..., 0] - d[..., 1], error.max(axis=-1))
    mean = zero_within(d.mean(axis=FOLD_AXES), error.max(axis=FOLD_AXES))
    return d, mean, (gaps**2).sum(axis=-1) / 2


def _refuse(what: str) -> NoReturn:
    raise ValueError(
        f"The 5x2 tests give no {what}, as they have no standard error for the mean difference. "
        'Use test="corrected" (stats.ttest_corrected), which works on the same folds.'
    )
