"""The answer for two models on one data set."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise import stats
from foldwise.results.answers import contradicts_mean, in_metric_units
from foldwise.results.presentable import Presentable
from foldwise.results.question import Outcome, Question

if TYPE_CHECKING:
    from foldwise.results.evaluation import Evaluation

Verdict = Literal["better", "worse", "equivalent", "inconclusive"]
DEFAULT_POSTERIOR_MARGIN = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Presentable):
    """A test of the null hypothesis that two models do equally well on this kind of data.

    Attributes
    ----------
    names
        The two models' names. Everything is said of the first.
    values1, values2
        Each model's metric on each test fold, of shape (repeats, folds).
    evaluation
        The stored predictions, of which other questions can be asked without refitting.
    """

    names: tuple[str, str]
    values1: NDArray[np.float64]
    values2: NDArray[np.float64]
    evaluation: Evaluation
    question: Question
    outcome: Outcome
    caveats: tuple[str, ...]

    @property
    def test(self) -> str:
        """The name of the test."""
        return self.question.test

    @property
    def metric(self) -> str:
        """The name of the metric."""
        return self.question.scoring.name

    @property
    def higher_is_better(self) -> bool:
        """The metric's direction."""
        return self.question.scoring.metric.higher_is_better

    @property
    def alternative(self) -> str:
        """The alternative hypothesis: "two-sided", "better" or "worse"."""
        return self.question.alternative

    @property
    def alpha(self) -> float:
        """The significance level."""
        return self.question.alpha

    @property
    def margin(self) -> float | None:
        """The largest difference that does not matter in practice, if one was given."""
        return self.question.margin

    @property
    def estimates(self) -> tuple[float, float]:
        """Each model's mean over all folds."""
        return float(self.values1.mean()), float(self.values2.mean())

    @property
    def difference(self) -> float:
        """The mean of model 1 minus that of model 2, in the metric's own units."""
        return self._sign * float(self.outcome.difference) + 0.0

    @property
    def statistic(self) -> float:
        """The F statistic, or the t statistic of model 1's metric minus model 2's."""
        return (1 if self.test == "5x2F" else self._sign) * float(self.outcome.statistic) + 0.0

    @property
    def df(self) -> float | tuple[float, float]:
        """The degrees of freedom; a pair for the F test."""
        return self.outcome.df if isinstance(self.outcome.df, tuple) else float(self.outcome.df)

    @property
    def pvalue(self) -> float:
        """The p-value."""
        return float(self.outcome.pvalue)

    @property
    def reject(self) -> bool:
        """Whether p is below alpha."""
        return bool(self.pvalue < self.alpha)

    @property
    def degenerate(self) -> bool:
        """Whether the differences had no variance, so that nothing measures the uncertainty."""
        return bool(self.outcome.degenerate)

    @property
    def has_interval(self) -> bool:
        """Whether the test gives an interval and a posterior; the 5x2 tests do not."""
        return self.question.design.has_interval

    @property
    def n_repeats(self) -> int:
        """How many repeats, or rounds of the guarded test, were used."""
        return len(self.values1)

    @property
    def stopped_early(self) -> bool:
        """Whether the guarded test was settled before its last round."""
        return self.evaluation.stopped_early

    @property
    def equivalence_pvalue(self) -> float | None:
        """The p-value of two one-sided tests that the difference lies within `margin`."""
        return None if self.margin is None else float(self.outcome.equivalence_pvalue(self.margin))

    @property
    def equivalence_interval(self) -> stats.Interval | None:
        """The two-sided interval at 1 - 2 alpha, which is inside `margin` just when "equivalent".

        None without a margin, and when alpha is a half or more.
        """
        if self.margin is None or self.alpha >= 0.5:
            return None
        two_sided = replace(self.outcome, alternative="two-sided")
        return in_metric_units(two_sided.confidence_interval(1 - 2 * self.alpha), self._sign)

    @property
    def verdict(self) -> Verdict:
        """What the test shows about model 1. A large p alone is "inconclusive", never "equal"."""
        if self.equivalence_pvalue is not None and self.equivalence_pvalue < self.alpha:
            return "equivalent"
        if not self.reject or not self.outcome.difference or contradicts_mean(self.outcome):
            return "inconclusive"
        return "better" if self.outcome.difference < 0 else "worse"

    @property
    def notes(self) -> tuple[str, ...]:
        """Caveats to read before reporting this result."""
        own = []
        if self.degenerate and self.outcome.difference:
            own.append("The differences have zero variance, so p is only the formula's limit.")
        elif self.degenerate:
            own.append(
                "The models scored the same on every fold, which leaves nothing to measure the "
                "uncertainty by."
            )
        if self.reject and contradicts_mean(self.outcome):
            own.append(
                "The 5x2 t statistic rests on the first fold, which points the other way from the "
                "mean of all folds."
            )
        return (*own, *self.caveats)

    def confidence_interval(self, level: float | None = None) -> stats.Interval:
        """Return the interval for `difference` that inverts the test, by default at 1 - alpha.

        It is one-sided when the alternative is.
        """
        interval = self.outcome.confidence_interval(1 - self.alpha if level is None else level)
        return in_metric_units(interval, self._sign)

    def posterior(self, margin: float | None = None) -> stats.Posterior:
        """Return the probabilities that model 1 is better, equivalent or worse.

        `margin` is by default this comparison's own, or else 0.01.
        """
        default = DEFAULT_POSTERIOR_MARGIN if self.margin is None else self.margin
        return self.outcome.posterior(default if margin is None else margin)

    def posterior_density(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return a grid over the bulk of the posterior of `difference`, and the density on it."""
        from scipy.stats import t

        outcome = self.outcome
        if self.degenerate or not isinstance(outcome, stats.TTestResult):
            raise ValueError(
                "The posterior has no density, as the differences have zero variance."
                if self.has_interval
                else f'test="{self.test}" gives no posterior. Use test="corrected".'
            )
        # Few degrees of freedom give tails so long that the peak would be lost among them.
        reach = min(float(t.isf(1e-4, outcome.df)), 10.0)
        grid = np.linspace(-reach, reach, 401)
        error = outcome.standard_error
        return self.difference + grid * error, t.pdf(grid, outcome.df) / error

    @property
    def _sign(self) -> int:
        return self.question.scoring.sign
