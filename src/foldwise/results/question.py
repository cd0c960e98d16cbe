"""What is asked of stored predictions: a test, a metric, an alternative and a level."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from foldwise import stats
from foldwise.data.labels import listing
from foldwise.folds import Folds
from foldwise.metrics import Scoring
from foldwise.stats import guarded
from foldwise.stats.inputs import check_alternative, check_fraction, check_margin

Outcome = stats.TTestResult | stats.FiveByTwoResult


@dataclass(frozen=True)
class Design:
    """A test's own folds, and which of their dimensions it cannot do without."""

    function: Callable[..., Outcome]
    n_repeats: int
    n_folds: int
    any_repeats: bool = False
    any_folds: bool = False
    has_interval: bool = True


DESIGNS = {
    "guarded": Design(guarded.ttest_guarded, guarded.N_ROUNDS, guarded.N_FOLDS),
    "corrected": Design(stats.ttest_corrected, 10, 10, any_repeats=True, any_folds=True),
    "5x2F": Design(stats.ftest_5x2, 5, 2, has_interval=False),
    "5x2t": Design(stats.ttest_5x2, 5, 2, has_interval=False),
    "10x10t": Design(stats.ttest_10x10, 10, 10),
    "kfold": Design(stats.ttest_kfold, 1, 10, any_folds=True),
}


@dataclass(frozen=True, eq=False)
class Question:
    """A checked set of options. Anything that can be refused before fitting is refused here."""

    test: str
    scoring: Scoring
    alternative: str = "two-sided"
    alpha: float = 0.05
    margin: float | None = None

    def __post_init__(self) -> None:
        check_alternative(self.alternative)
        check_fraction(self.alpha, "alpha", 0.05)
        if self.test == "5x2F" and self.alternative != "two-sided":
            raise ValueError(
                f'test="5x2F" is two-sided only, but alternative is {self.alternative!r}. Use '
                'test="5x2t" or test="corrected" for a one-sided question.'
            )
        if self.margin is None:
            return
        check_margin(self.margin)
        if not self.design.has_interval:
            raise ValueError(
                f'margin needs an interval for the difference, which test="{self.test}" does not '
                'give. Use test="corrected", which works on the same folds.'
            )

    @property
    def design(self) -> Design:
        """The design of the test."""
        return DESIGNS[self.test]

    def same_as(self, other: Question) -> bool:
        """Return whether both ask the same of any pair of models."""
        options = [(it.test, it.alternative, it.alpha, it.margin) for it in (self, other)]
        return options[0] == options[1] and self.scoring.same_as(other.scoring)

    def require_folds(self, folds: Folds, *, has_halves: bool) -> None:
        """Refuse folds that the test is not valid for."""
        design = self.design
        if self.test == "guarded":
            if not has_halves:
                raise ValueError(
                    'test="guarded" needs its own design, with fits on half-samples. Use '
                    'test="corrected" on these folds, or evaluate with test="guarded" and no folds.'
                )
        elif not (
            (design.any_repeats or folds.n_repeats == design.n_repeats)
            and (design.any_folds or folds.n_folds == design.n_folds)
        ):
            needed = (
                "a single repeat"
                if design.any_folds
                else f"{design.n_repeats} repeats of {design.n_folds} folds"
            )
            raise ValueError(
                f'test="{self.test}" needs {needed}, but these folds are {folds.n_repeats} x '
                f'{folds.n_folds}. Use test="corrected".'
            )


def read_test(test: Any) -> str:
    """Return a test's name in its usual spelling."""
    by_lower_case = {name.lower(): name for name in DESIGNS}
    if not isinstance(test, str) or test.lower() not in by_lower_case:
        raise ValueError(f"test must be one of {listing(DESIGNS)}, but it is {test!r}.")
    return by_lower_case[test.lower()]
