"""A metric together with its options, checked against the data, the folds and the models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise.data.costs import read_cost
from foldwise.data.labels import listing
from foldwise.data.predictions import Predictions
from foldwise.data.target import Target
from foldwise.metrics.base import Floats, Metric, Repeat
from foldwise.metrics.builtin import read_metric

Decision = Literal["predict", "expected_cost"]

# Loose enough for half-precision softmax output.
_PROBABILITY_TOLERANCE = 2e-3


@dataclass(frozen=True, eq=False)
class Scoring:
    """How stored predictions are scored. `positive` is a position in the target's classes."""

    metric: Metric
    cost: Floats | None = None
    positive: int | None = None
    decision: Decision = "predict"

    @classmethod
    def read(cls, target: Target, metric: Any, cost: Any, positive: Any, decision: Any) -> Scoring:
        """Check the user's options against each other and against the classes."""
        metric = read_metric(metric)
        if decision not in ("predict", "expected_cost"):
            raise ValueError(
                f'decision must be "predict" or "expected_cost", but it is {decision!r}.'
            )
        if decision == "expected_cost" and metric.needs != "labels":
            raise ValueError(
                f'decision="expected_cost" changes predicted labels, which the metric '
                f'{metric.name!r} does not use. Use metric="error", or leave decision out.'
            )
        if cost is not None and not metric.uses_cost and decision == "predict":
            raise ValueError(
                f'The metric {metric.name!r} would ignore cost. Use metric="error", which becomes '
                "the mean cost, or leave cost out."
            )
        labels = target.classes.tolist()
        if positive is not None and positive not in labels:
            raise ValueError(f"positive is {positive!r}, but the classes are {listing(labels)}.")
        code = None if positive is None else labels.index(positive)
        metric.check(target, code)
        matrix = None if cost is None else read_cost(cost, target.classes, target.all_classes)
        return cls(metric, matrix, code, decision)

    @property
    def name(self) -> str:
        """What results call the quantity compared."""
        return "cost" if self.cost is not None and self.metric.name == "error" else self.metric.name

    @property
    def sign(self) -> int:
        """The factor that turns the metric into a loss, and back."""
        return -1 if self.metric.higher_is_better else 1

    @property
    def needs_probabilities(self) -> bool:
        """Whether margins will not do."""
        return self.metric.needs == "probabilities" or self.decision == "expected_cost"

    def same_as(self, other: Scoring) -> bool:
        """Return whether both give the same values for any predictions."""
        settings = [
            (it.metric, None if it.cost is None else it.cost.tolist(), it.positive, it.decision)
            for it in (self, other)
        ]
        return settings[0] == settings[1]

    def require_scores(self, kinds: Mapping[str, str | None]) -> None:
        """Refuse models, given with their kinds of scores, that cannot be compared this way."""
        asker = (
            'decision="expected_cost"'
            if self.decision == "expected_cost"
            else f"The metric {self.metric.name!r}"
        )
        for name, kind in kinds.items():
            if self.needs_probabilities and kind != "probability":
                raise ValueError(
                    f"{asker} needs probabilities, but {name!r} gives "
                    f"{'margins' if kind else 'no scores'}. Calibrate the model, or use a metric "
                    f'such as "{"auc" if kind else "error"}".'
                )
            if self.metric.needs == "scores" and kind is None:
                raise ValueError(
                    f'{asker} needs scores, but {name!r} gives none. Use a metric such as "error".'
                )
        found = set(kinds.values())
        if self.metric.depends_on_score_scale and (len(found) > 1 or "mixed" in found):
            described = ", ".join(f"{name!r} gives {kind} scores" for name, kind in kinds.items())
            raise ValueError(
                f"{asker} needs scores on one scale, which margins and probabilities are not: "
                f'{described}. Use a rank metric such as "auc", or calibrate the margin model.'
            )

    def class_lacking(self, target: Target, assignment: NDArray[Any], n_folds: int) -> int | None:
        """Return a class that the metric needs in every fold and that some fold lacks."""
        counted = np.ones(target.n_rows, bool) if target.weights is None else target.weights > 0
        for code in self.metric.classes_needed(target, self.positive):
            if not _fills_every_fold(assignment[:, counted & (target.codes == code)], n_folds):
                return code
        return None

    def is_defined(self, target: Target, assignment: NDArray[Any], n_folds: int) -> bool:
        """Return whether the metric has a value on every fold."""
        weighted = target.weights is None or _fills_every_fold(
            assignment[:, target.weights > 0], n_folds
        )
        return weighted and self.class_lacking(target, assignment, n_folds) is None

    def require_defined(self, target: Target, assignment: NDArray[Any], n_folds: int) -> None:
        """Refuse folds on some of which the metric has no value, naming a design that works."""
        if self.is_defined(target, assignment, n_folds):
            return
        code = self.class_lacking(target, assignment, n_folds)
        if code is None:
            raise ValueError(
                "All weights are zero in some test fold. Drop the rows of zero weight, or use "
                "fewer folds."
            )
        units = target.units_per_class()
        most_folds = int(units[self.metric.classes_needed(target, self.positive)].min())
        advice = "Leave that class out with classes="
        if most_folds >= 2:
            fewer = min(most_folds, max(2, n_folds - 1))
            groups = "" if target.groups is None else ", groups=groups"
            advice = f"Use folds=fw.Folds.stratified(y, 10, {fewer}{groups})"
        raise ValueError(
            f"The metric {self.metric.name!r} is undefined on a test fold without the class "
            f"{target.label(code)!r}, which has {units[code]} "
            f"{'rows' if target.groups is None else 'groups'} for {n_folds} folds. {advice}, or "
            'use metric="error".'
        )

    def repeats(
        self, name: str, target: Target, assignment: NDArray[Any], predictions: Predictions
    ) -> Iterator[Repeat]:
        """Yield each repeat of one model's predictions, ready for the metric."""
        self.require_scores({name: predictions.score_kind})
        are_probabilities = predictions.score_kind == "probability"
        relies_on_them = self.needs_probabilities or self.metric.depends_on_score_scale
        for index, fold_of in enumerate(assignment):
            scores = np.empty((0, 0)) if predictions.scores is None else predictions.scores[index]
            if are_probabilities and relies_on_them:
                _require_probabilities(name, scores)
            yield Repeat(
                target=target,
                fold_of=fold_of.astype(np.intp),
                n_folds=int(fold_of.max()) + 1,
                predicted=self._decide(predictions.labels[index], scores),
                scores=scores,
                are_probabilities=are_probabilities,
                cost=self.cost,
                positive=self.positive,
            )

    def values(
        self, name: str, target: Target, assignment: NDArray[Any], predictions: Predictions
    ) -> Floats:
        """Return one model's metric on every fold, in an array of shape (repeats, folds)."""
        repeats = self.repeats(name, target, assignment, predictions)
        values = np.stack([self.metric.fold_values(repeat) for repeat in repeats])
        if not np.isfinite(values).all():
            repeat, fold = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(
                f"The metric {self.metric.name!r} is {values[repeat, fold]} for {name!r} in repeat "
                f"{repeat + 1}, fold {fold + 1}. A test needs a finite value on every fold."
            )
        return values

    def _decide(self, labels: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
        if self.decision == "predict":
            return labels
        expected_cost = -scores if self.cost is None else scores @ self.cost
        return np.asarray(expected_cost.argmin(axis=1))


def _fills_every_fold(assignment: NDArray[Any], n_folds: int) -> bool:
    return all(np.bincount(folds, minlength=n_folds).all() for folds in assignment)


def _require_probabilities(name: str, scores: NDArray[Any]) -> None:
    sums = scores @ np.ones(scores.shape[1])
    if scores.min() < -1e-9 or not np.abs(sums - 1).max() <= _PROBABILITY_TOLERANCE:
        raise ValueError(
            f"The scores of {name!r} are not probabilities: they run from {scores.min():.3g} to "
            f"{scores.max():.3g}, and rows sum to between {sums.min():.3g} and {sums.max():.3g}. "
            'If they are margins, set score_kind = "margin" on its class.'
        )
