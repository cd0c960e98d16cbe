"""Stand in for a user's metric, whose function a file cannot hold, with the values it gave."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise.metrics import Metric, Repeat
from foldwise.metrics.base import Floats
from foldwise.results.answers import Answers
from foldwise.results.question import Question
from foldwise.results.record import Record


@dataclass(frozen=True, eq=False)
class StoredMetric(Metric):
    """A metric that knows its values for some inputs, and asks to be passed again for others.

    `function` takes a `Repeat`, and is called for the inputs that are not `known`.
    """

    known: dict[str, list[float]] = field(default_factory=dict, repr=False)

    @classmethod
    def restore(cls, name: str, **settings: Any) -> StoredMetric:
        """Return the metric that `describe` wrote."""

        def absent(repeat: Repeat) -> Floats:
            raise ValueError(
                f"This needs the function of the metric {name!r}, which a saved file cannot hold. "
                "Pass it again as metric=fw.Metric(...), or name a built-in metric."
            )

        return cls(absent, name=name, **settings)

    def fold_values(self, repeat: Repeat) -> Floats:
        key = self._key(repeat)
        if key not in self.known:
            try:
                self.known[key] = self.function(repeat).tolist()
            except ArithmeticError:
                self.known[key] = [np.nan] * repeat.n_folds
        return np.array(self.known[key], dtype=np.float64).reshape(repeat.n_folds)

    def check(self, target: Any, positive: int | None) -> None:
        pass

    def _key(self, repeat: Repeat) -> str:
        predictions = repeat.predicted if self.needs == "labels" else repeat.scores
        digest = hashlib.sha256(repr(repeat.positive).encode())
        for array in (repeat.fold_of, predictions):
            digest.update(np.ascontiguousarray(array, "<f8").data)
        return digest.hexdigest()


def describe(record: Record, question: Question) -> dict[str, Any]:
    """Return a metric's settings, and every value of it that `question` needs, for any model."""
    metric = question.scoring.metric
    settings: dict[str, Any] = {
        "name": metric.name,
        "needs": metric.needs,
        "higher_is_better": bool(metric.higher_is_better),
        "known": dict(metric.known) if isinstance(metric, StoredMetric) else {},
    }
    # A subclass may shape a test through other methods, which values alone would not replay.
    if type(metric) is Metric:
        recorder = StoredMetric(metric.fold_values, **settings)
        scoring = replace(question.scoring, metric=recorder)
        answers = Answers(record, replace(question, scoring=scoring))
        for name in record.predictions:
            # The predictions must be saved even if the user's function fails on them.
            with suppress(Exception):
                answers.interval(name)
                answers.test(name, name)
    return settings
