"""The work to be done, and what comes back from it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise.data.dataset import FeatureSet
from foldwise.data.target import Target
from foldwise.dispatch import as_classifier, fresh_classifier, is_factory, seeders_for
from foldwise.folds import Folds, Halves
from foldwise.folds.seeds import Stream, fit_seeds
from foldwise.protocol import Classifier, FitContext


class Part(IntEnum):
    """The two parts of a design: folds of all the rows, and folds inside half-samples."""

    FOLDS = 0
    HALVES = 1


class Fit(NamedTuple):
    """One model on one fold. `job` and `model` are positions."""

    job: int
    model: int
    part: Part
    repeat: int
    fold: int


@dataclass(frozen=True, eq=False)
class ModelPlan:
    """A model as the engine holds it: a template that is never fitted, or a factory."""

    template: Classifier
    factory: Callable[[], Any] | None = None
    seeders: tuple[Callable[[int], AbstractContextManager[object]], ...] = ()

    @classmethod
    def of(cls, model: Any) -> ModelPlan:
        """Adapt what the user passed. An unusable model is refused here, before any fit."""
        template = as_classifier(model)
        # A factory that hands out one shared object is no source of fresh models.
        call_each_fold = (
            is_factory(model)
            and not hasattr(template, "for_fold")
            and as_classifier(model) is not template
        )
        seeders = (
            seeders_for(model, template)
            if template is not model or not hasattr(model, "for_fold")
            else ()
        )
        return cls(template, model if call_each_fold else None, seeders)

    @property
    def default_name(self) -> str:
        """What to call the model when the user gives no name."""
        name = getattr(self.template, "name", None)
        return name if isinstance(name, str) and name else type(self.template).__name__

    def sharing_key(self) -> Hashable | None:
        """Return the key under which the model shares work on a fold, if it does."""
        method = getattr(self.template, "sharing_key", None)
        return None if method is None else method()

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed the global generators of the frameworks that the user's own code draws on."""
        with ExitStack() as stack:
            for seeder in self.seeders:
                stack.enter_context(seeder(seed))
            yield

    def build(self, context: FitContext) -> Classifier:
        """Return a fresh model for one fold."""
        if self.factory is not None:
            return as_classifier(self.factory)
        return fresh_classifier(self.template, context)


@dataclass(frozen=True, eq=False)
class Job:
    """All that is needed to fit any of several models on any fold of one data set.

    `names`, `models` and `features` run in parallel. `title` names the data set in messages.
    """

    names: tuple[str, ...]
    models: tuple[ModelPlan, ...]
    features: tuple[FeatureSet, ...]
    target: Target
    fit_weights: bool
    folds: Folds
    halves: Halves | None
    seed: int
    title: str | None = None
    _seeds: dict[tuple[Part, int], list[int]] = field(default_factory=dict, repr=False)

    @property
    def designs(self) -> dict[Part, Folds | Halves]:
        """The parts that this job has."""
        if self.halves is None:
            return {Part.FOLDS: self.folds}
        return {Part.FOLDS: self.folds, Part.HALVES: self.halves}

    def fits(self, job: int, repeats: Iterable[int]) -> list[Fit]:
        """List every fit of the given repeats, for this job at position `job`."""
        return [
            Fit(job, model, part, repeat, fold)
            for repeat in repeats
            for part, design in self.designs.items()
            for fold in range(design.n_folds)
            for model in range(len(self.models))
        ]

    def rows(self, fit: Fit) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the training and test positions of a fit."""
        return self.designs[fit.part].rows(fit.repeat, fit.fold)

    def seed_of(self, fit: Fit) -> int:
        """Return the seed of a fit, which is the same for every model on that fold."""
        key = (fit.part, fit.repeat)
        if key not in self._seeds:
            stream = Stream.FOLD_FITS if fit.part is Part.FOLDS else Stream.HALF_FITS
            self._seeds[key] = fit_seeds(
                self.seed, stream, fit.repeat, self.designs[fit.part].n_folds
            )
        return self._seeds[key][fit.fold]

    def describe(self, fit: Fit) -> str:
        """Name a fit in a message, counting from 1."""
        place = "fold" if fit.part is Part.FOLDS else "half-sample fold"
        where = "" if self.title is None else f" of data set {self.title!r}"
        name = self.names[fit.model]
        return f"model {name!r} in repeat {fit.repeat + 1}, {place} {fit.fold + 1}{where}"


@dataclass(frozen=True)
class Batch:
    """Fits of one job that one lane does in one go.

    Each unit holds the fits of the models that share work on one fold. In a stacked batch each
    holds one fit of the same model, and all are trained together.
    """

    units: tuple[tuple[Fit, ...], ...]
    stacked: bool = False

    @property
    def fits(self) -> list[Fit]:
        """Every fit in the batch."""
        return [fit for unit in self.units for fit in unit]

    @property
    def job(self) -> int:
        """The position of the job that the fits belong to."""
        return self.units[0][0].job


class Notice(NamedTuple):
    """A warning that a fit issued."""

    message: str
    category: type[Warning]
    filename: str
    lineno: int


class Outcome(NamedTuple):
    """What one fit predicted for its test rows, in terms of the target's classes.

    `score_kind` is None exactly when `scores` is.
    """

    fit: Fit
    labels: NDArray[np.integer[Any]]
    scores: NDArray[np.floating[Any]] | None
    score_kind: str | None
    seconds: float
    notices: tuple[Notice, ...]
