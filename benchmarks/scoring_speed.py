"""Time each built-in metric on stored predictions, beside `sklearn.metrics` fold by fold."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

import foldwise as fw

ON_LABELS: dict[str, Callable[..., Any]] = {
    "error": metrics.zero_one_loss,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": metrics.f1_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "mcc": metrics.matthews_corrcoef,
}
ON_SCORES: dict[str, Callable[..., Any]] = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}


def main() -> None:
    X, y = make_classification(100_000, 5, random_state=0)
    evaluation = fw.evaluate({"model": GaussianNB()}, X, y, test="10x10t", n_jobs=1)
    labels, scores = evaluation.predictions("model"), evaluation.scores("model")[..., 1]

    def fold_by_fold(function: Callable[..., Any], predictions: Any) -> None:
        for folds, predicted in zip(evaluation.folds.assignment, predictions, strict=True):
            for fold in range(10):
                rows = np.flatnonzero(folds == fold)
                function(y[rows], predicted[rows])

    print("| Metric | foldwise, ms | sklearn.metrics, ms | Ratio |\n|---|--:|--:|--:|")
    for name, function in (ON_LABELS | ON_SCORES).items():
        peer = partial(fold_by_fold, function, labels if name in ON_LABELS else scores)
        ours, theirs = (
            min(repeat(run, number=1, repeat=5)) for run in (partial(evaluation.values, name), peer)
        )
        print(f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.0f} | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
