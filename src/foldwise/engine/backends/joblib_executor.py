"""Present a third party's joblib backend, such as Ray's or Spark's, as an executor."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import joblib

_SECONDS_TO_GATHER = 0.02

_Task = tuple[Future[Any], Callable[[], Any]]


class JoblibExecutor(Executor):
    """Runs the tasks that are waiting as one `Parallel` call, then the next lot.

    `Parallel` takes no further tasks once it has been called, and is the only interface that all
    backends and versions of joblib share.
    """

    def __init__(self, backend: Any, n_jobs: int) -> None:
        streams = getattr(backend, "supports_return_generator", False)
        self._parallel = joblib.Parallel(
            n_jobs, backend, return_as="generator_unordered" if streams else "list", batch_size=1
        )
        self._waiting: SimpleQueue[_Task | None] = SimpleQueue()
        threading.Thread(target=self._serve, name="foldwise-joblib", daemon=True).start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._waiting.put((future, partial(fn, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._waiting.put(None)

    def _serve(self) -> None:
        while tasks := self._gather():
            calls = [joblib.delayed(_numbered)(at, call) for at, (_, call) in enumerate(tasks)]
            try:
                for at, result in self._parallel(calls):
                    tasks[at][0].set_result(result)
            except BaseException as error:
                for future, _ in tasks:
                    if not future.done():
                        future.set_exception(error)

    def _gather(self) -> list[_Task]:
        """Wait for a task and those that follow it at once; return none after `shutdown`."""
        tasks: list[_Task] = []
        with suppress(Empty):
            while task := self._waiting.get(timeout=_SECONDS_TO_GATHER if tasks else None):
                tasks.append(task)
            return []
        return tasks


def _numbered(number: int, call: Callable[[], Any]) -> tuple[int, Any]:
    return number, call()
