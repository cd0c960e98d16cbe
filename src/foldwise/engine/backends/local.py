"""Fit on this machine's cores, without making a short run wait for processes to start."""

from __future__ import annotations

import math
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Generic, TypeVar

import joblib

from foldwise.engine.backends import workers
from foldwise.engine.backends.shipping import read_shared, write_shared
from foldwise.engine.backlog import Backlog
from foldwise.engine.fitting import Report, run_batch
from foldwise.engine.plan import Batch, Job
from foldwise.errors import warn
from foldwise.protocol import releases_gil

# A worker takes a second or two to import its frameworks. None is started until this process
# has spent the first figure fitting, or without the second figure of work for it to do.
_SECONDS_BEFORE_WORKERS = 0.1
_SECONDS_OF_WORK_PER_WORKER = 2.0

# Slow fits in a long run move out of the caller's process, where a crash would end the
# program and native code could not be interrupted.
_SLOW_FIT_SECONDS = 1.0
_LONG_RUN_SECONDS = 30.0

# A lane is given its next batch early, so that it never waits, unless that could leave
# another lane idle for longer than this at the end.
_QUICK_BATCH_SECONDS = 0.25

# Even a booster holds the GIL for a tenth of a small fit, so more threads would queue for it.
_MOST_THREADS = 4

_seconds_spent_in_runs = 0.0
_loaded_jobs: dict[Path, Job] = {}

_Worker = TypeVar("_Worker", workers.WorkerProcess, workers.WorkerThread)


class _Lane(Generic[_Worker]):
    """A worker, and the batches that it has been given."""

    def __init__(
        self,
        worker: _Worker,
        start: Callable[[Batch], Future[Report]],
        warm_up: Future[Any] | None = None,
    ) -> None:
        self.worker: _Worker = worker
        self.warm_up = warm_up
        self.since = time.perf_counter()
        self._start = start
        self._given: dict[Future[Report], float] = {}

    @property
    def ready(self) -> bool:
        return self.warm_up is None or (self.warm_up.done() and not self.warm_up.exception())

    @property
    def load(self) -> list[float]:
        """The expected seconds of each unfinished batch."""
        self._given = {future: time for future, time in self._given.items() if not future.done()}
        return list(self._given.values())

    def submit(self, batch: Batch, expected_seconds: float) -> Future[Report]:
        self.since = time.perf_counter()
        future = self._start(batch)
        self._given[future] = expected_seconds
        return future


