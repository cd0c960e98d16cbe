"""Describe fixed models compared on one test set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from foldwise.presentation import numbers
from foldwise.presentation import references as cite
from foldwise.presentation.charts import Chart
from foldwise.presentation.description import Table
from foldwise.presentation.descriptions.estimates import ModelEstimates
from foldwise.presentation.descriptions.one_data_set import DescribedOneDataSet
from foldwise.presentation.descriptions.phrases import direction, ends, software
from foldwise.presentation.descriptions.ranking import Omnibus
from foldwise.presentation.descriptions.two_models import DescribedTwoModels
from foldwise.results.holdout import HoldoutComparison, HoldoutRanking
from foldwise.stats import McNemarResult

_INTERVALS = {
    "error": (
        f"Intervals are Tango's score interval for a difference ({cite.TANGO}) and Wilson's for "
        f"a single error rate ({cite.WILSON})."
    ),
    "cost": (
        "The interval for a difference inverts the test, and that for a single mean cost inverts "
        "a likelihood ratio test."
    ),
    "auc": "Intervals rest on DeLong's variance estimate.",
}
_COUNTS = ("both", "only1", "only2", "neither")


class DescribedHoldout(DescribedTwoModels[HoldoutComparison]):
    """A `HoldoutComparison`."""

    def __init__(self, result: HoldoutComparison) -> None:
        interval = ends(result.confidence_interval(1 - result.alpha))
        super().__init__(result, result.test, list(result.estimates.values()), interval)
        self._models = ModelEstimates(
            result.estimates, result.intervals, result.metric, result.higher_is_better, result.alpha
        )

    def statistic(self) -> str:
        result, test = self.result, self.result.result
        if result.df is not None:
            return numbers.statistic("chi2", result.statistic, result.df)
        if isinstance(test, McNemarResult):
            return f"{test.only1:,} against {numbers.count(test.only2, 'row')}"
        return numbers.statistic("z", result.statistic)

    def design_facts(self) -> list[tuple[str, str]]:
        facts, test = [_design_fact(self.result)], self.result.result
        if isinstance(test, McNemarResult):
            right = (
                f"both {test.both:,}, only {self.first} {test.only1:,}, "
                f"only {self.second} {test.only2:,}, neither {test.neither:,}"
            )
            facts.insert(0, ("rows right", right))
        return facts

    def tables(self) -> Mapping[str, Callable[[], Table]]:
        models = Table("Each model alone", self._models.columns(), self._models.records())
        return {"summary": self.summary_table, "models": lambda: models}

    def charts(self) -> Mapping[str, Callable[[], Chart]]:
        return {
            "differences": self.difference_chart,
            "estimates": lambda: self._models.chart(self.headline()),
        }

    def methods(self) -> list[str]:
        return _methods(self.result, self.testing_sentences(_cited_test(self.result)))

    def data(self) -> dict[str, Any]:
        result, test = self.result, self.result.result
        data = super().data() | {"method": result.method, "n_rows": result.n_rows}
        if isinstance(test, McNemarResult):
            data["counts"] = {key: getattr(test, key) for key in _COUNTS}
        return data | {"models": self._models.records()}


class DescribedHoldoutRanking(DescribedOneDataSet):
    """A `HoldoutRanking`."""

    result: HoldoutRanking

    def omnibus(self) -> Omnibus | None:
        test = self.result.cochran
        if test is None:
            return None
        return Omnibus(
            "Cochran's Q test", numbers.statistic("Q", test.statistic, test.df), test.pvalue
        )

    def headline(self) -> str:
        result = self.result
        if result.verdict == "inconclusive" and any(pair.significant for pair in result.pairs):
            return (
                "Inconclusive: Cochran's Q test finds no difference, though a pairwise test does."
            )
        return super().headline()

    def design_facts(self) -> list[tuple[str, str]]:
        return [_design_fact(self.result)]

    def methods(self) -> list[str]:
        tests = self.testing_sentences(_cited_test(self.result))
        if self.result.cochran is not None:
            tests.insert(0, f"Cochran's Q ({cite.COCHRAN}) tested whether they differ at all.")
        return _methods(self.result, tests)

    def data(self) -> dict[str, Any]:
        result = self.result
        cochran = result.cochran and vars(result.cochran)
        own = {"verdict": result.verdict, "cochran": cochran, "n_rows": result.n_rows}
        return super().data() | own


def _design_fact(result: HoldoutComparison | HoldoutRanking) -> tuple[str, str]:
    return "design", f"fixed models on one test set of {numbers.count(result.n_rows, 'row')}"


def _cited_test(result: HoldoutComparison | HoldoutRanking) -> str:
    if result.metric == "cost":
        return f"a {result.test} of whether the rows' differences in cost have mean zero"
    if result.metric == "auc":
        return f"{result.test} ({cite.DELONG})"
    return f"{result.test} ({cite.MCNEMAR}{f'; {cite.FAGERLAND}' * ('mid-p' in result.test)})"


def _methods(result: HoldoutComparison | HoldoutRanking, tests: list[str]) -> list[str]:
    return [
        f"The fitted models were scored on one test set of {numbers.count(result.n_rows, 'row')}, "
        f"by {result.metric} ({direction(result.higher_is_better)}).",
        *tests,
        _INTERVALS[result.metric],
        "The result holds for these fitted models, and leaves out the variation between training "
        "sets.",
        software(),
    ]
