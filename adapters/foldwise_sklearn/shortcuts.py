"""Ways to save time that scikit-learn offers, taken only where no result can change."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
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


@contextmanager
def hastened(model: Any, n_threads: int) -> Iterator[None]:
    """Let a forest grow its trees on `n_threads`, and set each up without inspecting its class."""
    if type(model).__name__ not in _FORESTS or not is_stock(model):
        yield
        return
    tree = model.estimator
    model.estimator, model.n_jobs = _with_known_parameters(type(tree))(), n_threads
    yield
    # Predictions summed over threads would round differently from run to run.
    model.estimator, model.estimator_, model.n_jobs = tree, tree, 1
    for grown in model.estimators_:
        grown.__class__ = type(tree)


@cache
def _with_known_parameters(tree_class: type) -> type:
    """Return a subclass whose `get_params`, which a forest calls five times a tree, is quick."""
    names = list(tree_class().get_params())

    def get_params(self: Any, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    return type(tree_class.__name__, (tree_class,), {"get_params": get_params})


def _within_float32(X: Any) -> bool:
    # A NaN fails both comparisons.
    return float(X.min()) >= -_FLOAT32_LIMIT and float(X.max()) <= _FLOAT32_LIMIT
