"""Stored out-of-fold predictions, of which any number of questions can be asked."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.folds import Folds
from foldwise.metrics import Metric, Scoring
from foldwise.metrics.builtin import read_metric
from foldwise.results import storage
from foldwise.results.answers import Answers, contradicts_mean, in_metric_units
from foldwise.results.caveats import caveats
from foldwise.results.comparison import Comparison
from foldwise.results.presentable import Presentable
from foldwise.results.question import DESIGNS, Question, read_test
from foldwise.results.ranking import (
    OneDataSetRanking,
    PairTest,
    pairs_to_test,
    rank_on_one_data_set,
)
from foldwise.results.record import Record
from foldwise.stats import Interval


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Presentable):
    """Several models' predictions on shared folds. Nothing asked of it refits a model.

    Options left out of a method keep the values given to `evaluate`. With another metric, the
    margin is dropped, and so are a cost, decision rule and positive class that it does not need.

    Attributes
    ----------
    stopped_early
        Whether `compare` stopped the guarded test once it was settled. Such a run answers that
        one question only.
    """

    record: Record
    question: Question
    stopped_early: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """The models' names, in the order given."""
        return tuple(self.record.predictions)

    @property
    def folds(self) -> Folds:
        """The folds, over the rows that were kept."""
        return self.record.folds

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, in the order of score columns, costs and priors."""
        return self.record.target.classes.copy()

    @property
    def rows(self) -> NDArray[np.intp]:
        """The input positions kept, after missing labels and class subsets."""
        return self.record.target.rows.copy()

    @property
    def y(self) -> NDArray[Any]:
        """The true label of each kept row."""
        return self.classes[self.record.target.codes]

    @property
    def test(self) -> str:
        """The test that the run was designed for."""
        return self.question.test

    @property
    def seed(self) -> int:
        """The value of `rng` that reproduces the run."""
        return self.record.seed

    @property
    def versions(self) -> Mapping[str, str]:
        """The versions of Python and of the libraries that took part."""
        return self.record.versions

    @property
    def estimates(self) -> dict[str, float]:
        """Each model's mean of the metric over all folds."""
        return {name: float(values.mean()) for name, values in self.values().items()}

    @property
    def intervals(self) -> dict[str, Interval]:
        """Each estimate's two-sided interval at level 1 - alpha."""
        self._require_full_run()
        answers = Answers(self.record, self.question)
        return {name: answers.interval(name) for name in self.names}

    @property
    def notes(self) -> tuple[str, ...]:
        """Caveats to read before reporting these results."""
        return tuple(caveats(self.record, self.question, self.names))

    def predictions(self, name: str) -> NDArray[Any]:
        """Return a model's out-of-fold labels, of shape (repeats, rows)."""
        return self.classes.take(self.record.of(name).labels)

    def scores(self, name: str) -> NDArray[np.floating[Any]]:
        """Return a model's out-of-fold scores, of shape (repeats, rows, classes), read-only."""
        scores = self.record.of(name).scores
        if scores is None:
            raise ValueError(f"{name!r} gives no scores, only labels. Use predictions({name!r}).")
        return scores

    def score_kind(self, name: str) -> str | None:
        """Return "probability", "margin", "mixed" (it varied between folds) or None."""
        return self.record.of(name).score_kind

    def seconds(self, name: str) -> NDArray[np.float64]:
        """Return the time a model took to fit and predict, of shape (repeats, folds)."""
        return self.record.of(name).seconds

    def values(
        self,
        metric: str | Metric | None = None,
        *,
        cost: Any = ...,
        positive: Any = ...,
        decision: str | None = None,
    ) -> dict[str, NDArray[np.float64]]:
        """Return each model's metric on each test fold, in arrays of shape (repeats, folds)."""
        scoring = self._scoring(metric, cost, positive, decision)
        return {name: self.record.values(name, scoring) for name in self.names}

    def compare(
        self,
        first: str,
        second: str,
        *,
        test: str | None = None,
        metric: str | Metric | None = None,
        cost: Any = ...,
        positive: Any = ...,
        decision: str | None = None,
        alternative: str | None = None,
        alpha: float | None = None,
        margin: float | EllipsisType | None = ...,
    ) -> Comparison:
        """Test two of the models. The options are those of `foldwise.compare`."""
        own = self.question
        scoring = self._scoring(metric, cost, positive, decision)
        test = own.test if test is None else read_test(test)
        if margin is ...:
            same_units = replace(scoring, positive=own.scoring.positive).same_as(own.scoring)
            applies = same_units and DESIGNS[test].has_interval
            margin = own.margin if applies else None
        question = Question(
            test,
            scoring,
            own.alternative if alternative is None else alternative,
            own.alpha if alpha is None else alpha,
            margin,
        )
        names = first, second = str(first), str(second)
        in_order = names == self.names or question.alternative == "two-sided"
        self._require_full_run(unless=question.same_as(own) and in_order)
        answers = Answers(self.record, question)
        return Comparison(
            names=names,
            outcome=answers.test(first, second),
            values1=answers.values(first),
            values2=answers.values(second),
            evaluation=self,
            question=question,
            caveats=tuple(caveats(self.record, question, list(dict.fromkeys(names)))),
        )

    def compare_all(
        self,
        control: str | None = None,
        adjust: str | None = "holm",
        *,
        test: str | None = None,
        metric: str | Metric | None = None,
        cost: Any = ...,
        positive: Any = ...,
        decision: str | None = None,
        alpha: float | None = None,
    ) -> OneDataSetRanking:
        """Rank the models, with a two-sided test of every pair.

        Parameters
        ----------
        control
            Test each model against this one only.
        adjust
            How to allow for the number of tests: a method of `stats.adjust`.
        test, metric, cost, positive, decision, alpha
            As in `foldwise.compare`.
        """
        self._require_full_run()
        scoring = self._scoring(metric, cost, positive, decision)
        question = Question(
            self.test if test is None else read_test(test),
            scoring,
            alpha=self.question.alpha if alpha is None else alpha,
        )
        answers = Answers(self.record, question)
        notes = caveats(self.record, question, self.names)
        tests = []
        for first, second in pairs_to_test(self.names, control):
            outcome = answers.test(first, second)
            interval: Interval | None = None
            if question.design.has_interval:
                interval = outcome.confidence_interval(1 - question.alpha)
                interval = in_metric_units(interval, scoring.sign)
            difference = scoring.sign * float(outcome.difference) + 0.0
            directed = not contradicts_mean(outcome)
            tests.append(
                PairTest(first, second, difference, float(outcome.pvalue), interval, directed)
            )
            if outcome.degenerate and difference:
                notes.append(
                    f"The differences between {first!r} and {second!r} have zero variance, so "
                    "their p is only the formula's limit."
                )
        if not question.design.has_interval:
            notes.append("The 5x2 tests give no intervals, so those shown are the corrected t's.")
        return rank_on_one_data_set(
            {name: float(answers.values(name).mean()) for name in self.names},
            {name: answers.interval(name) for name in self.names},
            tests,
            test=question.test,
            metric=scoring.name,
            higher_is_better=scoring.metric.higher_is_better,
            control=control,
            adjust=adjust,
            alpha=question.alpha,
            notes=notes,
            evaluation=replace(self, question=question),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to one file, which `foldwise.load` opens without any ML framework.

        The file appears in one step, and replaces any of that name. It holds no features, models
        or code; of a `Metric` of your own it keeps the values.

        Raises
        ------
        TypeError
            If the labels are of a class, such as an enum, that only code could restore.
        """
        storage.write(path, self.record, self.question, self.stopped_early)

    def _scoring(self, metric: Any, cost: Any, positive: Any, decision: str | None) -> Scoring:
        own, target = self.question.scoring, self.record.target
        chosen = own.metric if metric is None else read_metric(metric)
        if decision is None:
            decision = own.decision if chosen.needs == "labels" else "predict"
        if cost is ...:
            cost = own.cost if chosen.uses_cost or decision == "expected_cost" else None
        if positive is ...:
            applies = chosen == own.metric or chosen.needs_positive(target)
            positive = target.label(own.positive) if applies and own.positive is not None else None
        return Scoring.read(target, chosen, cost, positive, decision)

    def _require_full_run(self, *, unless: bool = False) -> None:
        if self.stopped_early and not unless:
            raise ValueError(
                f"This run stopped after {self.folds.n_repeats} rounds, once its own question was "
                "settled, so it cannot answer another test, metric or level. Use "
                "compare(..., stop_early=False) or evaluate."
            )


def load(path: str | os.PathLike[str]) -> Evaluation:
    """Open a file written by `Evaluation.save`. Nothing in it is run as code.

    Raises
    ------
    ValueError
        If the file is of another kind, damaged, or of a newer format than this version reads.
    """
    return Evaluation(*storage.read(path))
