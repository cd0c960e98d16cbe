"""Hand batches to lanes until the requested repeats are done."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from types import TracebackType
from typing import Any, Self

from foldwise.data.predictions import Predictions
from foldwise.engine.backends import LostBatch, choose_backend
from foldwise.engine.backlog import Backlog
from foldwise.engine.cache import FitCache
from foldwise.engine.collector import Collector
from foldwise.engine.fitting import Report
from foldwise.engine.isolation import freeze_heap
from foldwise.engine.plan import Batch, Fit, Job, Notice, Outcome, Part
from foldwise.engine.progress import Progress
from foldwise.errors import WorkerDiedError

# How often to look for lanes that have come up, while no batch ends. The wait starts short,
# since a warm worker is ready within milliseconds, and grows.
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.001, 0.05
_FITS_NAMED = 3


class Engine:
    """One run over one or more jobs, as one pool of work. Use it as a context manager.

    Parameters
    ----------
    n_jobs, executor, cache, progress
        As in `foldwise.evaluate`.
    on_fit
        Called in the calling thread with each fit that finishes.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        *,
        n_jobs: int | None = -1,
        executor: Any = None,
        cache: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
        on_fit: Callable[[Fit], None] | None = None,
    ) -> None:
        self._jobs = jobs
        self._on_fit = on_fit
        self._n_done = 0
        self._cache = None if cache is None else FitCache(cache, jobs)
        self._collectors = {
            (position, model, part): Collector(design, job.target)
            for position, job in enumerate(jobs)
            for model in range(len(job.models))
            for part, design in job.designs.items()
        }
        self._notices: dict[tuple[Any, ...], tuple[Fit, Notice]] = {}
        self._running: dict[Future[Report], Batch] = {}
        self._finished: SimpleQueue[Future[Report]] = SimpleQueue()
        self._backend = choose_backend(jobs, n_jobs, executor)
        n_fits = sum(len(job.fits(0, [0])) * job.folds.n_repeats for job in jobs)
        self._n_unasked = n_fits
        self._progress = Progress(n_fits, progress)

    def __enter__(self) -> Self:
        self._thaw = freeze_heap()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        try:
            self._backend.close(list(self._running))
            self._salvage()
        finally:
            self._thaw()
            self._progress.close()
        if error is None:
            for _, notice in sorted(self._notices.values(), key=lambda entry: entry[0]):
                warnings.warn_explicit(*notice)

    def run(self, repeats: Iterable[int] | None = None) -> None:
        """Do every fit of the given repeats, or of all."""
        chosen = None if repeats is None else list(repeats)
        fits = [
            fit
            for position, job in enumerate(self._jobs)
            for fit in job.fits(position, range(job.folds.n_repeats) if chosen is None else chosen)
        ]
        self._n_unasked -= len(fits)
        missing = [fit for fit in fits if not self._restore(fit)]
        if not missing:
            self._progress.show(self._n_done, lambda: 0.0)
            return
        self._backlog.add(missing)
        self._backend.expect(len(self._backlog))
        wait = _FIRST_POLL_SECONDS
        while self._backlog or self._running:
            self._hand_out()
            try:
                future = self._finished.get(timeout=wait)
            except Empty:
                wait = min(1.5 * wait, _LONGEST_POLL_SECONDS)
            else:
                self._receive(future)
            self._progress.show(self._n_done, self._seconds_left)

    def predictions(self, job: int, model: int, part: Part, n_repeats: int) -> Predictions:
        """Return one model's predictions in the first `n_repeats` repeats."""
        return self._collectors[job, model, part].predictions(n_repeats)

    @cached_property
    def _backlog(self) -> Backlog:
        # Sizing stacks builds trial networks, which a fully cached run should not wait for.
        return Backlog(self._jobs, batch_quick_fits=self._cache is None)

    def _restore(self, fit: Fit) -> bool:
        """Take a fit from the cache, if it is there."""
        outcome = None if self._cache is None else self._cache.get(fit)
        if outcome is not None:
            self._keep(outcome)
        return outcome is not None

    def _salvage(self) -> None:
        """Store the fits that had finished, unread, when an error or Ctrl-C ended the run."""
        if self._cache is None:
            return
        for future in self._running:
            if future.done() and future.exception() is None:
                # The error that ended the run matters more than one in storing these.
                with suppress(OSError):
                    for outcome in future.result().outcomes:
                        self._cache.put(outcome)

    def _hand_out(self) -> None:
        while self._backlog and self._finished.empty():
            lane = self._backend.free_lane(self._backlog)
            if lane is None:
                return
            batch = self._backlog.take(self._backend.n_lanes)
            future = lane.submit(batch, self._backlog.seconds_for(batch))
            self._running[future] = batch
            future.add_done_callback(self._finished.put)

    def _receive(self, future: Future[Report]) -> None:
        batch = self._running.pop(future)
        try:
            report = future.result()
        except LostBatch as loss:
            self._recover(batch, loss)
            return
        for outcome in report.outcomes:
            if self._cache is not None:
                self._cache.put(outcome)
            self._backlog.record(outcome)
            self._keep(outcome)
        if report.error is not None:
            raise report.error

    def _recover(self, batch: Batch, loss: LostBatch) -> None:
        """Rerun the fits of a dead worker singly, so that the error can name the one at fault."""
        if not loss.started or (loss.can_retry and len(batch.fits) > 1):
            self._backlog.retry_singly(batch)
            return
        suspects = [batch]
        if not loss.can_retry:
            # A broken pool fails all its tasks alike, without saying whose worker died.
            running = self._running.items()
            suspects += [other for it, other in running if not it.done() or it.exception()]
        raise WorkerDiedError(
            f"A worker died ({loss}) while fitting {' or '.join(map(self._describe, suspects))}. "
            "The model crashed, or memory ran out; fewer workers, or a smaller n_jobs, need less."
        ) from loss.__cause__

    def _describe(self, batch: Batch) -> str:
        named, others = batch.fits[:_FITS_NAMED], len(batch.fits) - _FITS_NAMED
        text = " or ".join(map(self._jobs[batch.job].describe, named))
        return f"{text} or one of the next {others}" if others > 0 else text

    def _keep(self, outcome: Outcome) -> None:
        fit = outcome.fit
        self._collectors[fit.job, fit.model, fit.part].add(outcome)
        for notice in outcome.notices:
            # Messages that differ only in their figures are one warning.
            key = (notice.category.__name__, re.sub(r"\d[\d.]*(e[-+]?\d+)?", "", notice.message))
            if key not in self._notices or fit < self._notices[key][0]:
                self._notices[key] = (fit, notice)
        self._n_done += 1
        if self._on_fit is not None:
            self._on_fit(fit)

    def _seconds_left(self) -> float:
        under_way = sum(self._backlog.seconds_for(batch) / 2 for batch in self._running.values())
        later = self._n_unasked * self._backlog.mean_fit_seconds
        return (self._backlog.seconds_left + under_way + later) / self._backend.n_lanes
