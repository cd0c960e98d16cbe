"""Apply one metric and its test to fixed models' predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from foldwise import stats
from foldwise.data.fixed_predictions import FixedPredictions
from foldwise.results.holdout import HoldoutComparison, HoldoutRanking, HoldoutTest
from foldwise.results.ranking import PairTest, pairs_to_test, rank_on_one_data_set
from foldwise.stats.costs import BoundedSample
from foldwise.stats.inference import normal_reach

_TEST_NAMES = {
    "midp": "McNemar's mid-p test",
    "exact": "McNemar's exact test",
    "asymptotic": "McNemar's chi-square test",
    "corrected": "McNemar's test with continuity correction",
    "likelihood": "cost-sensitive likelihood ratio test",
    "chisquare": "cost-sensitive chi-square test",
    "delong": "DeLong's test",
}
# The usual rule of thumb for trusting a normal approximation to a count.
_FEW_ROWS = 25


@dataclass(frozen=True, eq=False)
class HoldoutQuestion:
    """Checked predictions, and the metric, test and level to judge them by."""

    data: FixedPredictions
    names: Sequence[str]
    method: str
    cost: NDArray[np.float64] | None
    alpha: float

    @property
    def metric(self) -> str:
        """The name of what is measured."""
        return "auc" if self.method == "delong" else "error" if self.cost is None else "cost"

    def compare(self, alternative: str, margin: float | None) -> HoldoutComparison:
        """Compare the two models."""
        first, second = self.names
        result = self._test(first, second, alternative)
        estimates, intervals = self._estimates({(first, second): result})
        comparison = HoldoutComparison(
            names=(first, second),
            estimates=estimates,
            intervals=intervals,
            metric=self.metric,
            higher_is_better=self.metric == "auc",
            test=_TEST_NAMES[self.method],
            method=self.method,
            alpha=self.alpha,
            margin=margin,
            n_rows=len(self.data.truth),
            result=result,
            notes=(*self._data_notes(estimates), *self._pair_notes(first, second, result)),
        )
        low, high = comparison.confidence_interval(1 - self.alpha)
        if (low > 0 or high < 0) == comparison.reject or not isinstance(
            result, stats.McNemarResult
        ):
            return comparison
        close_call = (
            "This is a close call: the p-value and the interval disagree at this level, as the "
            'interval inverts method="asymptotic".'
        )
        return replace(comparison, notes=(*comparison.notes, close_call))

    def rank(self, control: str | None, adjust: str | None) -> HoldoutRanking:
        """Compare all pairs of models, or each with `control`."""
        results = {pair: self._test(*pair) for pair in pairs_to_test(self.names, control)}
        estimates, intervals = self._estimates(results)
        notes = self._data_notes(estimates)
        tests = []
        for (a, b), result in results.items():
            interval = result.confidence_interval(1 - self.alpha)
            tests.append(PairTest(a, b, result.difference, result.pvalue, interval))
            notes += self._pair_notes(a, b, result)
        ranking = rank_on_one_data_set(
            estimates,
            intervals,
            tests,
            test=_TEST_NAMES[self.method],
            metric=self.metric,
            higher_is_better=self.metric == "auc",
            control=control,
            adjust=adjust,
            alpha=self.alpha,
            notes=notes,
        )
        differ = any(pair.significant for pair in ranking.pairs)
        shared = {field.name: getattr(ranking, field.name) for field in fields(ranking)}
        cochran = None
        if self.metric == "error":
            cochran = stats.cochran_q(self.data.truth, self.data.outputs)
            if differ and cochran.pvalue >= self.alpha:
                shared["notes"] += (
                    f"Cochran's Q finds no difference among the models (p = {cochran.pvalue:.3g}), "
                    "though a pairwise test does. The verdict follows Cochran's Q.",
                )
            differ = cochran.pvalue < self.alpha
        verdict = "different" if differ else "inconclusive"
        return HoldoutRanking(
            **shared, cochran=cochran, verdict=verdict, n_rows=len(self.data.truth)
        )

    def _output(self, name: str) -> NDArray[np.generic]:
        return self.data.outputs[self.names.index(name)]

    def _test(self, a: str, b: str, alternative: str = "two-sided") -> HoldoutTest:
        columns = (self.data.truth, self._output(a), self._output(b))
        if self.method == "delong":
            return stats.delong(*columns, alternative=alternative)
        if self.cost is None:
            return stats.mcnemar(*columns, self.method, alternative=alternative)
        codes = np.arange(len(self.cost))
        return stats.cost_test(
            *columns, self.cost, self.method, classes=codes, alternative=alternative
        )

    def _estimates(
        self, results: dict[tuple[str, str], HoldoutTest]
    ) -> tuple[dict[str, float], dict[str, stats.Interval]]:
        level, n = 1 - self.alpha, len(self.data.truth)
        found: dict[str, tuple[float, stats.Interval]] = {}
        for pair, result in results.items():
            if isinstance(result, stats.DeLongResult):
                each = zip((result.auc1, result.auc2), result.auc_intervals(level), strict=True)
                found.update(zip(pair, each, strict=True))
            elif isinstance(result, stats.McNemarResult):
                for name, only_other in zip(pair, (result.only2, result.only1), strict=True):
                    wrong = result.neither + only_other
                    found[name] = wrong / n, stats.error_interval(wrong, n, level)
        if self.cost is not None:
            for name, predicted in zip(self.names, self.data.outputs, strict=True):
                costs = self.cost[self.data.truth, predicted]
                sample = BoundedSample.of(costs, float(self.cost.min()), float(self.cost.max()))
                ends = sample.likelihood_interval(normal_reach(level, "two-sided"))
                found[name] = sample.mean, stats.Interval(*ends)
        return (
            {name: found[name][0] for name in self.names},
            {name: found[name][1] for name in self.names},
        )

    def _data_notes(self, estimates: dict[str, float]) -> list[str]:
        notes, truth = list(self.data.notes), self.data.truth
        if truth.min() == truth.max():
            notes.append("The test set has only one class, so the result says nothing of others.")
        if self.metric != "auc":
            return notes
        if (rarest := np.bincount(truth).min()) < _FEW_ROWS:
            notes.append(
                f"The rarer class has only {rarest} rows, so the normal approximation is rough."
            )
        notes += [
            f"{name!r} has an AUC below 0.5. Check that its scores are higher for the positive "
            f"class, {self.data.classes.tolist()[1]!r}, or set positive."
            for name, auc in estimates.items()
            if auc < 0.5
        ]
        return notes

    def _pair_notes(self, a: str, b: str, result: HoldoutTest) -> list[str]:
        if isinstance(result, stats.DeLongResult):
            if not result.degenerate:
                return []
            return [
                f"The difference in AUC between {a!r} and {b!r} has zero variance, so this test "
                "set does not measure its uncertainty."
            ]
        if isinstance(result, stats.McNemarResult):
            differing, fix = result.only1 + result.only2, 'Prefer method="midp".'
        else:
            differing = int(result.sample.counts[result.sample.values != 0].sum())
            fix = "Read a close p-value with care."
        if differing == 0:
            return [f"{a!r} and {b!r} have the same {self.metric} on every row."]
        if differing < _FEW_ROWS and self.method not in ("midp", "exact"):
            return [
                f"{a!r} and {b!r} differ in {self.metric} on only {differing} rows, so the "
                f"chi-square approximation is rough. {fix}"
            ]
        return []
