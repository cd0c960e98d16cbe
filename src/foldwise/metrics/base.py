"""What a metric is, and what it is given."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise.data.target import Target

Floats = NDArray[np.float64]
Needs = Literal["labels", "scores", "probabilities"]


@dataclass(frozen=True, eq=False)
class Repeat:
    """One model's out-of-fold predictions in one repeat, with all that a metric may need.

    `fold_of`, `predicted` and `scores` have one entry for each row of `target`. Classes,
    `positive` included, are positions in `target.classes`.
    """

    target: Target
    fold_of: NDArray[np.intp]
    n_folds: int
    predicted: NDArray[np.integer[Any]]
    scores: NDArray[np.floating[Any]]
    are_probabilities: bool
    cost: Floats | None
    positive: int | None

    @property
    def scores_one_class(self) -> bool:
        """Whether the question is about one class against the rest."""
        return self.positive is not None or self.target.n_classes == 2

    @property
    def scored_class(self) -> int:
        """That one class: `positive`, or else the greater label."""
        return int(np.argsort(self.target.classes)[-1]) if self.positive is None else self.positive

    def fold_means(self, per_row: NDArray[Any]) -> Floats:
        """Return the weighted mean of `per_row` over each fold."""
        weights = self.target.weights
        totals = np.bincount(self.fold_of, per_row if weights is None else per_row * weights)
        return np.asarray(totals / np.bincount(self.fold_of, weights))

    def class_totals(self, codes: NDArray[np.integer[Any]], where: Any = None) -> Floats:
        """Return the weight, of shape (folds, classes), of the rows with each of `codes`."""
        n_classes, weights = self.target.n_classes, self.target.weights
        if where is not None:
            weights = where if weights is None else weights * where
        totals = np.bincount(self.fold_of * n_classes + codes, weights, self.n_folds * n_classes)
        return totals.reshape(self.n_folds, n_classes).astype(np.float64)


@dataclass(frozen=True)
class Metric:
    """A metric of your own, computed on each test fold.

    Parameters
    ----------
    function
        Called as `function(y_true, predictions)` like those of `sklearn.metrics`, with
        `sample_weight=` added when there are weights.
    needs
        `"labels"` passes the predicted labels. `"scores"` and `"probabilities"` pass a matrix
        with columns in sorted label order or, for two classes, the scores of the greater label.
        If `positive=` names a class, labels become 1 for it and 0 for the rest, and the scores
        are that class's.
    higher_is_better
        The metric's direction. There is no default, since a wrong one reverses every verdict.
    name
        What results call it; by default the function's name.

    Examples
    --------
    >>> Metric(lambda y, predicted: (y != predicted).mean(), higher_is_better=False).needs
    'labels'
    """

    function: Callable[..., Any]
    needs: Needs = "labels"
    _: KW_ONLY
    higher_is_better: bool
    name: str = ""

    uses_cost: ClassVar[bool] = False
    depends_on_score_scale: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"A Metric needs a function, but it was given {self.function!r}.")
        if self.needs not in ("labels", "scores", "probabilities"):
            raise ValueError(
                f'needs must be "labels", "scores" or "probabilities", but it is {self.needs!r}.'
            )
        if not self.name:
            inner = getattr(self.function, "func", self.function)
            name = getattr(inner, "__name__", type(inner).__name__)
            object.__setattr__(self, "name", "metric" if name == "<lambda>" else name)

    def fold_values(self, repeat: Repeat) -> Floats:
        """Return the metric on each fold of one repeat."""
        target = repeat.target
        labels = target.classes
        if repeat.positive is not None:
            labels = (np.arange(target.n_classes) == repeat.positive).astype(int)
        truth = labels[target.codes]
        if self.needs == "labels":
            predictions = labels[repeat.predicted]
        elif repeat.scores_one_class:
            predictions = repeat.scores[:, repeat.scored_class]
        else:
            predictions = repeat.scores[:, np.argsort(target.classes)]
        values = np.empty(repeat.n_folds)
        for fold in range(repeat.n_folds):
            rows = repeat.fold_of == fold
            extra = {} if target.weights is None else {"sample_weight": target.weights[rows]}
            values[fold] = self.one_number(self.function(truth[rows], predictions[rows], **extra))
        return values

    def row_values(self, repeat: Repeat) -> Floats | None:
        """Return each row's value if the metric is a mean of those, and otherwise None."""
        return None

    def classes_needed(self, target: Target, positive: int | None) -> list[int]:
        """Return the classes without which the metric is undefined on a test fold."""
        return []

    def needs_positive(self, target: Target) -> bool:
        """Return whether the metric is always about one class, and so inherits a run's."""
        return False

    def check(self, target: Target, positive: int | None) -> None:
        """Refuse data on which the metric cannot be computed."""
        if target.weights is None:
            return
        parameters = inspect.signature(self.function).parameters.values()
        if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
            raise TypeError(
                f"There are weights or a prior, but the metric {self.name!r} takes no "
                "sample_weight. Add that parameter to its function."
            )

    def one_number(self, value: Any) -> float:
        """Return what the function gave for one fold as a float."""
        if value is None or np.size(value) != 1:
            raise ValueError(
                f"The metric {self.name!r} must return one number, but it returned {value!r}."
            )
        return float(np.asarray(value).item())
