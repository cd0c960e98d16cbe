"""What every adapter does alike: hold settings, hand out fold models, shape scores."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.data.labels import listing
from foldwise.protocol import FitContext


class Adapter(ABC):
    """An optional base for adapters that get labels and scores from one pass.

    A subclass implements `fit` and `predict_with_scores`. It treats its settings as read-only,
    since fold models share them, and keeps what it learns in attributes that end in `_`.

    Attributes
    ----------
    context
        The fold that this model is for, or the default context outside a run.
    """

    context = FitContext()
    handles_categorical = True

    def for_fold(self, context: FitContext) -> Self:
        """Return an unfitted model with the same settings, for one fold."""
        model = copy.copy(self)
        model.__dict__ = {key: value for key, value in vars(self).items() if key[-1] != "_"}
        model.context = context
        return model

    def cache_identity(self) -> object:
        """Return the settings that decide a fit, without anything that was learned."""
        return type(self), vars(self.for_fold(Adapter.context))

    @abstractmethod
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from `X` and the labels `y`, discarding all earlier learning."""

    @abstractmethod
    def predict_with_scores(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return exactly `(predict(X), predict_scores(X))`."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Return one label for each row."""
        return self.predict_with_scores(X)[0]

    def predict_scores(self, X: Any) -> NDArray[Any]:
        """Return one column of scores for each class seen in `fit`, in sorted label order."""
        return self.predict_with_scores(X)[1]

    def require_fitted(self) -> None:
        """Raise an error that says so if `fit` has not been called."""
        if "classes_" not in vars(self):
            raise RuntimeError("This model is not fitted. Call fit before predicting.")


def score_columns(output: ArrayLike, kind: str | None) -> NDArray[Any]:
    """Return a model's output with one column for each class.

    One number for each row is read as the second class's probability p, which becomes
    (1 - p, p), or as its margin f, which becomes (-f, f).
    """
    scores = np.asarray(output)
    if scores.ndim == 2 and scores.shape[1] > 1:
        return scores
    second = scores.reshape(-1)
    return np.column_stack([1 - second if kind == "probability" else -second, second])


def class_weights_by_code(
    weights: Mapping[Any, float], classes: NDArray[Any], context: FitContext
) -> dict[int, float]:
    """Return class weights keyed by the user's labels as weights keyed by position in `classes`.

    A key that is no label of the data set is a mistake, unless every class has a weight without
    it. This is scikit-learn's rule.
    """
    labels = classes.tolist()
    unknown = [key for key in weights if key not in (*labels, *context.absent_classes)]
    if unknown and any(label not in weights for label in labels):
        raise ValueError(
            f"Class weights must be keyed by the labels ({listing(labels)}), but have "
            f"{listing(unknown)}. Correct the keys, or give every class a weight."
        )
    return {code: weights.get(label, 1.0) for code, label in enumerate(labels)}


def frameworks_of(model: object) -> set[str]:
    """Return the top-level modules of a model's class hierarchy, without importing any."""
    return {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
