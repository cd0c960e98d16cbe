"""Where fits run: the calling thread, this machine's cores, or an engine that the user gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import joblib

from foldwise.engine.backends.base import Backend, LostBatch
from foldwise.engine.backends.inline import InlineBackend
from foldwise.engine.backends.local import LocalBackend
from foldwise.engine.plan import Job

__all__ = ["Backend", "LostBatch", "choose_backend"]


def choose_backend(jobs: Sequence[Job], n_jobs: int | None, executor: Any) -> Backend:
    """Return the backend that the user's options ask for."""
    n_jobs = -1 if n_jobs is None else n_jobs
    if isinstance(n_jobs, bool) or not hasattr(n_jobs, "__index__") or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a number of processes, or -1 for all cores, but it is {n_jobs!r}."
        )
    # joblib's count respects CPU affinity and container limits.
    n_cores = n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
    if n_cores == 1:
        return InlineBackend(jobs)
    return LocalBackend(jobs, n_cores, caller_helps=n_jobs < 0)
