"""The model under test, the data to try it on, and the means to fit it as the engine does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.dispatch import as_classifier, fresh_classifier, is_factory
from foldwise.engine.isolation import seed_global_generators
from foldwise.engine.outputs import read_output
from foldwise.protocol import Classifier, FitContext

CONTEXT = FitContext(seed=7)

# Enough for models with a minimum leaf size, such as LightGBM's, to learn something.
_ROWS_PER_CLASS = 60


class Sample(NamedTuple):
    """Rows and their labels."""

    X: NDArray[np.float64]
    y: NDArray[Any]


class Answer(NamedTuple):
    """What a fitted model predicts: positions in the sorted labels, and any scores."""

    codes: NDArray[Any]
    scores: NDArray[Any] | None

    def matches(self, other: Answer, tolerance: float = 1e-6) -> bool:
        """Return whether the two agree, allowing for rounding and the close calls it can tip."""
        if self.scores is None or other.scores is None:
            return self.scores is other.scores and np.array_equal(self.codes, other.codes)
        return (
            self.scores.shape == other.scores.shape
            and np.allclose(self.scores, other.scores, rtol=tolerance, atol=tolerance)
            and bool(np.mean(self.codes != other.codes) <= 10 * tolerance)
        )


@dataclass(frozen=True, eq=False)
class Subject:
    """A model as the user passed it, and the shape of the data that it takes."""

    model: Any
    n_classes: int
    n_features: int

    @cached_property
    def template(self) -> Classifier:
        """The model behind the protocol."""
        return as_classifier(self.model)

    def fresh(self) -> Classifier:
        """Return a model for one fold."""
        seed_global_generators(CONTEXT.seed)
        template = as_classifier(self.model) if is_factory(self.model) else self.template
        return fresh_classifier(template, CONTEXT)

    def sample(
        self, seed: int = 0, *, labels: Sequence[Any] | None = None, separation: float = 6.0
    ) -> Sample:
        """Return positive features in which each class, in the order of `labels`, is one blob."""
        if labels is None:
            labels = [f"class {code}" for code in range(self.n_classes)]
        codes = np.tile(np.arange(len(labels)), _ROWS_PER_CLASS)
        X = np.abs(np.random.default_rng(seed).normal(3, 1, (len(codes), self.n_features)))
        X[np.arange(len(X)), codes % self.n_features] += separation * (1 + codes // self.n_features)
        return Sample(X, np.array(labels)[codes])

    def answer(self, sample: Sample, model: Classifier | None = None, **options: Any) -> Answer:
        """Fit `model`, or a fresh one, on a copy of `sample`, and predict those rows."""
        return predict(fit(self.fresh() if model is None else model, sample, **options), sample)

    def reference(self, sample: Sample) -> Answer:
        """Return the answer of a fresh model, having made sure that there is only one."""
        first = self.answer(sample)
        require(
            first.matches(self.answer(sample)),
            "Two fresh models gave different results on the same rows. Seed the model, from "
            "FitContext.seed if it has for_fold, and keep nothing in class or global variables.",
        )
        return first


def fit(model: Classifier, sample: Sample, **options: Any) -> Classifier:
    """Fit `model` on a copy of `sample`, and return it."""
    seed_global_generators(CONTEXT.seed)
    model.fit(sample.X.copy(), sample.y.copy(), **options)
    return model


def predict(model: Classifier, sample: Sample, rows: slice = slice(None)) -> Answer:
    """Predict rows of the sample that `model` was fitted on, with the engine's own checks."""
    seed_global_generators(CONTEXT.seed)
    classes, X = np.unique(sample.y), sample.X[rows].copy()
    return Answer(*read_output(model, X, len(X), classes, np.arange(len(classes)))[:2])


def require(holds: object, message: str) -> None:
    """Fail the check unless `holds`. Unlike `assert`, this survives `python -O`."""
    if not holds:
        raise AssertionError(message)
