"""Where fits run: the calling thread, this machine's cores, or an engine that the user gives."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import joblib
from joblib.parallel import BACKENDS, get_active_backend

from foldwise.engine.backends.base import Backend, LostBatch
from foldwise.engine.backends.executor import ExecutorBackend
from foldwise.engine.backends.inline import InlineBackend
from foldwise.engine.backends.joblib_executor import JoblibExecutor
from foldwise.engine.backends.local import LocalBackend
from foldwise.engine.plan import Job

__all__ = ["Backend", "LostBatch", "choose_backend"]

_DEFAULT_N_JOBS = -1


def choose_backend(jobs: Sequence[Job], n_jobs: int | None, executor: Any) -> Backend:
    """Return the backend that the user's options, or else joblib's configuration, ask for."""
    n_jobs = _DEFAULT_N_JOBS if n_jobs is None else n_jobs
    if isinstance(n_jobs, bool) or not hasattr(n_jobs, "__index__") or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a number of processes, or -1 for all cores, but it is {n_jobs!r}."
        )
    if executor is not None:
        return _on_executor(jobs, n_jobs, executor)
    engine, configured = get_active_backend()
    # Inside a joblib worker, the outer loop has the cores already.
    if n_jobs == _DEFAULT_N_JOBS and (configured or engine.nesting_level):
        n_jobs = configured or 1
    if n_jobs == 1 or type(engine) is BACKENDS["sequential"]:
        return InlineBackend(jobs)
    if type(engine).__module__ == "joblib._dask":
        return _on_executor(jobs, n_jobs, engine.client)
    if not type(engine).__module__.startswith("joblib."):
        n_lanes = max(1, engine.effective_n_jobs(n_jobs))
        return ExecutorBackend(jobs, JoblibExecutor(engine, n_jobs), n_lanes, owned=True)
    n_cores = _count_cores(n_jobs)
    if n_cores == 1:
        return InlineBackend(jobs)
    if type(engine) is BACKENDS["threading"]:
        return ExecutorBackend(jobs, ThreadPoolExecutor(n_cores), n_cores, owned=True)
    return LocalBackend(jobs, n_cores, caller_helps=n_jobs < 0)


def _on_executor(jobs: Sequence[Job], n_jobs: int, executor: Any) -> Backend:
    distributed = sys.modules.get("distributed")
    if distributed is not None and isinstance(executor, distributed.Client):
        from foldwise.engine.backends.dask import DaskBackend

        return DaskBackend(jobs, executor)
    if not isinstance(executor, Executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor or a dask.distributed.Client, but it "
            f"is {executor!r}. Pass one such as ProcessPoolExecutor(4) or Client(cluster), or use "
            "n_jobs for this machine's cores."
        )
    # Executors have no public size, but the standard ones and loky's agree on this attribute.
    size = getattr(executor, "_max_workers", None) if n_jobs == _DEFAULT_N_JOBS else None
    return ExecutorBackend(jobs, executor, size or _count_cores(n_jobs))


def _count_cores(n_jobs: int) -> int:
    # joblib's count respects CPU affinity and container limits.
    return n_jobs if n_jobs > 0 else max(1, int(joblib.cpu_count()) + 1 + n_jobs)
