"""The part of fitting a gradient booster that is the same in every framework."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from foldwise.adapting.base import Adapter, score_columns
from foldwise.adapting.native import BoosterColumns
from foldwise.data.containers import take_rows
from foldwise.data.labels import MISSING, factorize, listing
from foldwise.folds.dealing import validation_split
from foldwise.protocol import ScoreKind


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded features, labels numbered from 0, and weights or None."""

    X: Any
    y: NDArray[np.intp]
    weights: NDArray[np.float64] | None

    def take(self, rows: NDArray[np.intp]) -> Rows:
        """Return the rows at these positions."""
        weights = None if self.weights is None else self.weights[rows]
        return Rows(take_rows(self.X, rows), self.y[rows], weights)


class BoostedClassifier(Adapter):
    """A base for boosters: it encodes labels and columns, and sets validation rows aside.

    A subclass implements `train` and `output`, and sets `score_kind` and `stops_early`.

    Attributes
    ----------
    stops_early
        Whether `train` needs validation rows.
    validation_fraction
        The share of the training fold that is then set aside, stratified, with groups whole.
    classes_, columns_, model_
        After `fit`: the sorted labels, the column encoder, and the framework's own model.
    """

    accepts_weights = True
    score_kind: ScoreKind = "probability"
    stops_early = False
    validation_fraction = 0.1

    @property
    def uses_groups(self) -> bool:
        """Whether a fit depends on `context.groups`."""
        return self.stops_early

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from `X` and the labels `y`, discarding all earlier learning."""
        self.classes_, codes = encode_labels(y)
        self.columns_ = self.column_encoder(X).fit(X)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        rows, validation = Rows(self.prepare(X), codes, weights), None
        if self.stops_early:
            kept, held = validation_split(
                codes, self.validation_fraction, groups=self.context.groups, seed=self.context.seed
            )
            rows, validation = rows.take(kept), rows.take(held)
        self.model_ = self.train(rows, validation)
        return self

    def prepare(self, X: Any) -> Any:
        """Return `X` as `model_` takes it."""
        return self.columns_.transform(X)

    def predict_with_scores(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return exactly `(predict(X), predict_scores(X))`."""
        self.require_fitted()
        prepared = self.prepare(X)
        scores = score_columns(self.output(prepared), self.score_kind)
        return self.classes_[self.decide(prepared, scores)], scores

    def column_encoder(self, X: Any) -> Any:
        """Return an unfitted encoder for the columns of `X`."""
        return BoosterColumns([*(self.context.categorical or ()), *self.own_categorical(X)])

    def own_categorical(self, X: Any) -> list[int]:
        """Return the positions that the model's own settings declare categorical."""
        return []

    def decide(self, X: Any, scores: NDArray[Any]) -> NDArray[np.intp]:
        """Return the class number that the model predicts for each row of the encoded `X`."""
        return np.asarray(scores.argmax(axis=1))

    @abstractmethod
    def train(self, rows: Rows, validation: Rows | None) -> Any:
        """Return the framework's model, trained on `rows`."""

    @abstractmethod
    def output(self, X: Any) -> Any:
        """Return the scores of `model_` on the encoded `X`; one column will do for two classes."""


def encode_labels(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes of a training fold, and each row's position among them."""
    classes, codes = factorize(y, "y")
    if (codes == MISSING).any():
        raise ValueError("y must have a label in every row. Drop the rows without one.")
    if len(classes) < 2:
        raise ValueError(f"y must hold at least two classes, but has only {listing(classes)}.")
    return classes, codes


def pop_aliases(params: dict[str, Any], *aliases: str) -> Any:
    """Remove every spelling of one setting, and return the first that is set, or None."""
    values = [params.pop(alias, None) for alias in aliases]
    return next((value for value in values if value is not None), None)


def is_plain_data(value: Any) -> bool:
    """Return whether settings hold no objective, callback or other code of the user's."""
    if isinstance(value, Mapping):
        return all(map(is_plain_data, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_plain_data, value))
    return value is None or isinstance(value, str | int | float | np.generic)


def native_settings(params: Any, rounds: Any, validation_fraction: float) -> dict[str, Any]:
    """Check the arguments that every `NativeClassifier` takes, and return a copy of `params`."""
    if not isinstance(params, Mapping):
        raise TypeError(
            f"params must be a dict of training parameters, but it is a {type(params).__name__}."
        )
    if isinstance(rounds, bool) or not isinstance(rounds, int | np.integer) or rounds < 1:
        raise ValueError(f"rounds must be a positive integer, but it is {rounds!r}.")
    if not 0 < validation_fraction < 1:
        raise ValueError(
            f"validation_fraction must lie between 0 and 1, but it is {validation_fraction!r}."
        )
    return dict(params)


def require_two_classes(objective: str, classes: NDArray[Any]) -> None:
    """Refuse a binary objective for more classes, which a native API may train without error."""
    if len(classes) > 2:
        raise ValueError(
            f"objective={objective!r} needs two classes, but y has {len(classes)}. Use a "
            "multiclass objective, or leave it unset to have one chosen."
        )
