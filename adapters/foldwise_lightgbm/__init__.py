"""LightGBM for foldwise: `LGBMClassifier`, a trained `Booster` and the native training API."""

from __future__ import annotations

from typing import Any

import lightgbm

from foldwise.adapting import Classifier
from foldwise_lightgbm.booster import BoosterTemplate
from foldwise_lightgbm.native import NativeClassifier
from foldwise_lightgbm.wrapper import WrappedClassifier

__all__ = ["NativeClassifier", "adapt"]


def adapt(model: Any) -> Classifier:
    """Return a LightGBM classifier behind the `Classifier` protocol.

    Parameters
    ----------
    model
        An `LGBMClassifier` or a subclass, trained or not, or a trained `Booster`. Only its
        settings are used.

    Raises
    ------
    TypeError
        For regressors and rankers.
    ValueError
        For a `Booster` that was trained with a custom objective, which it does not keep.
    """
    if isinstance(model, lightgbm.LGBMClassifier):
        return WrappedClassifier(model)
    if isinstance(model, lightgbm.Booster):
        return BoosterTemplate(model)
    raise TypeError(
        f"The model must be a classifier, but it is LightGBM's {type(model).__name__}. Pass an "
        "LGBMClassifier, a Booster or foldwise_lightgbm.NativeClassifier(params, rounds)."
    )
