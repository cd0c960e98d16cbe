"""What the engine asks of a backend."""

from __future__ import annotations

from concurrent.futures import Future
from typing import Protocol

from foldwise.engine.backlog import Backlog
from foldwise.engine.fitting import Report
from foldwise.engine.plan import Batch


class LostBatch(Exception):
    """The result of a batch whose worker died.

    Parameters
    ----------
    started
        False if the batch was only waiting there, and so cannot be the cause.
    can_retry
        False if the backend takes no more work.
    """

    def __init__(self, reason: str, *, started: bool = True, can_retry: bool = True) -> None:
        super().__init__(reason)
        self.started = started
        self.can_retry = can_retry


class Lane(Protocol):
    """Somewhere to send a batch."""

    def submit(self, batch: Batch, expected_seconds: float) -> Future[Report]:
        """Start a batch. The future may fail with `LostBatch`."""


class Backend(Protocol):
    """A set of lanes. The engine calls it from one thread."""

    @property
    def n_lanes(self) -> int:
        """How many batches can run at once, when all lanes are up."""

    def expect(self, n_units: int) -> None:
        """Learn how much work is coming, so as to share spare cores among few fits."""

    def free_lane(self, backlog: Backlog) -> Lane | None:
        """Return a lane that should be given a batch now, if there is one."""

    def close(self, unfinished: list[Future[Report]]) -> None:
        """End the run, stopping any unfinished batches at once."""
