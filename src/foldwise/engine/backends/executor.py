"""Fit on a `concurrent.futures.Executor`."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Self

from foldwise.engine.backends.base import LostBatch
from foldwise.engine.backends.remote import Parcel, explaining_transfer, fail, relay, run_while
from foldwise.engine.backends.shipping import read_shared, write_shared
from foldwise.engine.backlog import Backlog
from foldwise.engine.fitting import Report
from foldwise.engine.plan import Batch, Job

# In a worker: for each job that it holds, a function that does a batch on some number of threads.
_held: dict[Path, Callable[[Batch, int], Report]] = {}
_held_lock = threading.Lock()


class ExecutorBackend:
    """Keeps `n_lanes` tasks of one thread each on an executor, which it shuts down if `owned`.

    Threads use the caller's data. Processes map them from a temporary file, and a worker that
    cannot see that file asks for them, and keeps them for its later tasks.
    """

    def __init__(
        self, jobs: Sequence[Job], executor: Executor, n_lanes: int, *, owned: bool = False
    ) -> None:
        self.n_lanes = n_lanes
        self._jobs = jobs
        self._executor = executor
        self._owned = owned
        self._open = True
        self._tasks: dict[Future[Report], Future[Report | None]] = {}
        self._directory = tempfile.TemporaryDirectory(
            prefix="foldwise-", ignore_cleanup_errors=True
        )
        self._parcels: dict[int, Parcel] = {}

    def expect(self, n_units: int) -> None:
        pass

    def free_lane(self, backlog: Backlog) -> Self | None:
        for future in [future for future in list(self._tasks) if future.done()]:
            del self._tasks[future]
        return self if len(self._tasks) < self.n_lanes else None

    def submit(self, batch: Batch, expected_seconds: float) -> Future[Report]:
        future: Future[Report] = Future()
        job = self._jobs[batch.job]
        if isinstance(self._executor, ThreadPoolExecutor):
            self._start(future, batch, partial(run_while, lambda: self._open, job, batch, 1))
            return future
        path = self._path(batch)
        if not path.exists():
            with explaining_transfer():
                write_shared(job, path)
        self._start(future, batch, partial(_run_held, path, batch))
        return future

    def close(self, unfinished: list[Future[Report]]) -> None:
        # These two are the signs at which running tasks give up.
        self._open = False
        self._directory.cleanup()
        for task in list(self._tasks.values()):
            task.cancel()
        if self._owned:
            self._executor.shutdown(wait=False)

    def _path(self, batch: Batch) -> Path:
        return Path(self._directory.name, str(batch.job))

    def _start(
        self, future: Future[Report], batch: Batch, call: Callable[[], Report | None]
    ) -> None:
        try:
            task = self._tasks[future] = self._executor.submit(call)
        except Exception as error:
            fail(future, _translate(error))
        else:
            task.add_done_callback(partial(self._finish, future, batch))

    def _finish(self, future: Future[Report], batch: Batch, task: Future[Report | None]) -> None:
        if task.cancelled() or task.exception() is not None or task.result() is not None:
            relay(task, future, _translate)
        elif self._open:
            if batch.job not in self._parcels:
                self._parcels[batch.job] = Parcel(self._jobs[batch.job])
            call = partial(_run_held, self._path(batch), batch, self._parcels[batch.job])
            self._start(future, batch, call)


def _translate(error: BaseException) -> BaseException:
    if not isinstance(error, BrokenExecutor):
        return error
    loss = LostBatch("the executor is broken", can_retry=False)
    loss.__cause__ = error
    return loss


def _run_held(path: Path, batch: Batch, parcel: Parcel | None = None) -> Report | None:
    """Run in a worker: do a batch, or return None to ask for its job."""
    with _held_lock:
        if path not in _held:
            for other in list(_held):
                if other.parent != path.parent and not other.exists():
                    del _held[other]
            if parcel is not None:
                _held[path] = partial(parcel.run, lambda: True)
            elif path.exists():
                with explaining_transfer():
                    _held[path] = partial(run_while, path.exists, read_shared(path))
            else:
                return None
        run = _held[path]
    return run(batch, 1)
