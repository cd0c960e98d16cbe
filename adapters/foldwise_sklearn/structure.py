"""Read how a scikit-learn estimator is put together."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from foldwise_sklearn.embedded import Embedded

CONTAINERS = (list, tuple, set, frozenset)


def is_estimator(value: Any) -> bool:
    """Return whether `value` is an instance that is described by its `get_params`."""
    return hasattr(value, "get_params") and not inspect.isclass(value)


def is_splitter(value: Any) -> bool:
    """Return whether `value` is a cross-validation splitter."""
    return hasattr(value, "split") and hasattr(value, "get_n_splits")


def splits_by_group(estimator: Any) -> bool:
    """Return whether `estimator` has a splitter of its own that takes groups."""
    cv = getattr(estimator, "cv", None)
    if not is_splitter(cv):
        return False
    # A splitter from elsewhere does not say, and by convention ignores groups it has no use for.
    declares = hasattr(cv, "get_metadata_routing")
    return not declares or bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def is_stock(estimator: Any) -> bool:
    """Return whether the class of `estimator` is scikit-learn's own, and no subclass."""
    return type(estimator).__module__.startswith("sklearn.")


def stock_name(estimator: Any) -> str | None:
    """Return the name of the class of `estimator` if that is scikit-learn's own, or else None."""
    return type(estimator).__name__ if is_stock(estimator) else None


def is_frozen(estimator: Any) -> bool:
    """Return whether `estimator` is a `FrozenEstimator`."""
    return type(estimator).__module__.startswith("sklearn.frozen")


def stock_classes(estimator: Any) -> frozenset[str]:
    """Return the names of the scikit-learn classes that `estimator` is an instance of.

    Going by name spares importing all of scikit-learn, and its private base classes.
    """
    return _stock_classes(estimator.__class__)


@lru_cache(maxsize=256)
def _stock_classes(kind: type) -> frozenset[str]:
    return frozenset(cls.__name__ for cls in kind.__mro__ if cls.__module__.startswith("sklearn."))


def is_search(estimator: Any) -> bool:
    """Return whether `estimator` tunes the parameters of another."""
    return "BaseSearchCV" in stock_classes(estimator)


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
        and not getattr(estimator, "_skl_callbacks", None)
    )
    if not plain:
        return [estimator]
    return [part for step in active_steps(estimator) for part in flat_steps(step)]


def grids_of(search: Any) -> list[dict[str, Any]]:
    """Return the grids or distributions of a search."""
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", {})
    return list(grids) if isinstance(grids, list | tuple) else [grids]


def variants(estimator: Any) -> list[Any]:
    """Return what a search may end up fitting, by type of model; for any other, itself."""
    if not is_search(estimator):
        return [estimator]
    found = []
    for grid in grids_of(estimator):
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
