"""Apply one question to the models of one record, scoring each model only once."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise import stats
from foldwise.metrics import BUILT_IN
from foldwise.results import guarded
from foldwise.results.question import Outcome, Question
from foldwise.results.record import Record
from foldwise.stats.guarded import is_settled, ttest_guarded

_RANGES = dict.fromkeys(BUILT_IN, (0.0, 1.0)) | {
    "mcc": (-1.0, 1.0),
    "brier": (0.0, 2.0),
    **dict.fromkeys(("cost", "binodeviance", "exponential", "hinge", "log_loss"), (0.0, np.inf)),
}


class Answers:
    """Tests and intervals. Those of `stats` are in losses, and the rest in the metric's units."""

    def __init__(self, record: Record, question: Question) -> None:
        question.require_folds(record.folds, has_halves=record.halves is not None)
        self._record, self._question = record, question
        self._scoring = scoring = question.scoring
        self.values = cache(lambda name: record.values(name, scoring))
        self._halves = cache(lambda name: scoring.sign * guarded.half_values(record, name, scoring))
        self._rows = cache(lambda name: guarded.mean_row_values(record, name, scoring))

    def test(self, first: str, second: str) -> Outcome:
        """Test one pair of models."""
        losses, options = self._inputs(first, second)
        return self._question.design.function(*losses, **options)

    def is_settled(self, first: str, second: str) -> bool:
        """Return whether more rounds of the guarded test are very unlikely to matter."""
        losses, options = self._inputs(first, second)
        question = self._question
        return bool(is_settled(*losses, alpha=question.alpha, margin=question.margin, **options))

    def interval(self, name: str) -> stats.Interval:
        """Return a two-sided interval for one model's own metric, within the metric's range."""
        question, scoring = self._question, self._scoring
        values, level = self.values(name), 1 - question.alpha
        mean = float(values.mean())
        built_in = BUILT_IN.get(scoring.metric.name) is scoring.metric
        lowest, highest = _RANGES[scoring.name] if built_in else (-np.inf, np.inf)
        if np.allclose(values, mean, rtol=1e-12, atol=0):
            if built_in and scoring.name in ("error", "accuracy"):
                return self._binomial_interval(mean, level)
            return stats.Interval(lowest, highest)
        zeros = np.zeros_like(values)
        if question.test == "guarded":
            halves = scoring.sign * self._halves(name)
            rows = self._rows(name).row_variance(mean)
            outcome = ttest_guarded(values, zeros, halves, np.zeros_like(halves), row_variance=rows)
        elif question.design.has_interval:
            outcome = question.design.function(values, zeros)  # type: ignore[assignment]
        else:
            outcome = stats.ttest_corrected(values, zeros)
        low, high = outcome.confidence_interval(level)
        return stats.Interval(max(float(low), lowest), min(float(high), highest))

    def _binomial_interval(self, rate: float, level: float) -> stats.Interval:
        target = self._record.target
        n = target.n_rows if target.groups is None else int(target.groups.max()) + 1
        interval = stats.error_interval(round(rate * n), n, level)
        return stats.Interval(interval.low, interval.high)

    def _inputs(self, first: str, second: str) -> tuple[list[NDArray[Any]], dict[str, Any]]:
        record, scoring = self._record, self._scoring
        scoring.require_scores({name: record.of(name).score_kind for name in (first, second)})
        losses = [scoring.sign * self.values(name) for name in (first, second)]
        options: dict[str, Any] = {"alternative": self._question.alternative}
        if self._question.test == "guarded":
            rows = self._rows(first) - self._rows(second)
            options["row_variance"] = rows.row_variance(float(np.mean(losses[0] - losses[1])))
            losses += [self._halves(first), self._halves(second)]
        return losses, options


def in_metric_units(interval: stats.Interval, sign: int) -> stats.Interval:
    """Turn an interval for a difference in loss into one for the metric."""
    return interval if sign > 0 else stats.Interval(0.0 - interval.high, 0.0 - interval.low)


def contradicts_mean(outcome: Outcome) -> bool:
    """Return whether a t statistic points against the mean difference, as the 5x2 t's can."""
    is_t = not isinstance(outcome.df, tuple)
    return is_t and bool(np.sign(outcome.statistic) * np.sign(outcome.difference) < 0)
