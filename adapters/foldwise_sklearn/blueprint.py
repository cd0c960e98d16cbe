"""Build an estimator for each fold, with every unset seed filled in.

`clone` inspects signatures on each call, which takes longer than fitting a small model. Here
that is done once, and a fold pays only for the constructors.
"""

from __future__ import annotations

import copy
import hashlib
import inspect
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cloudpickle

from foldwise.adapting import FitContext, nth_seed
from foldwise_sklearn import leaks
from foldwise_sklearn.embedded import Embedded
from foldwise_sklearn.structure import CONTAINERS, is_estimator, is_frozen, is_splitter
from foldwise_sklearn.untrained import CONFIGURATION, has_own_clone

_SEED_NAMES = ("random_state", "random_seed", "seed")
_IMMUTABLE = (type(None), bool, int, float, str, bytes)


class Blueprint(NamedTuple):
    """How to make one value: `build(seed)`. Equal keys mean equal values for equal seeds."""

    build: Callable[[int], Any]
    key: Hashable


def blueprint_of(value: Any, slots: Iterator[int]) -> Blueprint:
    """Return the blueprint of an untrained `value`.

    Unset seeds are numbered from `slots` in the order they are met. They therefore differ from
    each other, and do not depend on the names of steps or on what comes later in a pipeline.
    """
    if type(value) in _IMMUTABLE:
        return Blueprint(partial(_same, value), repr(value))
    if type(value) in CONTAINERS or type(value) is dict:
        items = value.items() if type(value) is dict else value
        parts = [blueprint_of(item, slots) for item in items]
        key = (type(value).__name__, *(part.key for part in parts))
        return Blueprint(partial(_container, type(value), [part.build for part in parts]), key)
    if isinstance(value, Embedded):
        return _seeded(_embedded, value, next(slots))
    if inspect.isclass(value) or inspect.isfunction(value) or is_frozen(value):
        return Blueprint(partial(_same, value), _digest(value))
    if is_estimator(value) and not (has_own_clone(value) and leaks.is_fitted(value)):
        return _estimator_blueprint(value, slots)
    if isinstance(value, partial) and value.keywords.get("random_state", 0) is None:
        return _seeded(_function, value, next(slots))
    unseeded = getattr(value, "random_state", 0) is None and getattr(value, "shuffle", True)
    if is_splitter(value) and unseeded:
        return _seeded(_splitter, value, next(slots))
    return Blueprint(partial(_copy, value), _digest(value))


def _estimator_blueprint(estimator: Any, slots: Iterator[int]) -> Blueprint:
    params = estimator.get_params(deep=False)
    parts = {
        name: _seeded(_seed, None, next(slots))
        if name in _SEED_NAMES and value is None
        else blueprint_of(value, slots)
        for name, value in params.items()
    }
    fixed = {name: params[name] for name, part in parts.items() if _is_fixed(part)}
    built = {name: part.build for name, part in parts.items() if name not in fixed}
    extras = {name: value for name, value in vars(estimator).items() if name in CONFIGURATION}
    key = (
        _digest(type(estimator)),
        _digest(extras),
        *((name, part.key) for name, part in parts.items()),
    )
    return Blueprint(partial(_estimator, type(estimator), fixed, built, extras), key)


def _seeded(make: Callable[[Any, int, int], Any], value: Any, slot: int) -> Blueprint:
    return Blueprint(partial(make, value, slot), (_digest(value), slot))


def _is_fixed(part: Blueprint) -> bool:
    return isinstance(part.build, partial) and part.build.func is _same


def _digest(value: Any) -> Hashable:
    try:
        return hashlib.sha256(cloudpickle.dumps(value)).digest()
    except Exception:  # What cannot be pickled cannot be compared, and so equals nothing else.
        return object()


def _same(value: Any, seed: int) -> Any:
    return value


def _copy(value: Any, seed: int) -> Any:
    return copy.deepcopy(value)


def _container(kind: type, builders: list[Callable[[int], Any]], seed: int) -> Any:
    return kind([build(seed) for build in builders])


def _seed(_: None, slot: int, seed: int) -> int:
    return nth_seed(seed, slot)


def _function(function: Any, slot: int, seed: int) -> Any:
    return partial(function, random_state=nth_seed(seed, slot))


def _splitter(splitter: Any, slot: int, seed: int) -> Any:
    new = copy.deepcopy(splitter)
    new.random_state = nth_seed(seed, slot)
    return new


def _embedded(embedded: Embedded, slot: int, seed: int) -> Embedded:
    # It has a context already if it is part of a fold's model that is being adapted in turn.
    return Embedded(embedded.template, embedded.context or FitContext(seed=nth_seed(seed, slot)))


def _estimator(
    kind: type,
    fixed: dict[str, Any],
    built: dict[str, Callable[[int], Any]],
    extras: dict[str, Any],
    seed: int,
) -> Any:
    new = kind(**fixed, **{name: build(seed) for name, build in built.items()})
    for name, value in extras.items():
        setattr(new, name, value if name == "_skl_callbacks" else copy.deepcopy(value))
    return new
