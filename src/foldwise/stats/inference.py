"""Turn an estimate and its standard error into a test, an interval or a posterior."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import atan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foldwise.errors import warn
from foldwise.stats.inputs import (
    Batched,
    Floats,
    check_alternative,
    check_fraction,
    check_margin,
    plain,
)


class Interval(NamedTuple):
    """A confidence interval.

    Attributes
    ----------
    low, high : float or ndarray
        Its ends. The open end of a one-sided interval is the furthest possible value.
    """

    low: Batched
    high: Batched


@dataclass(frozen=True)
class Posterior:
    """The probabilities of three statements about model 1, which sum to 1.

    Attributes
    ----------
    better, worse : float or ndarray
        Model 1 is better, or worse, by more than the margin.
    equivalent : float or ndarray
        The difference lies within the margin.
    """

    better: Batched
    equivalent: Batched
    worse: Batched


@dataclass(frozen=True)
class TTestResult:
    """A t test of the null hypothesis that two models have the same expected loss.

    Attributes
    ----------
    statistic, pvalue, df : float or ndarray
        The t statistic, which is negative when model 1 is better, its p-value and its degrees of
        freedom.
    difference, standard_error : float or ndarray
        Model 1's mean loss minus model 2's, and its standard error.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.
    degenerate : bool or ndarray
        Whether the standard error is zero. Nothing then measures the uncertainty: the p-value is 1
        with no difference and the formula's limit otherwise, and the interval is unbounded.
    """

    statistic: Batched
    pvalue: Batched
    df: Batched
    difference: Batched
    standard_error: Batched
    alternative: str
    degenerate: Batched

    def critical_value(self, alpha: float = 0.05) -> Batched:
        """Return the size, always positive, that the statistic must exceed at level `alpha`."""
        return t_critical_value(self.df, alpha, self.alternative)

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Return the interval for `difference` that inverts the test, one-sided if that is."""
        check_fraction(level, "level", 0.95)
        reach = self.critical_value(1 - level) * self.standard_error
        reach = np.where(self.degenerate, np.inf, reach)
        return sided_interval(self.difference - reach, self.difference + reach, self.alternative)

    def equivalence_pvalue(self, margin: float) -> Batched:
        """Return the p-value of two one-sided tests that the difference lies within `margin`.

        A small value shows equivalence. It is 1 for a degenerate test.
        """
        check_margin(margin)
        pvalue = self._tail(np.abs(self.difference) - margin)
        return plain(np.where(self.degenerate, 1.0, pvalue))

    def posterior(self, margin: float = 0.01) -> Posterior:
        """Read the test's t law as a posterior for the difference (Benavoli et al. 2017).

        A degenerate test is no evidence of equivalence: if its difference lies within `margin`,
        "better" and "worse" get one half each.
        """
        check_margin(margin)
        d, size = self.difference, abs(self.difference)
        # Subtracting two tails on the same side keeps the digits that 1 - better - worse loses.
        better, worse, near, far = self._tail(
            [-d - margin, d - margin, margin - size, -margin - size]
        )
        blind = self.degenerate & (size <= margin)
        return Posterior(
            better=plain(np.where(blind, 0.5, better)),
            equivalent=plain(np.where(blind, 0.0, near - far)),
            worse=plain(np.where(blind, 0.5, worse)),
        )

    def _tail(self, bound: ArrayLike) -> Floats:
        return np.asarray(special.stdtr(self.df, ratio(bound, self.standard_error)))


