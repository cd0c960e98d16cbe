"""Work around the scikit-learn estimators for which metadata routing fails."""

from __future__ import annotations

import inspect
from typing import Any

from sklearn import config_context
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.preprocessing import TargetEncoder

from foldwise.adapting import as_classifier
from foldwise_sklearn.embedded import Embedded
from foldwise_sklearn.structure import (
    flat_steps,
    is_search,
    splits_by_group,
    stock_classes,
    variants,
)

_OWN_SCORER = {"RFECV", "LogisticRegressionCV"}


def loses_routed_weights(estimator: Any) -> bool:
    """Return whether `estimator` uses weights only if they are passed with routing off.

    AdaBoost raises an error for routed weights, and RidgeClassifierCV recurses without end.
    Bagging resamples by its weights, but asks for them only if its base model does.
    """
    return bool(
        stock_classes(estimator) & {"_RoutingNotSupportedMixin", "BaseBagging", "_BaseRidgeCV"}
    )


def repair_routing(parts: list[Any]) -> None:
    """Change the estimators inside `parts[0]`, in place, into ones that routing works for."""
    for part in parts:
        if stock_classes(part) & _OWN_SCORER and part.scoring in (None, "warn"):
            # It would make this scorer itself, with no request for weights.
            part.scoring = "accuracy" if is_classifier(getattr(part, "estimator", part)) else "r2"
        elif (
            is_search(part) and part.scoring is None and all(map(_scores_accuracy, variants(part)))
        ):
            # The `score` method of a composite model would get no weights.
            part.scoring = "accuracy"
        if type(part) is TargetEncoder and _TAKES_PARAMS:
            part.__class__ = _TargetEncoder
        elif not isinstance(part, Embedded):
            for name, value in part.get_params(deep=False).items():
                if any(map(_needs_embedding, _items(value))):
                    setattr(part, name, _embedded(value))


def _scores_accuracy(estimator: Any) -> bool:
    return getattr(type(flat_steps(estimator)[-1]), "score", None) is ClassifierMixin.score


def _needs_embedding(value: Any) -> bool:
    classes = stock_classes(value)
    # A stack never passes groups on to its splitter.
    lacks_groups = "StackingClassifier" in classes and splits_by_group(value)
    return "ClassifierMixin" in classes and (lacks_groups or loses_routed_weights(value))


def _items(value: Any) -> list[Any]:
    if type(value) not in (list, tuple, dict):
        return [value]
    inside = value.values() if type(value) is dict else value
    return [leaf for item in inside for leaf in _items(item)]


def _embedded(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_embedded, value))
    if type(value) is dict:
        return {name: _embedded(item) for name, item in value.items()}
    return Embedded(as_classifier(value)) if _needs_embedding(value) else value


class _TargetEncoder(TargetEncoder):  # type: ignore[misc]
    """With routing on, scikit-learn 1.9's encoder raises a KeyError unless it is given groups."""

    def fit_transform(self, X: Any, y: Any, **params: Any) -> Any:
        with config_context(enable_metadata_routing="groups" in params):
            return super().fit_transform(X, y, **params)


_TAKES_PARAMS = "params" in inspect.signature(TargetEncoder.fit_transform).parameters
