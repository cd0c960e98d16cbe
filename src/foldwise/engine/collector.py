"""Gather the outcomes of single fits into each model's out-of-fold predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.predictions import Predictions
from foldwise.data.target import Target
from foldwise.engine.outputs import code_dtype
from foldwise.engine.plan import Outcome
from foldwise.folds import Folds, Halves


class Collector:
    """One model's predictions on one design, filled in fold by fold, in any order."""

    def __init__(self, design: Folds | Halves, target: Target) -> None:
        self._assignment = design.assignment
        self._n_classes = target.n_classes
        self._labels = np.zeros(design.assignment.shape, code_dtype(target.n_classes))
        self._scores: NDArray[Any] | None = None
        self._kinds: set[str | None] = set()
        self._seconds = np.zeros((design.n_repeats, design.n_folds))

    def add(self, outcome: Outcome) -> None:
        """Store one fit's predictions."""
        repeat, fold = outcome.fit.repeat, outcome.fit.fold
        rows = np.flatnonzero(self._assignment[repeat] == fold)
        self._labels[repeat, rows] = outcome.labels
        self._seconds[repeat, fold] = outcome.seconds
        self._kinds.add(outcome.score_kind)
        if outcome.scores is None:
            return
        if self._scores is None:
            self._scores = np.zeros((*self._labels.shape, self._n_classes), outcome.scores.dtype)
        elif outcome.scores.itemsize > self._scores.itemsize:
            self._scores = self._scores.astype(outcome.scores.dtype)
        self._scores[repeat, rows] = outcome.scores

    def predictions(self, n_repeats: int) -> Predictions:
        """Return the first `n_repeats` repeats, read-only. All their fits must be in."""
        labels, seconds = _frozen(self._labels[:n_repeats]), _frozen(self._seconds[:n_repeats])
        if self._scores is None or None in self._kinds:
            return Predictions(labels, None, None, seconds)
        kind = "mixed" if len(self._kinds) > 1 else next(iter(self._kinds))
        return Predictions(labels, _frozen(self._scores[:n_repeats]), kind, seconds)


def _frozen(view: NDArray[Any]) -> NDArray[Any]:
    view.flags.writeable = False
    return view
