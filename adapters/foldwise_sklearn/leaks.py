"""Find what a scikit-learn model would carry from an earlier fit into every fold."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from foldwise.adapting import frameworks_of, warn
from foldwise_sklearn.structure import estimator_type, is_estimator, is_frozen, is_splitter

_REFITS = {"fit", "fit_transform", "fit_predict", "clone"}


def check_settings(estimator: Any, params: Mapping[str, Any]) -> None:
    """Refuse the settings of one estimator that presume an earlier fit or particular rows."""
    name, cv = type(estimator).__name__, params.get("cv")
    if params.get("prefit") is True or (isinstance(cv, str) and cv == "prefit"):
        raise ValueError(
            f"{name} is set to use a prefit model, which may have seen the test rows. Remove "
            '"prefit", so that the model is fitted on each training fold.'
        )
    listed = hasattr(cv, "__iter__") and not isinstance(cv, str) and not is_splitter(cv)
    if listed or hasattr(cv, "test_fold"):
        raise ValueError(
            f"The cv of {name} must be a number or a splitter, but it is a fixed list of rows, "
            "which means other rows in each training fold. Pass cv=5 or a splitter such as "
            "StratifiedKFold or GroupKFold."
        )


def check_kept(fitted: Any, how: str) -> None:
    """Refuse a model that stays fitted. A transformer may be pretrained, so only warn of that."""
    fitted = fitted.estimator if is_frozen(fitted) else fitted
    name = type(fitted).__name__
    kind = estimator_type(fitted)
    if kind in ("classifier", "regressor") or not hasattr(fitted, "transform"):
        raise ValueError(
            f"The model holds a fitted {name} {how}. It would not be refitted, and may have seen "
            f"the test rows. Pass the {name} itself, alone or in a Pipeline or StackingClassifier. "
            "To compare two models as they are on new data, use compare_holdout."
        )
    warn(
        f"The model holds a fitted {name} {how}, which is not refitted. The result is valid only "
        "if it was fitted on other data than these."
    )


def check_value(value: Any) -> None:
    """Check a parameter that is copied as it is, such as a function, for fitted models."""
    if _is_booster(value):
        check_kept(value, "as a parameter")
    for held in _unpacked(_held_by(value)):
        if _is_booster(held) or (is_estimator(held) and is_fitted(held)):
            check_kept(held, f"inside {getattr(value, '__name__', type(value).__name__)}")


def is_fitted(estimator: Any) -> bool:
    """Return whether `estimator` has learned something, by scikit-learn's convention."""
    if type(estimator).__name__ == "FunctionTransformer":
        return False
    if hasattr(estimator, "steps"):
        return any(is_estimator(step) and is_fitted(step) for _, step in estimator.steps)
    for method in ("__sklearn_is_fitted__", "is_fitted"):
        if callable(getattr(estimator, method, None)):
            return bool(getattr(estimator, method)())
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


def _is_booster(value: Any) -> bool:
    in_framework = frameworks_of(value) & {"xgboost", "lightgbm"}
    return bool(in_framework) and type(value).__name__ == "Booster"


def _held_by(value: Any) -> Iterator[Any]:
    """Yield the objects that a function or plain object refers to directly."""
    if inspect.ismethod(value):
        yield value.__self__
    elif isinstance(value, functools.partial):
        yield from (*value.args, *value.keywords.values(), *_held_by(value.func))
    elif inspect.isfunction(value):
        # A function that fits or clones what it refers to does not use the earlier fit.
        if _REFITS.isdisjoint(value.__code__.co_names):
            yield from value.__defaults__ or ()
            yield from _variables(value)
    elif not inspect.isclass(value) and not inspect.ismodule(value):
        yield from getattr(value, "__dict__", {}).values()


def _unpacked(values: Iterator[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, dict):
            yield from value.values()
        elif isinstance(value, list | tuple):
            yield from value
        else:
            yield value


def _variables(function: Any) -> list[Any]:
    try:
        variables = inspect.getclosurevars(function)
    except ValueError:  # A variable of the enclosing function is not assigned yet.
        return []
    return [*variables.nonlocals.values(), *variables.globals.values()]
