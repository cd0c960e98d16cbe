"""Decide which fits go next, and how many at a time."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from foldwise.engine.plan import Batch, Fit, Job, Outcome, Part

# Long enough to hide a round trip to a worker, short enough to end all lanes together.
_SHORTEST_BATCH_SECONDS, _LONGEST_BATCH_SECONDS = 0.005, 0.1


@dataclass
class _Track:
    """The waiting folds of one model, or of several that share work, and what they cost."""

    largest_stack: int
    units: deque[tuple[Fit, ...]] = field(default_factory=deque)
    queued: int = 0
    started: int = 0
    finished: int = 0
    seconds: float = 0.0
    n_models: int = 0

    @property
    def unit_seconds(self) -> float:
        return self.seconds / self.finished * self.n_models if self.finished else math.inf


class Backlog:
    """The fits that wait to be done. It hands them out longest first, with quick ones batched.

    Parameters
    ----------
    batch_quick_fits
        False reports every fold as soon as it is done, as a cache needs.
    """

    def __init__(self, jobs: Sequence[Job], *, batch_quick_fits: bool) -> None:
        self._batch_quick_fits = batch_quick_fits
        self._track_of: dict[tuple[int, int, Part], _Track] = {}
        self._tracks: list[_Track] = []
        self._retries: deque[Batch] = deque()
        for position, job in enumerate(jobs):
            for models, largest_stack in _teams(job):
                for part in job.designs:
                    track = _Track(largest_stack, n_models=len(models))
                    self._tracks.append(track)
                    self._track_of |= {(position, model, part): track for model in models}

    def __len__(self) -> int:
        return sum(len(track.units) for track in self._tracks) + len(self._retries)

    def add(self, fits: Iterable[Fit]) -> None:
        """Queue fits, keeping together those that share work on a fold."""
        units: dict[tuple[int, int, int], list[Fit]] = defaultdict(list)
        for fit in fits:
            units[id(self._track(fit)), fit.repeat, fit.fold].append(fit)
        for unit in units.values():
            track = self._track(unit[0])
            track.units.append(tuple(unit))
            track.queued = len(track.units)

    def retry_singly(self, batch: Batch) -> None:
        """Queue the fits of a lost batch one by one, ahead of all else."""
        self._retries.extend(Batch(((fit,),)) for fit in batch.fits)

    def take(self, n_lanes: int) -> Batch:
        """Remove and return the next batch, sized so that `n_lanes` finish together."""
        if self._retries:
            return self._retries.popleft()
        # Every track is tried once before any twice, since its first fit tells its cost.
        track = max(
            (track for track in self._tracks if track.units),
            key=lambda track: (track.unit_seconds, -track.started),
        )
        size = min(self._batch_size(track, n_lanes), len(track.units))
        track.started += size
        units = tuple(track.units.popleft() for _ in range(size))
        return Batch(units, stacked=track.largest_stack > 1)

    def record(self, outcome: Outcome) -> None:
        """Learn from a finished fit what the others will cost."""
        track = self._track(outcome.fit)
        track.finished += 1
        track.seconds += outcome.seconds

    def seconds_for(self, batch: Batch) -> float:
        """Estimate a batch's time; infinite before its model has been timed."""
        return self._track(batch.units[0][0]).unit_seconds * len(batch.units)

    @property
    def seconds_left(self) -> float:
        """Estimate the waiting work's time on one core; infinite while some is untimed."""
        return sum(track.unit_seconds * len(track.units) for track in self._tracks if track.units)

    @property
    def longest_fit_seconds(self) -> float:
        """The mean time of the slowest model timed so far."""
        return max((t.seconds / t.finished for t in self._tracks if t.finished), default=0.0)

    @property
    def mean_fit_seconds(self) -> float:
        """The mean time of all fits so far."""
        n_finished = sum(track.finished for track in self._tracks)
        return sum(track.seconds for track in self._tracks) / max(n_finished, 1)

    def _track(self, fit: Fit) -> _Track:
        return self._track_of[fit.job, fit.model, fit.part]

    def _batch_size(self, track: _Track, n_lanes: int) -> int:
        if track.largest_stack > 1:
            # Equal stacks, as large as still gives every lane one.
            waiting = len(track.units)
            largest = min(track.largest_stack, math.ceil(track.queued / n_lanes))
            return math.ceil(waiting / math.ceil(waiting / largest))
        if not (self._batch_quick_fits and track.finished):
            return 1
        share = self.seconds_left / (2 * n_lanes)
        seconds = min(_LONGEST_BATCH_SECONDS, max(_SHORTEST_BATCH_SECONDS, share))
        return max(1, int(seconds / max(track.unit_seconds, 1e-6)))


def _teams(job: Job) -> list[tuple[list[int], int]]:
    """Group the models that share work, and give each group its largest stack."""
    teams: dict[Hashable, tuple[list[int], int]] = {}
    for position, (plan, features) in enumerate(zip(job.models, job.features, strict=True)):
        folds_at_once = getattr(plan.template, "folds_at_once", None)
        needs_encoding = features.categorical and not getattr(
            plan.template, "handles_categorical", False
        )
        largest_stack = 1
        if folds_at_once is not None and not needs_encoding:
            largest_stack = folds_at_once(features.X, job.target.classes[job.target.codes])
        key = plan.sharing_key() if largest_stack == 1 else None
        team = position if key is None else (key, id(features.X), features.categorical)
        teams.setdefault(team, ([], largest_stack))[0].append(position)
    return list(teams.values())
