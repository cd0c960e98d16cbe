"""XGBoost for foldwise: `XGBClassifier`, `XGBRFClassifier` and the native training API."""

from __future__ import annotations

from typing import Any

import xgboost

from foldwise.adapting import Classifier
from foldwise_xgboost.native import NativeClassifier
from foldwise_xgboost.wrapper import WrappedClassifier

__all__ = ["NativeClassifier", "adapt"]


def adapt(model: Any) -> Classifier:
    """Return an XGBoost classifier behind the `Classifier` protocol.

    Parameters
    ----------
    model
        An `XGBClassifier` or a subclass, trained or not. Only its settings are used.

    Raises
    ------
    TypeError
        For a `Booster`, whose settings cannot be recovered, and for regressors and rankers.
    """
    if isinstance(model, xgboost.XGBClassifier):
        return WrappedClassifier(model)
    if isinstance(model, xgboost.Booster):
        raise TypeError(
            "An XGBoost Booster cannot be refitted fairly: once saved and loaded it reports "
            "default settings, and nothing shows that this happened. Pass "
            "foldwise_xgboost.NativeClassifier(params, rounds) with the parameters it was "
            "trained with."
        )
    raise TypeError(
        f"The model must be a classifier, but it is XGBoost's {type(model).__name__}. Pass an "
        "XGBClassifier or foldwise_xgboost.NativeClassifier(params, rounds)."
    )
