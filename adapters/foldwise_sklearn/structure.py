"""Read how a scikit-learn estimator is put together."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from foldwise_sklearn.embedded import Embedded

CONTAINERS = (list, tuple, set, frozenset)


def is_estimator(value: Any) -> bool:
    """Return whether `value` is an instance that is described by its `get_params`."""
    return hasattr(value, "get_params") and not inspect.isclass(value)


def is_splitter(value: Any) -> bool:
    """Return whether `value` is a cross-validation splitter."""
    return hasattr(value, "split") and hasattr(value, "get_n_splits")


def is_stock(estimator: Any) -> bool:
    """Return whether the class of `estimator` is scikit-learn's own, and no subclass."""
    return type(estimator).__module__.startswith("sklearn.")


def is_frozen(estimator: Any) -> bool:
    """Return whether `estimator` is a `FrozenEstimator`."""
    return type(estimator).__module__.startswith("sklearn.frozen")


def is_search(estimator: Any) -> bool:
    """Return whether `estimator` tunes the parameters of another."""
    return any(cls.__name__ == "BaseSearchCV" for cls in type(estimator).__mro__)


def estimator_type(estimator: Any) -> str | None:
    """Return "classifier", "regressor" and so on, or None for an object that does not say."""
    try:
        kind: str | None = get_tags(estimator).estimator_type
    except (AttributeError, TypeError):
        return getattr(estimator, "_estimator_type", None)
    return kind


def walk(value: Any) -> Iterator[Any]:
    """Yield every estimator in `value`, outermost first, a search's candidates included."""
    if isinstance(value, dict):
        yield from walk(list(value.values()))
    elif isinstance(value, CONTAINERS):
        for item in value:
            yield from walk(item)
    elif is_estimator(value) and not is_frozen(value):
        yield value
        if not isinstance(value, Embedded):
            yield from walk(value.get_params(deep=False))


def active_steps(pipeline: Pipeline) -> list[Any]:
    """Return the steps of `pipeline` that are not switched off."""
    return [step for _, step in pipeline.steps if step is not None and step != "passthrough"]


def flat_steps(estimator: Any) -> list[Any]:
    """Return the estimators that, run in turn, do exactly what `estimator` does."""
    plain = (
        type(estimator) is Pipeline
        and estimator.memory is None
        and estimator.transform_input is None
        and not getattr(estimator, "_skl_callbacks", None)
    )
    if not plain:
        return [estimator]
    return [part for step in active_steps(estimator) for part in flat_steps(step)]


def variants(estimator: Any) -> list[Any]:
    """Return what a search may end up fitting, by type of model; for any other, itself."""
    if not is_search(estimator):
        return [estimator]
    grids = getattr(estimator, "param_grid", None) or getattr(estimator, "param_distributions", {})
    found = []
    for grid in grids if isinstance(grids, list | tuple) else [grids]:
        swaps = {
            name: values
            for name, values in grid.items()
            if isinstance(values, list | tuple) and any(map(is_estimator, values))
        }
        first = {name: values[0] for name, values in swaps.items()}
        choices = [first | {name: value} for name, values in swaps.items() for value in values]
        for choice in choices or [{}]:
            found.append(clone(estimator.estimator).set_params(**clone(choice, safe=False)))
    return found or [estimator.estimator]


def final_name(estimator: Any) -> str:
    """Return the class name of the model that makes the decisions."""
    if isinstance(estimator, Embedded):
        return str(getattr(estimator.template, "name", type(estimator.template).__name__))
    if isinstance(estimator, Pipeline):
        return final_name(estimator.steps[-1][1])
    names = {final_name(v) for v in variants(estimator)} if is_search(estimator) else set()
    return names.pop() if len(names) == 1 else type(estimator).__name__
