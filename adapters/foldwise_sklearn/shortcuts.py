"""Ways to save time that scikit-learn offers, taken only where no result can change."""

from __future__ import annotations

import threading
from functools import cache
from typing import Any

import numpy as np

from foldwise_sklearn.structure import stock_name

_TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")
_FLOAT32_LIMIT = float(np.finfo(np.float32).max)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.generator = np.random.RandomState(0)


_own = _PerThread()


def prechecked(model: Any, X: Any) -> tuple[Any, dict[str, bool]]:
    """Return `X`, and the keywords with which `model` skips input checks that it would pass.

    On small data a tree's own checks take as long as growing it.
    """
    is_tree = stock_name(model) in _TREES
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "iuf"
    has_names = "feature_names_in_" in vars(model)
    if is_tree and is_matrix and not has_names and _within_float32(X):
        return X.astype(np.float32, copy=False), {"check_input": False}
    return X, {}


def fit(model: Any, X: Any, y: Any, arguments: dict[str, Any], n_threads: int) -> None:
    """Do what `model.fit(X, y, **arguments)` does, to a model that is new."""
    name = stock_name(model)
    if name in _FORESTS:
        _fit_forest(model, X, y, arguments, n_threads)
    elif name in _TREES and isinstance(model.random_state, int):
        _fit_tree(model, X, y, arguments)
    elif name == "GaussianNB":
        # `fit` checks the labels, and then does just this, which checks them again.
        model.partial_fit(X, y, classes=np.unique(y), **arguments)
    else:
        model.fit(X, y, **arguments)


def _fit_tree(tree: Any, X: Any, y: Any, arguments: dict[str, Any]) -> None:
    # Seeding a generator takes a tenth of the time that making one does.
    seed, tree.random_state = tree.random_state, _own.generator
    tree.random_state.seed(seed)
    X, unchecked = prechecked(tree, X)
    tree.fit(X, y, **arguments, **unchecked)
    tree.random_state = seed


def _fit_forest(forest: Any, X: Any, y: Any, arguments: dict[str, Any], n_threads: int) -> None:
    tree = forest.estimator
    tree_class: type = type(tree)
    forest.estimator, forest.n_jobs = _with_known_parameters(tree_class)(), n_threads
    forest.fit(X, y, **arguments)
    # Predictions summed over threads would round differently from run to run.
    forest.estimator, forest.estimator_, forest.n_jobs = tree, tree, 1
    for grown in forest.estimators_:
        grown.__class__ = tree_class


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
