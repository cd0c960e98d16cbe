"""What a classifier is, and the optional extras that an adapter may offer the engine."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

ScoreKind = Literal["probability", "margin"]


@runtime_checkable
class Classifier(Protocol):
    """Anything with these three methods can be compared: no base class, no registration.

    Five optional attributes refine it:

    `score_kind`
    :   `"probability"` (the default), `"margin"`, or `None` for a model without scores.
        It must be right before `fit`, so that an impossible metric is refused early.

    `accepts_weights`
    :   Whether `fit` uses `sample_weight`. By default, whether it names that parameter.

    `handles_categorical`
    :   True if the model acts on `FitContext.categorical` itself. Otherwise the columns that
        the user declares as categorical reach it one-hot encoded.

    `releases_gil`
    :   True if fits spend their time in native code, and use nothing that is global to the
        process, such as `np.random`. They may then run side by side in threads.

    `name`
    :   What results call the model when the user gives no name. The default is its class name.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> object:
        """Learn from `X` and the user's own labels `y`, discarding all earlier learning."""

    def predict(self, X: Any) -> ArrayLike:
        """Return one label for each row."""

    def predict_scores(self, X: Any) -> ArrayLike:
        """Return an array of shape (rows, classes seen in `fit`), in sorted label order."""


@dataclass(frozen=True, eq=False)
class FitContext:
    """What the engine knows about one training fold, beyond its rows and labels.

    Attributes
    ----------
    seed
        A Python int below 2**31 that depends only on `rng`, the repeat and the fold.
    n_threads
        How many threads the fit may use. The engine holds BLAS and OpenMP to one thread, so
        a model takes up a larger budget itself, and only if its result stays the same.
    groups
        An integer group code for each training row, or None.
    categorical
        Positions of the columns that the user declared categorical, or None.
    absent_classes
        Labels of the data set that this training fold lacks, as it can when a class is rare.
    shared
        Scratch space common to the models that have the same `sharing_key`, on this fold of
        these features. None when there is nobody to share with.
    """

    seed: int = 0
    n_threads: int = 1
    groups: NDArray[np.intp] | None = None
    categorical: tuple[int, ...] | None = None
    absent_classes: tuple[Any, ...] = ()
    shared: dict[Hashable, Any] | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class TrainingFold:
    """One training set of a `FitsManyFolds` call: positions in `X`, their weights, the context."""

    rows: NDArray[np.intp]
    sample_weight: NDArray[np.float64] | None
    context: FitContext


class MakesFoldModels(Protocol):
    """Optional: build each fold's model, in place of the engine's deep copy."""

    def for_fold(self, context: FitContext) -> Classifier:
        """Return a new, unfitted classifier, and leave this one unchanged."""


class PredictsInOnePass(Protocol):
    """Optional: give labels and scores together, where that saves a pass through the model."""

    def predict_with_scores(self, X: Any) -> tuple[ArrayLike, ArrayLike]:
        """Return exactly `(predict(X), predict_scores(X))`."""


class SharesWork(Protocol):
    """Optional: reuse work, such as preprocessing, between models on the same fold."""

    def sharing_key(self) -> Hashable | None:
        """Return a key. Models with equal keys and features get one `FitContext.shared`."""


class FitsManyFolds(Protocol):
    """Optional: train the models of several folds at once."""

    def folds_at_once(self, X: Any, y: NDArray[Any]) -> int:
        """Return how many folds of these data are worth training together; 1 declines."""

    def fit_folds(
        self, X: Any, y: NDArray[Any], folds: Sequence[TrainingFold]
    ) -> Sequence[Classifier]:
        """Return one fitted classifier for each fold, each trained on that fold's rows alone."""


class HasCacheIdentity(Protocol):
    """Optional: tell the cache what decides this model's results."""

    def cache_identity(self) -> object:
        """Return the settings that decide a fit, without anything that was learned."""


def score_kind_of(model: object) -> ScoreKind | None:
    """Return the kind of scores that `model` gives, or None if it has none."""
    if not hasattr(model, "predict_scores"):
        return None
    kind = getattr(model, "score_kind", "probability")
    if kind == "probability":
        return "probability"
    if kind == "margin":
        return "margin"
    if kind is None:
        return None
    raise ValueError(
        f'score_kind must be "probability", "margin" or None, but {type(model).__name__} '
        f"has {kind!r}."
    )


def releases_gil(model: object) -> bool:
    """Return whether fits of `model` may run side by side in threads, and gain by it."""
    return getattr(model, "releases_gil", False) is True


def accepts_weights(model: Classifier) -> bool:
    """Return whether `model.fit` takes `sample_weight`."""
    declared = getattr(model, "accepts_weights", None)
    if declared is not None:
        return bool(declared)
    # A fit that takes **keywords may well drop the weights, so that is not enough.
    return "sample_weight" in inspect.signature(model.fit).parameters