def ttest_from_estimate(
    difference: ArrayLike, standard_error: ArrayLike, df: ArrayLike, alternative: str = "two-sided"
) -> TTestResult:
    """Test whether a difference in loss is zero, given its standard error.

    Parameters
    ----------
    difference : float or array_like
        Model 1's loss minus model 2's.
    standard_error : float or array_like
        Its standard error. Exactly zero marks the result as degenerate, with a warning unless the
        difference is zero too.
    df : float or array_like
        Degrees of freedom.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    TTestResult
    """
    check_alternative(alternative)
    estimate, error, freedom = np.broadcast_arrays(
        *(np.asarray(value, dtype=np.float64) for value in (difference, standard_error, df))
    )
    if not (np.isfinite(estimate) & np.isfinite(error) & (error >= 0) & (freedom > 0)).all():
        raise ValueError(
            "A t test needs a finite difference, a finite standard_error of zero or more and a "
            f"positive df, but they are {difference!r}, {standard_error!r} and {df!r}."
        )
    statistic, degenerate = ratio(estimate, error), error == 0
    if (degenerate & (estimate != 0)).any():
        warn_zero_variance()
    lower, upper = special.stdtr(freedom, statistic), special.stdtr(freedom, -statistic)
    pvalue = np.where(degenerate & (estimate == 0), 1.0, pick_tail(lower, upper, alternative))
    return TTestResult(
        statistic=plain(statistic),
        pvalue=plain(pvalue),
        df=plain(freedom if np.ndim(df) else np.asarray(df, dtype=np.float64)),
        difference=plain(estimate),
        standard_error=plain(error),
        alternative=alternative,
        degenerate=plain(degenerate),
    )


def pick_tail(better: ArrayLike, worse: ArrayLike, alternative: str) -> Floats:
    """Return the p-value for `alternative`, given the two one-sided p-values."""
    if alternative == "two-sided":
        return np.asarray(np.minimum(1.0, 2 * np.minimum(better, worse)))
    return np.asarray(better if alternative == "better" else worse)


def tail_area(alpha: float, alternative: str) -> float:
    """Return the share of `alpha` that falls in each tail that `alternative` looks at."""
    check_fraction(alpha, "alpha", 0.05)
    return alpha / 2 if alternative == "two-sided" else alpha


def t_critical_value(df: ArrayLike, alpha: float, alternative: str) -> Batched:
    """Return the upper quantile of Student's t that a test at level `alpha` uses."""
    return plain(-special.stdtrit(df, tail_area(alpha, alternative)))


def normal_reach(level: float, alternative: str) -> float:
    """Return how many standard errors a normal interval at `level` reaches from its estimate."""
    check_fraction(level, "level", 0.95)
    return float(-special.ndtri(tail_area(1 - level, alternative)))


def invert_test(
    statistic: Callable[[float], float], reach: float, lowest: float, highest: float
) -> tuple[float, float]:
    """Return the hypothesised values where a decreasing z statistic is `reach` and `-reach`."""
    from scipy.optimize import brentq

    def solve(target: float) -> float:
        # The statistic is infinite at the edges of its range; its arctangent is not.
        def excess(value: float) -> float:
            return atan(statistic(value)) - atan(target)

        if excess(lowest) <= 0:
            return lowest
        if excess(highest) >= 0:
            return highest
        return float(brentq(excess, lowest, highest, xtol=1e-15 * (highest - lowest), maxiter=500))

    return solve(reach), solve(-reach)


def sided_interval(
    low: ArrayLike, high: ArrayLike, alternative: str, limit: float = np.inf
) -> Interval:
    """Return an interval for a difference in loss, opened to `limit` on the untested side."""
    if alternative == "better":
        low = np.full(np.shape(low), -limit)
    elif alternative == "worse":
        high = np.full(np.shape(high), limit)
    return Interval(plain(np.clip(low, -limit, limit)), plain(np.clip(high, -limit, limit)))


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide, taking 0 / 0 as 0 and any other division by zero as its limit."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(numerator, 0), 0.0, np.divide(numerator, denominator))


def warn_zero_variance() -> None:
    """Warn that a statistic is infinite."""
    warn(
        "The differences between the two models have zero variance, so the statistic is infinite "
        "and the p-value is only the formula's limit. Do not report it as evidence."
    )
