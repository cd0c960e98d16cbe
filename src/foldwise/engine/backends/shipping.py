"""Serialise a job so that another process runs the very code and data that this one holds."""

from __future__ import annotations

import mmap
import os
import pickle
import site
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

_IMPORTED_AT = time.time()
_ALIGNMENT = 64
_registry_lock = threading.Lock()


def dumps(value: Any, buffers: list[pickle.PickleBuffer] | None = None) -> bytes:
    """Pickle `value`, with the code of any module that a worker could not import as it is here.

    Given `buffers`, the memory of arrays is put there rather than copied into the result.
    """
    with _registry_lock, ExitStack() as undo:
        registered = cloudpickle.list_registry_pickle_by_value()
        for module in _modules_to_send():
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        keep_apart = None if buffers is None else buffers.append
        return bytes(cloudpickle.dumps(value, protocol=5, buffer_callback=keep_apart))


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


def _modules_to_send() -> list[ModuleType]:
    """List the user's modules that were edited since they were loaded, or loaded by path."""
    installed = (os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages())
    found = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if not isinstance(file, str) or file.startswith(installed) or not file.endswith(".py"):
            continue
        if name.startswith(("foldwise", "__m")) or module.__name__ != name:
            continue
        if not _is_importable(name, file) or _was_edited(file):
            found.append(module)
    return found


def _is_importable(name: str, file: str) -> bool:
    """Return whether a fresh import of `name` would find this file, and not a namesake."""
    specs = (finder.find_spec(name.partition(".")[0], None) for finder in sys.meta_path)
    spec = next(filter(None, specs), None)
    places = () if spec is None else (spec.origin, *(spec.submodule_search_locations or ()))
    return any(place and file.startswith(place) for place in places)


def _was_edited(file: str) -> bool:
    return not os.path.exists(file) or os.path.getmtime(file) > _IMPORTED_AT
