"""What the backends on the user's own engines have in common, on both sides of the wire."""

from __future__ import annotations

import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from foldwise.dispatch import supported_frameworks
from foldwise.engine.backends.shipping import dumps
from foldwise.engine.backends.workers import WorkerThread, stop_threads
from foldwise.engine.fitting import Report, run_batch
from foldwise.engine.plan import Batch, Job, Notice
from foldwise.errors import FoldwiseWarning

_POLL_SECONDS = 0.1
_opening = threading.Lock()


class Parcel:
    """A job packed for the network. Each process that receives it unpacks it once."""

    def __init__(self, job: Job) -> None:
        buffers: list[pickle.PickleBuffer] = []
        with explaining_transfer():
            self._body = dumps(job, buffers)
        # Arrays, which engines send without a copy and of which the job's own become views.
        self._buffers = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        self._versions = {name: _version(name) for name in ("numpy", *supported_frameworks())}
        self._job: Job | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_job": None}

    def __sizeof__(self) -> int:
        return len(self._body) + sum(buffer.nbytes for buffer in self._buffers)

    def run(self, wanted: Callable[[], bool], batch: Batch, n_threads: int) -> Report:
        """Do a batch of the job, as `run_while` does."""
        with _opening, explaining_transfer():
            if self._job is None:
                self._job = pickle.loads(self._body, buffers=self._buffers)
        report = run_while(wanted, self._job, batch, n_threads)
        # As a fit's own warning, it is cached with the fit and so never lost.
        notices = tuple(self._version_notices())
        report.outcomes = [it._replace(notices=it.notices + notices) for it in report.outcomes]
        return report

    def _version_notices(self) -> Iterator[Notice]:
        for name, sent in self._versions.items():
            if sent and (found := _version(name)) and found != sent:
                message = (
                    f"A worker fitted with {name} {found}, but the results record the client's "
                    f"{sent}. Install the same version on both."
                )
                yield Notice(message, FoldwiseWarning, __file__, 0)


def _version(library: str) -> str:
    """Return a loaded library's version, without a build tag such as +cpu."""
    return str(getattr(sys.modules.get(library), "__version__", "")).partition("+")[0]


@contextmanager
def explaining_transfer() -> Iterator[None]:
    """Add advice to an error in packing or unpacking a job."""
    try:
        yield
    except Exception as error:
        error.add_note(
            "The models or data could not be sent to the executor's workers. They must be "
            "picklable, and the workers must be able to import the modules that they come from."
        )
        raise


def run_while(wanted: Callable[[], bool], job: Job, batch: Batch, n_threads: int) -> Report:
    """Do a batch, and give it up once it is no longer `wanted`.

    No engine can stop a task that has started, and its workers are not ours to kill. So the fits
    run on a thread of their own, which the task interrupts.
    """
    thread = WorkerThread()
    future: Future[Report] = thread.call(run_batch, job, batch, n_threads)
    try:
        while not wait([future], _POLL_SECONDS).done:
            if not wanted():
                return Report([], RuntimeError("The batch was cancelled."))
        return future.result()
    finally:
        if future.done():
            thread.finish()
        else:
            stop_threads([thread])


def relay(
    task: Future[Any], future: Future[Report], translate: Callable[[BaseException], BaseException]
) -> None:
    """Settle the engine's `future` as an executor's finished `task` was."""
    if task.cancelled():
        fail(future, RuntimeError("The executor cancelled a fit. Was it shut down or restarted?"))
    elif (error := task.exception()) is not None:
        fail(future, translate(error))
    else:
        with suppress(InvalidStateError):
            future.set_result(task.result())


def fail(future: Future[Report], error: BaseException) -> None:
    """Fail `future`, unless another thread has settled it first."""
    with suppress(InvalidStateError):
        future.set_exception(error)
