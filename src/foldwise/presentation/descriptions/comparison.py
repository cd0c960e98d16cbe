"""Describe two models compared by cross-validation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from foldwise.presentation import numbers
from foldwise.presentation import references as cite
from foldwise.presentation.charts import Chart, PosteriorChart
from foldwise.presentation.description import Column, Table
from foldwise.presentation.descriptions import cross_validation as cv
from foldwise.presentation.descriptions.phrases import ends, software
from foldwise.presentation.descriptions.two_models import DescribedTwoModels
from foldwise.results.comparison import DEFAULT_POSTERIOR_MARGIN, Comparison


class DescribedComparison(DescribedTwoModels[Comparison]):
    """A `Comparison`."""

    def __init__(self, result: Comparison) -> None:
        interval = ends(result.confidence_interval()) if result.has_interval else None
        super().__init__(result, cv.TEST_NAMES[result.test], result.estimates, interval)

    def statistic(self) -> str:
        result = self.result
        return numbers.statistic("F" if result.test == "5x2F" else "t", result.statistic, result.df)

    def design_facts(self) -> list[tuple[str, str]]:
        return cv.design_facts(self.result.evaluation, self.result.test)

    def tables(self) -> Mapping[str, Callable[[], Table]]:
        return {"summary": self.summary_table, "folds": self._folds_table}

    def charts(self) -> Mapping[str, Callable[[], Chart]]:
        folds = (self.result.values1 - self.result.values2).ravel().tolist()
        return {"differences": lambda: self.difference_chart(folds), "posterior": self._posterior}

    def reported_charts(self) -> list[str]:
        has_posterior = self.result.has_interval and not self.result.degenerate
        return ["differences", "posterior"] if has_posterior else ["differences"]

    def methods(self) -> list[str]:
        result, run = self.result, self.result.evaluation
        return [
            *cv.design_sentences(run, result.test, result.question.scoring),
            *self.testing_sentences(cv.cited_test(result.test)),
            *(["The confidence interval inverts the test."] if result.has_interval else []),
            software(run.versions),
        ]

    def data(self) -> dict[str, Any]:
        result = self.result
        return {
            **super().data(),
            "equivalence_pvalue": result.equivalence_pvalue,
            "values1": result.values1,
            "values2": result.values2,
            "design": cv.design_data(result.evaluation, result.question.scoring),
        }

    def _folds_table(self) -> Table:
        result = self.result
        records: list[dict[str, Any]] = [
            {"repeat": at[0], "fold": at[1], "value1": one, "value2": other}
            | {"difference": one - other}
            for at, one in np.ndenumerate(result.values1)
            for other in [result.values2[at]]
        ]
        headings = {"value1": self.first, "value2": self.second, "difference": "difference"}
        columns = [
            Column(key, [str(row[key]) for row in records], numeric=False)
            for key in ("repeat", "fold")
        ]
        columns += [
            Column(heading, [self.scale.number(row[key]) for row in records])
            for key, heading in headings.items()
        ]
        return Table(f"The {result.metric} on each test fold", columns, records)

    def _posterior(self) -> PosteriorChart:
        result = self.result
        differences, density = result.posterior_density()
        margin = DEFAULT_POSTERIOR_MARGIN if result.margin is None else result.margin
        posterior = result.posterior(margin)
        masses = [posterior.better, posterior.equivalent, posterior.worse]
        below, within, above = (
            numbers.probability(float(mass))
            for mass in (masses[::-1] if result.higher_is_better else masses)
        )
        left, right = self.favoured
        default = f" No margin was given, so it is {margin:g}." if result.margin is None else ""
        return PosteriorChart(
            title=f"Posterior of the difference in {result.metric}",
            axis_label=self.axis_label,
            caption=(
                f"The t distribution of the {self.test_name}, read as a posterior (after "
                f"{cite.BENAVOLI_BAYES}). Dashed lines mark the margin.{default}"
            ),
            differences=differences.tolist(),
            density=density.tolist(),
            margin=margin,
            regions=(
                f"{below}: {left} is better by more than {margin:g}",
                f"{within}: the difference is within {margin:g}",
                f"{above}: {right} is better by more than {margin:g}",
            ),
        )
