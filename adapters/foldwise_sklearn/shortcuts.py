"""Ways to save time that scikit-learn offers, taken only where no result can change."""

from __future__ import annotations

from typing import Any

import numpy as np

from foldwise_sklearn.structure import is_stock

_TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")
_FLOAT32_LIMIT = float(np.finfo(np.float32).max)


def prechecked(model: Any, X: Any) -> tuple[Any, dict[str, bool]]:
    """Return `X`, and the keywords with which `model` skips input checks that it would pass.

    On small data a tree's own checks take as long as growing it.
    """
    is_tree = type(model).__name__ in _TREES and is_stock(model)
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "iuf"
    has_names = "feature_names_in_" in vars(model)
    if is_tree and is_matrix and not has_names and _within_float32(X):
        return X.astype(np.float32, copy=False), {"check_input": False}
    return X, {}


def fits_alike_on_threads(model: Any) -> bool:
    """Return whether `n_jobs` leaves the fit unchanged. It never does so for predictions."""
    return type(model).__name__ in _FORESTS and is_stock(model)


def _within_float32(X: Any) -> bool:
    # A NaN fails both comparisons.
    return float(X.min()) >= -_FLOAT32_LIMIT and float(X.max()) <= _FLOAT32_LIMIT
