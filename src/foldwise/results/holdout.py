"""The results of comparing fixed models on one test set."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

from foldwise.results.presentable import Presentable
from foldwise.results.ranking import OneDataSetRanking
from foldwise.stats import CochranResult, CostTestResult, DeLongResult, Interval, McNemarResult

HoldoutTest: TypeAlias = McNemarResult | CostTestResult | DeLongResult


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class HoldoutComparison(Presentable):
    """A comparison of two fixed models on one test set.

    Attributes
    ----------
    names : tuple of str
        The names of model 1 and model 2.
    estimates : dict of str to float
        Each model's value of the metric.
    intervals : dict of str to Interval
        Each estimate's two-sided interval at level 1 - alpha.
    metric : {"error", "cost", "auc"}
        What was measured.
    higher_is_better : bool
        The metric's direction.
    test : str
        The test's name in words.
    method : str
        The form of the test, as `compare_holdout` takes it.
    alpha : float
        The significance level.
    margin : float or None
        The largest difference that does not matter in practice.
    n_rows : int
        The number of labelled test rows.
    result : stats.McNemarResult, stats.CostTestResult or stats.DeLongResult
        The test itself. McNemar's holds the counts `both`, `only1`, `only2` and `neither`.
    notes : tuple of str
        Caveats to read before reporting the result.
    """

    names: tuple[str, str]
    estimates: dict[str, float]
    intervals: dict[str, Interval]
    metric: str
    higher_is_better: bool
    test: str
    method: str
    alpha: float
    margin: float | None
    n_rows: int
    result: HoldoutTest
    notes: tuple[str, ...]

    @property
    def statistic(self) -> float:
        """The test statistic."""
        return self.result.statistic

    @property
    def pvalue(self) -> float:
        """The p-value."""
        return self.result.pvalue

    @property
    def df(self) -> int | None:
        """1 for a chi-square statistic; None for the binomial tests and DeLong's z."""
        return None if self.method in ("midp", "exact", "delong") else 1

    @property
    def alternative(self) -> str:
        """The alternative hypothesis, said of model 1."""
        return self.result.alternative

    @property
    def difference(self) -> float:
        """Model 1's value minus model 2's, in the metric's own units."""
        return self.result.difference

    @property
    def reject(self) -> bool:
        """Whether the p-value is below alpha."""
        return bool(self.pvalue < self.alpha)

    @property
    def verdict(self) -> str:
        """One of "better", "worse", "equivalent" and "inconclusive", said of model 1.

        "equivalent" needs a margin, and means that two one-sided tests put the difference inside
        it. That can hold even when `reject` is true.
        """
        if self.margin is not None and self._within(self.margin):
            return "equivalent"
        if not self.reject:
            return "inconclusive"
        if self.alternative != "two-sided":
            return self.alternative
        return "better" if (self.difference > 0) == self.higher_is_better else "worse"

    @property
    def equivalence_interval(self) -> Interval | None:
        """The two-sided interval at 1 - 2 alpha, which is inside `margin` just when "equivalent".

        None without a margin, and when alpha is a half or more.
        """
        if self.margin is None or self.alpha >= 0.5:
            return None
        return replace(self.result, alternative="two-sided").confidence_interval(1 - 2 * self.alpha)

    @property
    def degenerate(self) -> bool:
        """Whether a difference in AUC had no variance, so that nothing measures the uncertainty."""
        return isinstance(self.result, DeLongResult) and bool(self.result.degenerate)

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Return the interval for `difference`, which is one-sided if the test is."""
        return self.result.confidence_interval(level)

    def _within(self, margin: float) -> bool:
        one, other = (
            replace(self.result, alternative=side).confidence_interval(1 - self.alpha)
            for side in ("better", "worse")
        )
        return bool(-margin < max(one.low, other.low) and min(one.high, other.high) < margin)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class HoldoutRanking(OneDataSetRanking):
    """A `Ranking` of three or more fixed models on one test set.

    Attributes
    ----------
    cochran : stats.CochranResult or None
        Cochran's Q test of whether the error rates differ at all; None for costs and AUCs.
    verdict : {"different", "inconclusive"}
        Whether Cochran's Q rejects or, where there is none, whether any pair is significant.
    n_rows : int
        The number of labelled test rows.
    """

    cochran: CochranResult | None
    verdict: str
    n_rows: int
