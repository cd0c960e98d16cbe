"""Fit on a Dask cluster. This module is imported only when the user has made a client."""

from __future__ import annotations

import threading
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, Self

from distributed import KilledWorker, get_worker

from foldwise.engine.backends.base import LostBatch
from foldwise.engine.backends.remote import Parcel, fail, relay
from foldwise.engine.backlog import Backlog
from foldwise.engine.fitting import Report
from foldwise.engine.plan import Batch, Job
from foldwise.errors import warn

# One task runs while the next waits. That hides the round trip, and shows an adaptive cluster
# that there is more to do.
_TASKS_PER_THREAD = 2
_SECONDS_BETWEEN_COUNTS = 0.5
# Dask itself would wait for ever for a worker.
_SECONDS_WITHOUT_WORKERS = 30.0


class DaskBackend:
    """Keeps every thread of a cluster busy, as workers come and go.

    A job travels as the result of a task, rather than by `scatter`: the scheduler can then restore
    it when every worker that held it has died, and frees it if the client is killed.
    """

    def __init__(self, jobs: Sequence[Job], client: Any) -> None:
        if client.asynchronous or client.status != "running":
            state = "asynchronous" if client.asynchronous else client.status
            raise ValueError(
                f"executor must be a running, blocking Dask client, but this one is {state}. "
                "Create one with distributed.Client(address)."
            )
        self._jobs = jobs
        self._client = client
        self._threads: dict[str, int] = client.nthreads()
        self._n_units = 1
        self._parcels: dict[int, Any] = {}
        self._tasks: dict[Future[Report], tuple[str | None, Future[Report]]] = {}
        self._next_worker: str | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="foldwise-cluster", daemon=True).start()

    @property
    def n_lanes(self) -> int:
        return max(1, sum(self._threads.values()))

    def expect(self, n_units: int) -> None:
        self._n_units = max(1, n_units)

    def free_lane(self, backlog: Backlog) -> Self | None:
        self._tasks = {future: task for future, task in self._tasks.items() if not future.done()}
        if len(self._tasks) >= _TASKS_PER_THREAD * self.n_lanes:
            return None
        # Left to itself, the scheduler favours the workers that have the data already.
        threads, load = self._threads, Counter(worker for worker, _ in self._tasks.values())
        self._next_worker = min(threads, key=lambda it: load[it] / threads[it], default=None)
        return self

    def submit(self, batch: Batch, expected_seconds: float) -> Future[Report]:
        worker = self._next_worker
        placement = {} if worker is None else {"workers": [worker], "allow_other_workers": True}
        # Bound here, or Dask would search the batch's tuples for tasks.
        call = partial(_run, batch, max(1, self.n_lanes // self._n_units))
        task = self._client.get_executor(**placement).submit(
            call, self._parcel(batch.job), key=f"foldwise-fit-{uuid.uuid4().hex}"
        )
        future: Future[Report] = Future()
        self._tasks[future] = worker, task
        task.add_done_callback(lambda task: relay(task, future, _translate))
        return future

    def close(self, unfinished: list[Future[Report]]) -> None:
        self._closed.set()
        if self._client.status == "running":
            # This cancels every task that depends on them too, in one round trip.
            self._client.cancel(list(self._parcels.values()))

    def _parcel(self, job: int) -> Any:
        if job not in self._parcels:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._parcels[job] = self._client.submit(
                    _hold, Parcel(self._jobs[job]), key=f"foldwise-data-{uuid.uuid4().hex}"
                )
        return self._parcels[job]

    def _watch(self) -> None:
        """Follow the size of the cluster, and end the run if nothing is left to finish it."""
        had_workers, last_seen = bool(self._threads), time.monotonic()
        while not self._closed.wait(_SECONDS_BETWEEN_COUNTS):
            try:
                self._threads = self._client.nthreads()
            except Exception as error:
                self._fail_all(ConnectionError(f"The Dask scheduler is out of reach ({error})."))
                continue
            if self._threads:
                had_workers, last_seen = True, time.monotonic()
            elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                if had_workers:
                    self._fail_all(LostBatch("the cluster has none left", can_retry=False))
                else:
                    last_seen = float("inf")
                    warn("The Dask cluster has no workers yet. The run waits for the first.")

    def _fail_all(self, error: Exception) -> None:
        for future in list(self._tasks):
            fail(future, error)


def _translate(error: BaseException) -> BaseException:
    if not isinstance(error, KilledWorker):
        return error
    return LostBatch(f"on each of Dask's {error.allowed_failures + 1} attempts")


def _hold(parcel: Parcel) -> Parcel:
    return parcel


def _run(batch: Batch, spare_threads: int, parcel: Parcel) -> Report:
    """Run in a worker, on no more threads than that worker has."""
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    n_threads = min(spare_threads, worker.state.nthreads)
    return parcel.run(lambda: task.state != "cancelled", batch, n_threads)
