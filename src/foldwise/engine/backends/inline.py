"""Fit in the calling thread, where a debugger can follow."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Self

from foldwise.engine.backlog import Backlog
from foldwise.engine.fitting import Report, run_batch
from foldwise.engine.plan import Batch, Job


class InlineBackend:
    """A backend that is its own single lane, and finishes each batch before `submit` returns."""

    n_lanes = 1

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs

    def expect(self, n_units: int) -> None:
        pass

    def free_lane(self, backlog: Backlog) -> Self:
        return self

    def submit(self, batch: Batch, expected_seconds: float) -> Future[Report]:
        future: Future[Report] = Future()
        future.set_result(run_batch(self._jobs[batch.job], batch, 1))
        return future

    def close(self, unfinished: list[Future[Report]]) -> None:
        pass
