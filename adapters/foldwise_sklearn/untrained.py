"""Copy a user's estimator without what it learned, held to one process and one thread."""

from __future__ import annotations

import copy
import inspect
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from foldwise.adapting import Classifier, as_classifier, frameworks_of, plain_seed, warn
from foldwise_sklearn import leaks
from foldwise_sklearn.embedded import Embedded
from foldwise_sklearn.structure import (
    CONTAINERS,
    estimator_type,
    is_estimator,
    is_frozen,
    stock_classes,
    stock_name,
)

# What `clone` copies besides the parameters.
CONFIGURATION = ("_metadata_request", "_sklearn_output_config", "_skl_callbacks")
_OWN_ADAPTERS = {"xgboost", "lightgbm", "catboost", "skorch"}
_THREAD_COUNTS = ("n_jobs", "nthread", "num_threads", "thread_count")


def untrained(value: Any) -> Any:
    """Return an estimator, or any parameter of one, as `clone` should: with nothing learned."""
    if type(value) is dict:
        return {name: _grid_entry(name, item) for name, item in value.items()}
    if type(value) in CONTAINERS:
        return type(value)(map(untrained, value))
    if isinstance(value, Embedded):
        return clone(value)
    if _has_own_adapter(value):
        return Embedded(as_classifier(value))
    if is_estimator(value):
        return untrained_estimator(value)
    leaks.check_value(value)
    if _draws_unseeded(value):
        return partial(value, random_state=None)
    return plain_seed(value) if isinstance(value, np.random.Generator) else copy.deepcopy(value)


def untrained_estimator(estimator: Any) -> Any:
    """Return a new estimator of the same class and settings."""
    if has_own_clone(estimator) and (is_frozen(estimator) or leaks.is_fitted(clone(estimator))):
        leaks.check_kept(estimator, "that is frozen")
        return copy.deepcopy(estimator)
    params = estimator.get_params(deep=False)
    leaks.check_settings(estimator, params)
    params = {name: untrained(value) for name, value in params.items()}
    _limit_threads(estimator, params)
    _make_defaults_explicit(estimator, params)
    for value in params.values():
        if is_module(value):
            _check_module(estimator, value)
    new = type(estimator)(**params)
    for name in CONFIGURATION:
        if name in vars(estimator):
            setattr(new, name, clone(getattr(estimator, name), safe=False))
    return new


def has_own_clone(estimator: Any) -> bool:
    """Return whether `estimator` decides for itself what a clone of it keeps."""
    method = getattr(type(estimator), "__sklearn_clone__", BaseEstimator.__sklearn_clone__)
    return method is not BaseEstimator.__sklearn_clone__


def is_module(value: Any) -> bool:
    """Return whether `value` is a PyTorch module with weights."""
    is_torch = "torch" in frameworks_of(value) and hasattr(value, "named_parameters")
    return is_torch and next(value.parameters(), None) is not None


def _has_own_adapter(value: Any) -> bool:
    if inspect.isclass(value) or not hasattr(value, "fit") or is_frozen(value):
        return False
    if isinstance(value, Classifier):
        return True
    return bool(frameworks_of(value) & _OWN_ADAPTERS) and estimator_type(value) == "classifier"


def _grid_entry(name: Any, values: Any) -> Any:
    """Keep a search from setting a thread count on its candidates."""
    if isinstance(name, str) and name.rpartition("__")[2] in _THREAD_COUNTS:
        return [1] * len(values) if isinstance(values, list | tuple) else 1
    return untrained(values)


def _limit_threads(estimator: Any, params: dict[str, Any]) -> None:
    # LogisticRegression warns of any n_jobs but None. Elsewhere None may mean every core.
    one = None if _is_logistic(estimator) else 1
    params.update({name: one for name in _THREAD_COUNTS if name in params})


def _is_logistic(estimator: Any) -> bool:
    names = stock_classes(estimator)
    return "LogisticRegression" in names and "LogisticRegressionCV" not in names


def _make_defaults_explicit(estimator: Any, params: dict[str, Any]) -> None:
    """Spell out the parts that an estimator would build in `fit`, so that they can be seen."""
    name = stock_name(estimator)
    if name == "StackingClassifier" and params["final_estimator"] is None:
        from sklearn.linear_model import LogisticRegression

        params["final_estimator"] = LogisticRegression()
    elif name == "TargetEncoder" and isinstance(params["cv"], int):
        from sklearn.model_selection import KFold, StratifiedKFold

        # Where these two are deprecated, only a splitter can carry a seed.
        if params.get("random_state", "deprecated") == params.get("shuffle", "deprecated"):
            splitter = KFold if params["target_type"] == "continuous" else StratifiedKFold
            params["cv"] = splitter(params["cv"], shuffle=True)


def _draws_unseeded(value: Any) -> bool:
    """Return whether `value` is a function like `mutual_info_classif` with its seed unset."""
    function = value.func if isinstance(value, partial) else value
    if not inspect.isfunction(function) or not function.__module__.startswith("sklearn."):
        return False
    seed = inspect.signature(value).parameters.get("random_state")
    return seed is not None and seed.default is None


def _check_module(estimator: Any, module: Any) -> None:
    owner, name = type(estimator).__name__, type(module).__name__
    if hasattr(estimator, "predict"):
        raise ValueError(
            f"{owner} holds a built {name}, whose weights would carry over into every fold. Have "
            "it build the module in fit, or use foldwise_torch.TorchClassifier."
        )
    warn(
        f"{owner} holds a built {name}, whose weights carry over into every fold. The result is "
        "valid only if they were learned on other data than these."
    )
