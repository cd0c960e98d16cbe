"""All that a cross-validation run leaves behind, before any question is asked of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.labels import listing
from foldwise.data.predictions import Predictions
from foldwise.data.target import Target
from foldwise.folds import Folds, Halves
from foldwise.metrics import Repeat, Scoring


@dataclass(frozen=True, eq=False)
class Record:
    """The folds of a run and every model's predictions on them.

    Attributes
    ----------
    halves, half_predictions
        The guarded test's half-samples; None and empty for other tests.
    fit_weights
        Whether weights, if any, reached the fits as well as the metric.
    seed
        The value of `rng` that reproduces the run.
    versions
        The versions of Python and of the libraries that took part.
    """

    target: Target
    folds: Folds
    predictions: Mapping[str, Predictions]
    halves: Halves | None
    half_predictions: Mapping[str, Predictions]
    fit_weights: bool
    seed: int
    versions: Mapping[str, str]

    @property
    def folds_follow_seed(self) -> bool:
        """Whether the folds are the stratified ones that `seed` gives, not the caller's own."""
        folds, target = self.folds, self.target
        try:
            drawn = Folds.stratified(
                target.codes, folds.n_repeats, folds.n_folds, target.groups, self.seed
            )
        except ValueError:
            return False
        return np.array_equal(drawn.assignment, folds.assignment)

    def of(self, name: Any) -> Predictions:
        """Return one model's predictions on the folds."""
        if str(name) not in self.predictions:
            raise ValueError(
                f"There is no model named {name!r}; the models are {listing(self.predictions, 30)}."
            )
        return self.predictions[str(name)]

    def values(self, name: str, scoring: Scoring) -> NDArray[np.float64]:
        """Return one model's metric on each fold, in an array of shape (repeats, folds)."""
        scoring.require_defined(self.target, self.folds.assignment, self.folds.n_folds)
        return scoring.values(name, self.target, self.folds.assignment, self.of(name))

    def repeats(self, name: str, scoring: Scoring) -> Iterator[Repeat]:
        """Yield each repeat of one model's predictions."""
        return scoring.repeats(name, self.target, self.folds.assignment, self.of(name))
