"""Make per-fold copies of the settings that can carry state: seeds and callbacks."""

from __future__ import annotations

import copy
import inspect
import pickle
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle
import numpy as np

_SEED_LIMIT = 2**31 - 1


def plain_seed(seed: Any) -> Any:
    """Return a NumPy generator as the int that it would draw next, leaving it unchanged."""
    if isinstance(seed, np.random.RandomState):
        return int(copy.deepcopy(seed).randint(_SEED_LIMIT))
    if isinstance(seed, np.random.Generator):
        return int(copy.deepcopy(seed).integers(_SEED_LIMIT))
    return seed


def nth_seed(seed: int, index: int) -> int:
    """Return a seed below 2**31 for part `index` of a model. Part 0 gets `seed` itself."""
    return (seed + index * 0x4F1BBCDD) % _SEED_LIMIT


def fresh_callbacks(callbacks: Iterable[Any] | Callable[[], Iterable[Any]] | None) -> list[Any]:
    """Return callbacks that share no state with `callbacks`, which may be a list's factory."""
    if callbacks is None:
        return []
    if callable(callbacks):
        return list(callbacks())
    return [_independent_copy(callback) for callback in callbacks]


def rebuilt(instance: Any) -> Any | None:
    """Return `instance` constructed anew, without what it has recorded since, or None.

    This works when the class keeps each argument unchanged under the argument's name.
    """
    try:
        parameters = inspect.signature(type(instance)).parameters
        arguments = {name: getattr(instance, name) for name in parameters}
        new = type(instance)(**arguments)
    except (AttributeError, TypeError, ValueError):
        return None
    kept = all(getattr(new, name, None) is value for name, value in arguments.items())
    return new if kept else None


def _independent_copy(callback: Any) -> Any:
    # deepcopy would return a function itself, along with the state in its closure.
    if inspect.isfunction(callback) and callback.__closure__:
        return pickle.loads(cloudpickle.dumps(callback))
    return copy.deepcopy(callback)
