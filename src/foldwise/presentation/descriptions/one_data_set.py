"""Describe many models ranked on one data set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from foldwise.presentation import numbers
from foldwise.presentation.charts import Chart
from foldwise.presentation.description import Column, Table
from foldwise.presentation.descriptions import cross_validation as cv
from foldwise.presentation.descriptions.estimates import ModelEstimates
from foldwise.presentation.descriptions.phrases import ends, software
from foldwise.presentation.descriptions.ranking import DescribedRanking
from foldwise.results.ranking import OneDataSetRanking


class DescribedOneDataSet(DescribedRanking[OneDataSetRanking]):
    """A `OneDataSetRanking`."""

    def __init__(self, result: OneDataSetRanking) -> None:
        self._models = ModelEstimates(
            result.estimates, result.intervals, result.metric, result.higher_is_better, result.alpha
        )
        test_name = cv.TEST_NAMES.get(result.test, result.test)
        super().__init__(result, test_name, result.estimates, self._models.scale)

    def design_facts(self) -> list[tuple[str, str]]:
        run = self.result.evaluation
        return [] if run is None else cv.design_facts(run, self.result.test)

    def own_figures(self) -> tuple[list[Column], list[dict[str, Any]]]:
        return self._models.columns(), self._models.records()

    def pair_details(self) -> list[Column]:
        intervals = [ends(pair.interval) for pair in self.result.pairs]
        heading = f"unadjusted {numbers.level(self.result.alpha)} interval"
        return (
            [Column(heading, list(map(self.scale.interval, intervals)))] if any(intervals) else []
        )

    def tables(self) -> Mapping[str, Callable[[], Table]]:
        return {"models": self.models_table, "pairs": self.pairs_table}

    def charts(self) -> Mapping[str, Callable[[], Chart]]:
        return {"estimates": self._estimates_chart, "pairs": self.pairs_chart}

    def methods(self) -> list[str]:
        run = self.result.evaluation
        if run is None:
            return [*self.testing_sentences(self.test_name), software()]
        return [
            *cv.design_sentences(run, run.test, run.question.scoring),
            *self.testing_sentences(cv.cited_test(run.test)),
            cv.own_intervals_sentence(run, cited=not run.question.design.has_interval),
            "No interval is adjusted for multiple comparisons.",
            software(run.versions),
        ]

    def data(self) -> dict[str, Any]:
        run = self.result.evaluation
        design = {} if run is None else {"design": cv.design_data(run, run.question.scoring)}
        return super().data() | design

    def _estimates_chart(self) -> Chart:
        result = self.result
        beaten = set(result.names) - set(result.best)
        key = f"Hollow points are significantly worse than {result.names[0]}. "
        if result.control is not None:
            key = f"Hollow points lost a comparison; only pairs with {result.control} were tested. "
        caption = key * bool(beaten) + self.procedure_sentence
        return self._models.chart(self.headline(), caption, beaten)
