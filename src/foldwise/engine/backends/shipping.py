"""Serialise a job so that another process runs the very code and data that this one holds."""

from __future__ import annotations

import mmap
import os
import pickle
import sys
import threading
import time
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from foldwise.dispatch import adapter_packages

_IMPORTED_AT = time.time()
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_ALIGNMENT = 64
_registry_lock = threading.Lock()


def dumps(value: Any, buffers: list[pickle.PickleBuffer] | None = None) -> bytes:
    """Pickle `value`, along with what it uses of the user's own modules.

    A worker that imported those would miss globals set at run time, and see later edits.
    Given `buffers`, the memory of arrays is put there rather than copied into the result.
    """
    modules = _users_modules()
    try:
        return _dumps(value, modules, buffers)
    except (pickle.PicklingError, TypeError, RuntimeError):
        # A module that holds a lock or a connection can still be imported, if it is unchanged.
        edited = edited_files()
        needed = [it for it in modules if it.__file__ in edited or not _is_importable(it)]
        return _dumps(value, needed, buffers)


def edited_files() -> dict[str, float]:
    """Return when each of the user's modules was changed, for those changed since start-up."""
    files = {str(module.__file__) for module in _users_modules()}
    times = {file: os.path.getmtime(file) for file in files if os.path.exists(file)}
    return {file: changed for file, changed in times.items() if changed >= _IMPORTED_AT}


def write_shared(value: Any, path: Path) -> None:
    """Write `value` to a file from which processes can map its arrays, not copy them."""
    buffers: list[pickle.PickleBuffer] = []
    body = dumps(value, buffers)
    views = [buffer.raw() for buffer in buffers]
    with path.open("wb") as file:
        pickle.dump((body, [view.nbytes for view in views]), file)
        for view in views:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(view)


def read_shared(path: Path) -> Any:
    """Read what `write_shared` wrote."""
    with path.open("rb") as file:
        body, sizes = pickle.load(file)
        start = file.tell()
        # Copy-on-write, since some frameworks refuse read-only arrays.
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    buffers = []
    for size in sizes:
        start += -start % _ALIGNMENT
        buffers.append(memory[start : start + size])
        start += size
    return pickle.loads(body, buffers=buffers)


def _dumps(
    value: Any, by_value: list[ModuleType], buffers: list[pickle.PickleBuffer] | None
) -> bytes:
    with _registry_lock, ExitStack() as undo:
        registered = cloudpickle.list_registry_pickle_by_value()
        for module in by_value:
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        if buffers is not None:
            buffers.clear()
        keep_apart = None if buffers is None else buffers.append
        return bytes(cloudpickle.dumps(value, protocol=5, buffer_callback=keep_apart))


def _users_modules() -> list[ModuleType]:
    """List the loaded modules that belong to no installed or compiled package, nor to foldwise."""
    return _scan_modules(tuple(map(id, list(sys.modules.values()))))


@lru_cache(maxsize=1)
def _scan_modules(loaded: tuple[int, ...]) -> list[ModuleType]:
    """Scanning takes milliseconds, and only a change in what is loaded can change the answer."""
    found, libraries = [], {"foldwise", "__main__", "__mp_main__", *adapter_packages()}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if not isinstance(file, str) or file.startswith(_STANDARD_LIBRARY) or _is_installed(file):
            continue
        if not file.endswith(".py"):
            libraries.add(name.partition(".")[0])
        elif module.__name__ == name:
            found.append(module)
    return [module for module in found if module.__name__.partition(".")[0] not in libraries]


def _is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def _is_importable(module: ModuleType) -> bool:
    """Return whether a fresh import would find this module's file, and not a namesake."""
    file = str(module.__file__)
    specs = (finder.find_spec(module.__name__.partition(".")[0], None) for finder in sys.meta_path)
    spec = next(filter(None, specs), None)
    places = () if spec is None else (spec.origin, *(spec.submodule_search_locations or ()))
    return os.path.exists(file) and any(place and file.startswith(place) for place in places)
