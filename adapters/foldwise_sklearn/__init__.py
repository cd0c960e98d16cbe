"""scikit-learn for foldwise, and the frameworks that copy its interface: CatBoost and skorch."""

from __future__ import annotations

from typing import Any

from foldwise.adapting import Classifier, frameworks_of

__all__ = ["adapt"]


def adapt(model: Any) -> Classifier:
    """Return a scikit-learn style classifier behind the `Classifier` protocol.

    Parameters
    ----------
    model
        A classifier, pipeline, search or ensemble, a `CatBoostClassifier` or a skorch net,
        trained or not. Only its settings are used.

    Raises
    ------
    TypeError
        If `model` is no classifier.
    ValueError
        If it holds something learned that a refit would not discard.
    """
    # Imported here, so that each framework works without the other two.
    frameworks = frameworks_of(model)
    if "catboost" in frameworks:
        from foldwise_sklearn.catboost_classifier import CatBoostAdapter

        return CatBoostAdapter(model)
    if "skorch" in frameworks:
        from foldwise_sklearn.skorch_classifier import SkorchAdapter

        return SkorchAdapter(model)
    from foldwise_sklearn.classifier import SklearnAdapter

    return SklearnAdapter(model)
