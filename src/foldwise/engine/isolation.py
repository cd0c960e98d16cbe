"""Keep fits from oversubscribing the cores or leaving a mark on the process."""

from __future__ import annotations

import gc
import random
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from foldwise.engine.plan import Notice

# glibc adapts to nothing above 32 MiB.
_LARGEST_REUSED_BYTES = 31 * 2**20


class _ProcessState:
    """Settings of the whole process: the first thread in changes them, the last restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._restore = ExitStack()
        # For each thread inside, the lists that collect its warnings, innermost last.
        self._notices: dict[int, list[list[Notice]]] = {}

    @contextmanager
    def held(self, notices: list[Notice]) -> Iterator[None]:
        thread = threading.get_ident()
        with self._lock:
            if not self._notices:
                self._change()
            stack = self._notices.setdefault(thread, [])
            stack.append(notices)
        try:
            yield
        finally:
            stack.pop()
            if not stack:
                self.release(thread)

    def release(self, thread: int) -> None:
        with self._lock:
            if self._notices.pop(thread, None) is not None and not self._notices:
                self._restore.close()

    def _change(self) -> None:
        _keep_freed_memory()
        self._restore.callback(random.setstate, random.getstate())
        self._restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        self._restore.enter_context(_thread_pools("blas").limit(limits=1))
        self._restore.enter_context(warnings.catch_warnings(action="always"))
        show = warnings.showwarning

        def record(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
            stack = self._notices.get(threading.get_ident())
            if not stack:
                show(message, category, filename, lineno, *rest)
            else:
                stack[-1].append(Notice(str(message), category, filename, lineno))

        warnings.showwarning = record  # type: ignore[assignment]


_process = _ProcessState()


@contextmanager
def isolated() -> Iterator[list[Notice]]:
    """Hold native pools to one thread, collect warnings, and restore the global generators.

    One thread, always: sums split over threads round differently, and results must not depend
    on the number of cores.
    """
    notices: list[Notice] = []
    # OpenMP's limit belongs to the calling thread, unlike that of BLAS.
    with _process.held(notices), _thread_pools("openmp").limit(limits=1):
        yield notices


def freeze_heap() -> Callable[[], None]:
    """Hide existing objects from the garbage collector until the returned function is called.

    Frameworks load millions, and fits set off full collections that would walk them all.
    """
    if gc.get_freeze_count():
        return lambda: None
    gc.freeze()
    return gc.unfreeze


def abandon(thread: int) -> None:
    """Restore the process now, for a thread that is stuck in a fit and must not do so later."""
    _process.release(thread)


def seed_global_generators(seed: int) -> None:
    """Make a model that draws from `random` or `np.random` repeatable; use inside `isolated`."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@cache
def _keep_freed_memory() -> None:
    """Free one large block, untouched, which teaches glibc to reuse blocks up to that size.

    It would otherwise hand a fit's temporary arrays back to the system, and fault them in again
    page by page in the next step.
    """
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)


def _thread_pools(api: str) -> Any:
    return _scan_libraries(len(sys.modules)).select(user_api=api)


@lru_cache(maxsize=1)
def _scan_libraries(n_modules: int) -> Any:
    """Scanning takes milliseconds, and only an import can change what it finds."""
    return ThreadpoolController()
