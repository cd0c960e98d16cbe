"""Reduce functions, classes and modules to what decides their behaviour.

Code is read as it is loaded, not from its file, which may have been edited since or may not exist.
Line numbers, comments and the names of the user's files and modules are left out.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import resolve_name
from itertools import takewhile
from types import CodeType, FunctionType, ModuleType
from typing import Any

from foldwise.engine.cache.libraries import release_of

_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_RUN_TIME_LOOKUPS = ("eval", "exec", "globals", "__import__")
_IMMUTABLE_TYPE = 1 << 8
_COMPILED = "compiled code that belongs to no installed release"

# What Python records about a class or module, or fills in lazily.
_BOOKKEEPING = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "__annotate__", "__annotate_func__", "__annotations_cache__", "_abc_impl"),
    *("__name__", "__package__", "__loader__", "__spec__", "__path__", "__file__", "__cached__"),
    *("__builtins__", "__warningregistry__"),
}


class Unidentifiable(Exception):
    """A value of which no later process could tell whether it is the same.

    Attributes
    ----------
    trail
        The names that lead to the value, outermost first.
    """

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.trail: list[str] = []


def library_name(value: Any, module: str | None, name: str) -> tuple[str, ...] | None:
    """Return the release and name under which a library offers `value`, if one does."""
    release = release_of(module)
    if module is None or release is None:
        return None
    found = reduce(
        lambda at, part: getattr(at, part, None), name.split("."), sys.modules.get(module)
    )
    # Some built-in types, such as that of None, go by a name that their module lacks.
    is_built_in = isinstance(value, type) and value.__flags__ & _IMMUTABLE_TYPE
    return (release, module, name) if found is value or is_built_in else None


def describe_code(code: CodeType) -> object:
    """Return a code object's instructions and everything that they index."""
    return (
        (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags),
        (code.co_code, code.co_exceptiontable, code.co_consts),
        (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars),
    )


def describe_function(function: FunctionType) -> object:
    """Return a library function's name, or else the code and every value that it can reach."""
    # A decorator's wrapper takes the __module__ of what it wraps, but keeps its own globals.
    release = _release_of_namespace(function.__globals__)
    name = library_name(function, function.__module__, function.__qualname__)
    if release is not None and name is not None:
        return name
    closure = {}
    for variable, cell in zip(
        function.__code__.co_freevars, function.__closure__ or (), strict=True
    ):
        with suppress(ValueError):  # The variable has no value yet.
            closure[variable] = cell.cell_contents
    outside = release or dict(_references(function.__code__, function.__globals__))
    defaults = function.__defaults__, function.__kwdefaults__
    return function.__name__, function.__code__, defaults, closure, vars(function), outside


def describe_class(cls: type) -> object:
    """Return a library class's name, or else the bases, methods and attributes."""
    # Cython's functions have a class of no library, but each of them names its own.
    if cls.__name__ in ("cython_function_or_method", "fused_cython_function"):
        return cls.__name__
    name = library_name(cls, cls.__module__, cls.__qualname__)
    if name is not None:
        return name, [release_of(base.__module__) for base in cls.__mro__]
    if cls.__flags__ & _IMMUTABLE_TYPE:
        raise Unidentifiable(_COMPILED)
    _require_python(sys.modules.get(cls.__module__))
    return cls.__name__, type(cls), cls.__bases__, _members(cls)


def describe_module(module: ModuleType) -> object:
    """Return a library module's name, or else all that the module holds."""
    release = _release_of_namespace(vars(module))
    if release is not None:
        return release, module.__name__
    _require_python(module)
    return _members(module)


def _release_of_namespace(namespace: dict[str, Any]) -> str | None:
    # A module that was loaded by path can bear a library's name.
    name = namespace.get("__name__", "")
    is_namesake = namespace.get("__file__") != getattr(sys.modules.get(name), "__file__", None)
    return None if is_namesake else release_of(name)


def _members(holder: type | ModuleType) -> dict[str, Any]:
    return {name: value for name, value in sorted(vars(holder).items()) if name not in _BOOKKEEPING}


def _require_python(module: ModuleType | None) -> None:
    if (getattr(module, "__file__", None) or "").endswith(tuple(EXTENSION_SUFFIXES)):
        raise Unidentifiable(_COMPILED)


def _references(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the globals that `code` reads and whatever it imports, by name."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    if "import_module" in code.co_names:
        raise Unidentifiable("a call of import_module, which can reach any code")
    for at, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, names = steps[at - 2].argval, steps[at - 1].argval
            yield from _imported("." * level + step.argval, names, namespace.get("__package__"))
        elif step.argval == "__name__":
            # Every class body reads this, and so does getLogger(__name__).
            continue
        elif step.opname in _GLOBAL_LOADS and step.argval in namespace:
            chain = takewhile(lambda later: later.opname in _ATTRIBUTE_LOADS, steps[at + 1 :])
            yield _narrowed(step.argval, namespace[step.argval], [link.argval for link in chain])
        elif step.opname in _GLOBAL_LOADS and step.argval in _RUN_TIME_LOOKUPS:
            raise Unidentifiable(f"a call of {step.argval}, which can reach any code")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _references(constant, namespace)


def _narrowed(name: str, value: Any, attributes: Sequence[str]) -> tuple[str, Any]:
    """Follow `helpers.scale` to the function, so that the rest of `helpers` may change."""
    for attribute in attributes:
        if not isinstance(value, ModuleType) or attribute not in vars(value):
            break
        member = vars(value)[attribute]
        if member is sys.modules:
            raise Unidentifiable("a use of sys.modules, which can reach any code")
        if _release_of_namespace(vars(value)) is not None:
            break
        name, value = f"{name}.{attribute}", member
    return name, value


def _imported(
    target: str, names: Sequence[str] | None, package: str | None
) -> Iterator[tuple[str, Any]]:
    try:
        absolute = resolve_name(target, package)
        # Like the statement, this returns the top package unless it is given names.
        module = __import__(absolute, fromlist=names or ())
    except ImportError:
        yield f"import {target}", None
        return
    if not names:
        yield f"import {target}", (module, sys.modules[absolute])
    for name in names or ():
        yield f"from {target} import {name}", _narrowed(target, module, [name])[1]
