"""Describe stored predictions, of which no test has been asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from foldwise.presentation.charts import Chart
from foldwise.presentation.description import Column, Description, Table
from foldwise.presentation.descriptions import cross_validation as cv
from foldwise.presentation.descriptions.estimates import ModelEstimates
from foldwise.presentation.descriptions.phrases import direction, software
from foldwise.presentation.numbers import count
from foldwise.results.evaluation import Evaluation


class DescribedEvaluation(Description):
    """An `Evaluation`."""

    def __init__(self, run: Evaluation) -> None:
        self._run, self._scoring = run, run.question.scoring
        self._models = ModelEstimates(
            run.estimates,
            {} if run.stopped_early else run.intervals,
            self._scoring.name,
            self._scoring.metric.higher_is_better,
            run.question.alpha,
        )

    def headline(self) -> str:
        names = self._run.names
        if len(names) == 1:
            return f"{names[0]} was cross-validated."
        return f"{len(names)} models were cross-validated on the same folds."

    def facts(self) -> list[tuple[str, str]]:
        metric = f"{self._scoring.name}, {direction(self._scoring.metric.higher_is_better)}"
        facts = [("metric", metric), *cv.design_facts(self._run, self._run.test)]
        if len(self._run.names) > 1:
            methods = "compare(a, b)" + " or compare_all()" * (not self._run.stopped_early)
            facts.append(("next", f"{methods} gives a verdict without refitting"))
        return facts

    def notes(self) -> Sequence[str]:
        if not self._run.stopped_early:
            return self._run.notes
        stopped = (
            "This run stopped once its own comparison was settled, so it gives no intervals for "
            "single models and answers no other question. Use stop_early=False for those."
        )
        return (stopped, *self._run.notes)

    def tables(self) -> Mapping[str, Callable[[], Table]]:
        return {"models": self._models_table, "folds": self._folds_table}

    def charts(self) -> Mapping[str, Callable[[], Chart]]:
        title = f"Mean {self._scoring.name} in {cv.fold_design(self._run)}"
        stopped = "The run stopped early, so it gives no intervals." * self._run.stopped_early
        return {"estimates": lambda: self._models.chart(title, stopped)}

    def methods(self) -> list[str]:
        run = self._run
        sentences = cv.design_sentences(run, run.test, self._scoring)
        if not run.stopped_early:
            sentences.append(cv.own_intervals_sentence(run, cited=True))
        return [*sentences, software(run.versions)]

    def data(self) -> dict[str, Any]:
        run = self._run
        return {
            "metric": self._scoring.name,
            "higher_is_better": self._scoring.metric.higher_is_better,
            "test": run.test,
            "alpha": run.question.alpha,
            "models": self._models.records(),
            "values": run.values(),
            "design": cv.design_data(run, self._scoring),
        }

    def _models_table(self) -> Table:
        title = f"Mean {self._scoring.name} of {count(len(self._run.names), 'model')}"
        return Table(title, self._models.columns(), self._models.records())

    def _folds_table(self) -> Table:
        values, folds = self._run.values(), self._run.folds
        places = list(np.ndindex(folds.n_repeats, folds.n_folds))
        number = self._models.scale.number
        columns = [
            Column(heading, [str(at[axis]) for at in places], numeric=False)
            for axis, heading in enumerate(("repeat", "fold"))
        ]
        columns += [
            Column(name, list(map(number, it.ravel().tolist()))) for name, it in values.items()
        ]
        records = [
            {"model": name, "repeat": at[0], "fold": at[1], "value": it[at]}
            for name, it in values.items()
            for at in places
        ]
        return Table(f"The {self._scoring.name} on each test fold", columns, records)
