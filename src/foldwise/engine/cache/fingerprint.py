"""Hash any object by its content, with the same result in every process."""

from __future__ import annotations

import copyreg
import hashlib
import pickle
import random
import sys
import types
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from foldwise.engine.cache import code
from foldwise.engine.cache.code import Unidentifiable
from foldwise.engine.cache.tables import describe_table

# Their repr says all there is to say about them.
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_BYTES_AT_A_TIME = 2**24
# An object that describes itself by ever new objects would otherwise fill the memory.
_DEEPEST = 50_000

# Values, each with the name under which its holder keeps it, or None.
_Parts = Iterator[tuple[Any, Any]]

# The engine seeds these before each fit, so their present state decides nothing.
_PYTHON_GENERATOR, _NUMPY_GENERATOR = (vars(it)["random"].__self__ for it in (random, np.random))

_DESCRIBERS: dict[type | tuple[type, ...], Callable[[Any], object]] = {
    type: code.describe_class,
    types.FunctionType: code.describe_function,
    types.CodeType: code.describe_code,
    types.ModuleType: code.describe_module,
    types.MethodType: lambda method: (method.__func__, method.__self__),
    types.MappingProxyType: dict,
    (staticmethod, classmethod): lambda method: method.__func__,
    property: lambda it: (it.fget, it.fset, it.fdel),
    cached_property: lambda it: it.func,
    (TypeVar, ParamSpec): repr,
    weakref.ref: lambda reference: [reference()],
}


def fingerprint(value: Any) -> bytes:
    """Return a digest that changes with anything in `value`, or in the code that it can reach.

    Raises
    ------
    Unidentifiable
        If some part, such as an open file or a connection, has no content to go by.
    """
    return _Walk({}).digest(value)


class _Walk:
    """One depth-first pass. An object that is met again is written as its place in the pass."""

    def __init__(self, seen: dict[int, tuple[int, Any]]) -> None:
        self._hash = hashlib.sha256()
        # The objects are held, or a temporary one could pass its id on to another.
        self._seen = seen

    def digest(self, value: Any) -> bytes:
        # No recursion, since the call graph of a large package runs deeper than Python's stack.
        path: list[tuple[Any, _Parts]] = [(None, self._visit(value))]
        try:
            while path:
                if len(path) > _DEEPEST:
                    raise Unidentifiable("a structure that is nested too deeply")
                if (part := next(path[-1][1], None)) is None:
                    path.pop()
                else:
                    path.append((part[0], self._visit(part[1])))
        except Unidentifiable as error:
            error.trail[:0] = [name for name, _ in path if isinstance(name, str)]
            raise
        return self._hash.digest()

    def _write(self, text: str) -> None:
        self._hash.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))

    def _visit(self, value: Any) -> _Parts:
        """Hash the surface of `value`, and yield what lies below it."""
        kind = type(value)
        # Whether equal immutable values are one object is an accident, so they go unrecorded.
        if not (kind in _ATOMS or isinstance(value, tuple | frozenset | np.dtype | np.generic)):
            if id(value) in self._seen:
                self._write(f"@{self._seen[id(value)][0]}")
                return
            self._seen[id(value)] = len(self._seen), value
        if kind in _ATOMS or isinstance(value, np.dtype):
            self._write(repr(value))
        elif kind in (list, tuple):
            yield from self._visit_items(value)
        elif kind is dict:
            # In order, since code that iterates over a dict can depend on that.
            self._write(f"dict {len(value)}")
            for key, item in list(value.items()):
                yield from ((None, key), (key, item))
        elif kind in (set, frozenset):
            # Each member gets a pass of its own, as their order varies with the hash seed.
            walks = ((_Walk({} if type(it) in _ATOMS else dict(self._seen)), it) for it in value)
            self._write(f"{kind.__name__} {sorted(walk.digest(it) for walk, it in walks)}")
        elif kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            self._write(kind.__name__ if isinstance(value, np.generic) else "array")
            yield from self._visit_array(np.asarray(value))
        else:
            self._write("object")
            # A class names its own metaclass, where it has to.
            yield None, (None if isinstance(value, type) else kind, _describe(value))

    def _visit_items(self, items: list[Any] | tuple[Any, ...]) -> _Parts:
        self._write(f"{type(items).__name__} {len(items)}")
        if _ATOMS.issuperset(map(type, items)):
            self._write(repr(items))
        else:
            yield from ((None, item) for item in items)

    def _visit_array(self, array: NDArray[Any]) -> _Parts:
        self._write(f"{array.dtype!r} {array.shape}")
        if array.dtype.hasobject:
            yield from self._visit_items(array.ravel().tolist())
        elif array.nbytes:
            rows = np.atleast_1d(array)
            step = max(1, _BYTES_AT_A_TIME * len(rows) // array.nbytes)
            for start in range(0, len(rows), step):
                self._hash.update(rows[start : start + step].ravel().view(np.uint8).data)


def _describe(value: Any) -> object:
    """Return simpler values that stand for `value`."""
    try:
        for kinds, describer in _DESCRIBERS.items():
            if isinstance(value, kinds):
                return describer(value)
        if hasattr(type(value), "cache_identity"):
            return value.cache_identity()
        if value is _PYTHON_GENERATOR or value is _NUMPY_GENERATOR:
            return "global generator"
        if _is_unseeded_distribution(value):
            return value.__getstate__() | {"_random_state": None}
        if isinstance(value, np.ndarray):
            return np.asarray(value), vars(value)
        table = describe_table(value)
        return _reduced(value) if table is None else table
    except (Unidentifiable, MemoryError):
        raise
    except Exception as error:
        name = type(value).__name__
        raise Unidentifiable(f"a {name} object whose state cannot be read ({error})") from error


def _is_unseeded_distribution(value: Any) -> bool:
    """Recognise a SciPy distribution that holds the global generator or, if cloned, its copy."""
    stats = sys.modules.get("scipy.stats")
    if stats is None or not isinstance(value, stats.rv_continuous | stats.rv_discrete):
        return False
    return fingerprint(value.random_state.__getstate__()) == fingerprint(
        _NUMPY_GENERATOR.__getstate__()
    )


def _reduced(value: Any) -> object:
    """Return what a copy of `value` would be built from."""
    reducer = copyreg.dispatch_table.get(type(value))
    recipe: Any = value.__reduce_ex__(4) if reducer is None else reducer(value)
    if isinstance(recipe, str):
        module = pickle.whichmodule(value, recipe)  # type: ignore[attr-defined, unused-ignore]
        name = code.library_name(value, module, recipe)
        if name is None and not hasattr(value, "__wrapped__"):
            raise Unidentifiable(f"{recipe!r}, which has only a name and belongs to no library")
        return name or value.__wrapped__
    if isinstance(value, set | frozenset):
        return set(value), getattr(value, "__dict__", None)
    return tuple(list(part) if isinstance(part, Iterator) else part for part in recipe)
