"""The metrics that can be asked for by name."""

from __future__ import annotations

from typing import Any

from foldwise.data.labels import listing
from foldwise.data.target import Target
from foldwise.metrics import per_fold, per_row
from foldwise.metrics.base import Floats, Metric, Repeat


class RowMean(Metric):
    """A weighted mean of the values that `function` gives for the rows of a `Repeat`."""

    def fold_values(self, repeat: Repeat) -> Floats:
        return repeat.fold_means(self.function(repeat))

    def row_values(self, repeat: Repeat) -> Floats:
        values: Floats = self.function(repeat)
        return values

    def check(self, target: Target, positive: int | None) -> None:
        pass


class MeanCost(RowMean):
    """The error, which a cost matrix turns into the mean cost."""

    uses_cost = True


class MarginLoss(RowMean):
    """A loss of the true class's score, which clipping affects and the score's scale decides."""

    depends_on_score_scale = True


class FoldFigure(Metric):
    """A figure that `function` gives for each fold of a `Repeat`, and that needs every class."""

    def fold_values(self, repeat: Repeat) -> Floats:
        values: Floats = self.function(repeat)
        return values

    def classes_needed(self, target: Target, positive: int | None) -> list[int]:
        return list(range(target.n_classes))

    def check(self, target: Target, positive: int | None) -> None:
        if self.needs_positive(target):
            _require_positive(self.name, target, positive)


class Correlation(FoldFigure):
    """Matthews' correlation, for which two classes in a fold are enough."""

    def classes_needed(self, target: Target, positive: int | None) -> list[int]:
        return [int(code) for code in target.units_per_class().argsort()[-2:]]


class F1(FoldFigure):
    """The F1 score, which is about one class."""

    def classes_needed(self, target: Target, positive: int | None) -> list[int]:
        return [int(target.classes.argmax()) if positive is None else positive]

    def needs_positive(self, target: Target) -> bool:
        return True


class AveragePrecision(FoldFigure):
    """Average precision, which of two classes is about one."""

    def needs_positive(self, target: Target) -> bool:
        return target.n_classes == 2


def _require_positive(name: str, target: Target, positive: int | None) -> None:
    if positive is None and set(target.classes.tolist()) not in ({0, 1}, {-1, 1}):
        other = ', or use metric="f1_macro"' if name == "f1" else ""
        raise ValueError(
            f'metric="{name}" needs to know which class is the positive one. Pass positive= with '
            f"one of {listing(target.classes)}{other}."
        )


BUILT_IN: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        MeanCost(per_row.error, "labels", higher_is_better=False),
        MarginLoss(per_row.binodeviance, "scores", higher_is_better=False),
        MarginLoss(per_row.exponential, "scores", higher_is_better=False),
        MarginLoss(per_row.hinge, "scores", higher_is_better=False),
        MarginLoss(per_row.log_loss, "probabilities", higher_is_better=False),
        RowMean(per_row.brier, "probabilities", higher_is_better=False),
        RowMean(per_row.accuracy, "labels", higher_is_better=True),
        FoldFigure(per_fold.balanced_accuracy, "labels", higher_is_better=True),
        F1(per_fold.f1, "labels", higher_is_better=True),
        FoldFigure(per_fold.f1_macro, "labels", higher_is_better=True),
        Correlation(per_fold.mcc, "labels", higher_is_better=True),
        FoldFigure(per_fold.auc, "scores", higher_is_better=True),
        AveragePrecision(per_fold.average_precision, "scores", higher_is_better=True),
    )
}


def read_metric(metric: Any) -> Metric:
    """Return the metric that a name or a `Metric` stands for."""
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str) and metric in BUILT_IN:
        return BUILT_IN[metric]
    if callable(metric):
        raise TypeError(
            "A function needs its direction to serve as a metric. Pass "
            'metric=fw.Metric(function, needs="labels", higher_is_better=...).'
        )
    raise ValueError(
        f"metric must be a fw.Metric or one of {listing(BUILT_IN, len(BUILT_IN))}, but it is "
        f"{metric!r}."
    )