class LocalBackend:
    """Worker processes, and with `caller_helps` threads of this process in place of some."""

    def __init__(self, jobs: Sequence[Job], n_cores: int, *, caller_helps: bool) -> None:
        self._jobs = jobs
        self.n_lanes = n_cores
        self._n_threads = 1
        self._started = time.perf_counter()
        self._directory: tempfile.TemporaryDirectory[str] | None = None
        self._processes: list[_Lane[workers.WorkerProcess]] = []
        self._trouble: BaseException | None = None
        self._threads: list[_Lane[workers.WorkerThread]] = []
        # A daemonic process may not have children.
        if daemonic := multiprocessing.current_process().daemon:
            self.n_lanes = 1
        if caller_helps or daemonic:
            side_by_side = all(releases_gil(plan.template) for job in jobs for plan in job.models)
            n_threads = min(self.n_lanes, _MOST_THREADS) if side_by_side else 1
            self._threads = [self._thread_lane() for _ in range(n_threads)]

    def expect(self, n_units: int) -> None:
        self._n_threads = max(1, min(self.n_lanes, joblib.cpu_count()) // max(1, n_units))

    def free_lane(self, backlog: Backlog) -> _Lane[Any] | None:
        lanes = self._working_lanes()
        if all(lane.load for lane in lanes):
            self._hire(backlog)
        seconds_left = backlog.seconds_left
        can_queue = math.isfinite(seconds_left) and len(backlog) >= self.n_lanes
        for lane in sorted(lanes, key=lambda lane: len(lane.load)):
            load = lane.load
            if not load or (can_queue and len(load) == 1 and load[0] < _QUICK_BATCH_SECONDS):
                return lane
        return None

    def close(self, unfinished: list[Future[Report]]) -> None:
        global _seconds_spent_in_runs
        _seconds_spent_in_runs += time.perf_counter() - self._started
        for lane in self._processes:
            if lane.load:
                lane.worker.stop()
            else:
                lane.worker.call(_forget_jobs)
                workers.release(lane.worker)
        workers.stop_threads([lane.worker for lane in self._threads if lane.load])
        for thread in self._threads:
            thread.worker.finish()
        if self._directory is not None:
            self._directory.cleanup()
        if self._trouble is not None and not unfinished and len(self._threads) < self.n_lanes:
            warn(
                "The fits left cores idle, because the models or data could not be sent to other "
                f"processes ({self._trouble}). Pass n_jobs=1 to accept that."
            )

    def _thread_lane(self) -> _Lane[workers.WorkerThread]:
        thread = workers.WorkerThread()

        def start(batch: Batch) -> Future[Report]:
            return thread.call(run_batch, self._jobs[batch.job], batch, self._n_threads)

        return _Lane(thread, start)

    def _working_lanes(self) -> list[_Lane[Any]]:
        for lane in list(self._processes):
            assert lane.warm_up is not None
            error = lane.warm_up.exception() if lane.warm_up.done() else None
            if error is not None or (lane.ready and not lane.worker.alive):
                self._processes.remove(lane)
                lane.worker.stop()
            if error is not None:
                self._give_up_on_processes(error)
        ready = [lane for lane in self._processes if lane.ready]
        return [*self._threads[: self.n_lanes - len(ready)], *ready]

    def _hire(self, backlog: Backlog) -> None:
        if self._trouble is not None or (self.n_lanes == 1 and self._threads):
            return
        seconds_left = backlog.seconds_left
        long_run = _LONG_RUN_SECONDS * self.n_lanes < seconds_left < math.inf
        moving_out = long_run and backlog.longest_fit_seconds > _SLOW_FIT_SECONDS
        wanted = self.n_lanes - (0 if moving_out else len(self._threads))
        busy = sum(bool(lane.load) for lane in self._processes)
        while len(self._processes) < min(wanted, busy + len(backlog)) and self._trouble is None:
            worker = workers.take_idle()
            if worker is None and not self._worth_starting(seconds_left, len(backlog)):
                return
            self._employ(worker or workers.WorkerProcess())

    def _worth_starting(self, seconds_left: float, n_waiting: int) -> bool:
        if not self._threads:
            return True
        if _seconds_spent_in_runs > _SECONDS_BEFORE_WORKERS and not self._processes:
            # A second run suggests more to come, and a worker serves those too.
            return True
        if time.perf_counter() - self._started < _SECONDS_BEFORE_WORKERS:
            return False
        if math.isinf(seconds_left):
            # Some first fit is still running, and its model's others will take as long.
            running_for = time.perf_counter() - min(lane.since for lane in self._threads)
            seconds_left = running_for * n_waiting / len(self._jobs[0].models)
        work = _seconds_spent_in_runs + seconds_left
        return work > _SECONDS_OF_WORK_PER_WORKER * (len(self._processes) + len(self._threads))

    def _employ(self, worker: workers.WorkerProcess) -> None:
        try:
            paths = self._job_files()
        except Exception as error:
            workers.release(worker)
            self._give_up_on_processes(error)
            return

        def start(batch: Batch) -> Future[Report]:
            return worker.call(_run_stored, paths[batch.job], batch, self._n_threads)

        self._processes.append(_Lane(worker, start, worker.call(_load_job, paths[0])))

    def _job_files(self) -> list[Path]:
        is_new = self._directory is None
        if self._directory is None:
            self._directory = tempfile.TemporaryDirectory(
                prefix="foldwise-", ignore_cleanup_errors=True
            )
        paths = [Path(self._directory.name, str(position)) for position in range(len(self._jobs))]
        if is_new:
            for job, path in zip(self._jobs, paths, strict=True):
                write_shared(job, path)
        return paths

    def _give_up_on_processes(self, error: BaseException) -> None:
        if not self._threads:
            error.add_note(
                "The models or data could not be sent to a worker process. Pass n_jobs=1 to fit "
                "in this one."
            )
            raise error
        self._trouble = error


def _load_job(path: Path) -> None:
    if path not in _loaded_jobs:
        _loaded_jobs[path] = read_shared(path)


def _run_stored(path: Path, batch: Batch, n_threads: int) -> Report:
    _load_job(path)
    return run_batch(_loaded_jobs[path], batch, n_threads)


def _forget_jobs() -> None:
    _loaded_jobs.clear()
