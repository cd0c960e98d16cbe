"""Read labels and scores from a fitted scikit-learn classifier."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import multiclass

from foldwise.adapting import ScoreKind, score_columns
from foldwise_sklearn.embedded import Embedded
from foldwise_sklearn.shortcuts import prechecked
from foldwise_sklearn.structure import is_search, is_stock, stock_name, variants

# `predict` is the first highest column of `predict_proba`, by definition.
_ARGMAX = {
    "BaggingClassifier",
    "CalibratedClassifierCV",
    "DecisionTreeClassifier",
    "ExtraTreeClassifier",
    "ExtraTreesClassifier",
    "RandomForestClassifier",
}
# `predict` and the scores rise with the same quantity, so they agree unless scores nearly tie.
_MONOTONE = {
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "KNeighborsClassifier",
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MLPClassifier",
    "MultinomialNB",
    "Perceptron",
    "QuadraticDiscriminantAnalysis",
    "RidgeClassifier",
    "SGDClassifier",
}
# `predict` is the first class that wins the most contests between pairs.
_VOTING = {"NuSVC", "SVC"}
_NEAR_TIE_IN_EPSILONS = 1000


def kind_of_scores(estimator: Any) -> ScoreKind | None:
    """Return the kind of scores that `estimator` has, or for a search is sure to have."""
    candidates = variants(estimator)
    if all(hasattr(candidate, "predict_proba") for candidate in candidates):
        return "probability"
    scored = (hasattr(c, "predict_proba") or hasattr(c, "decision_function") for c in candidates)
    return "margin" if all(scored) else None


def decider(estimator: Any) -> Any:
    """Return the fitted model to which a search leaves its predictions, or `estimator`."""
    while is_stock(estimator) and hasattr(estimator, "best_estimator_") and is_search(estimator):
        estimator = estimator.best_estimator_
    return estimator


def scores_of(estimator: Any, X: Any, kind: ScoreKind) -> NDArray[Any]:
    """Return one column for each class, in the order of `estimator.classes_`."""
    if kind == "probability":
        X, unchecked = prechecked(estimator, X)
        return score_columns(estimator.predict_proba(X, **unchecked), kind)
    _ask_for_class_margins(estimator)
    return score_columns(estimator.decision_function(X), kind)


def labels_and_scores(estimator: Any, X: Any, kind: ScoreKind) -> tuple[Any, NDArray[Any]]:
    """Return `predict` and `scores_of`, from one pass where that gives the same labels."""
    if isinstance(estimator, Embedded) and hasattr(estimator.fitted_, "predict_with_scores"):
        labels, scores = estimator.fitted_.predict_with_scores(X)
        return labels, np.asarray(scores)
    name = stock_name(estimator)
    if name in _ARGMAX or name in _MONOTONE:
        scores = scores_of(estimator, X, kind)
        winners = scores.argmax(axis=1)
        if name in _ARGMAX or _are_clear(winners, scores):
            return estimator.classes_[winners], scores
        return estimator.predict(X), scores
    if name in _VOTING and kind == "margin" and (both := _from_duels(estimator, X)):
        return both
    # A model from elsewhere may write to its input, which the second pass must not see.
    labels = estimator.predict(X if name and name != "Pipeline" else _copy_of(X))
    return labels, scores_of(estimator, X, kind)


def _from_duels(svm: Any, X: Any) -> tuple[Any, NDArray[Any]] | None:
    """Return labels and margins from the contests between pairs of classes, unless one is drawn."""
    to_class_margins = getattr(multiclass, "_ovr_decision_function", None)
    if svm.break_ties or to_class_margins is None:
        return None
    svm.decision_function_shape = "ovo"
    duels = svm.decision_function(X)
    if not (np.abs(duels) > 0).all():
        return None
    if duels.ndim == 1:
        return svm.classes_[(duels > 0).astype(np.intp)], score_columns(duels, "margin")
    scores = to_class_margins(duels < 0, -duels, len(svm.classes_))
    # A class's margin is its number of wins, plus less than a third.
    return svm.classes_[scores.round().argmax(axis=1)], scores


def _are_clear(winners: NDArray[np.intp], scores: NDArray[Any]) -> bool:
    best = scores[np.arange(len(scores)), winners][:, None]
    reach = _NEAR_TIE_IN_EPSILONS * np.finfo(scores.dtype).eps * np.maximum(1, np.abs(best))
    return bool(np.count_nonzero(scores < best - reach) == scores.size - len(scores))


def _ask_for_class_margins(estimator: Any) -> None:
    """Make the deciding SVM give a margin for each class, not for each pair. Labels stay."""
    if isinstance(estimator, Pipeline):
        _ask_for_class_margins(estimator.steps[-1][1])
    elif getattr(estimator, "decision_function_shape", None) == "ovo":
        estimator.decision_function_shape = "ovr"
    for name in ("best_estimator_", "final_estimator_", "estimator_"):
        if name in vars(estimator):
            _ask_for_class_margins(vars(estimator)[name])


def _copy_of(X: Any) -> Any:
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    return X.copy() if hasattr(X, "copy") else X
