"""Fit and predict one batch. This is the code that runs in workers."""

from __future__ import annotations

import pickle
import traceback
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple, cast

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from foldwise.data.categorical import OneHot, categorical_columns
from foldwise.data.containers import non_numeric_columns, take_rows
from foldwise.data.labels import listing
from foldwise.engine.isolation import isolated, seed_global_generators
from foldwise.engine.outputs import Output, constant_output, read_output
from foldwise.engine.plan import Batch, Fit, Job, Notice, Outcome, Part
from foldwise.protocol import FitContext, FitsManyFolds, TrainingFold, score_kind_of


@dataclass
class Report:
    """The finished fits of a batch, and the exception that ended it early, if one did."""

    outcomes: list[Outcome]
    error: Exception | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Warning and exception classes may live in __main__, which plain pickle cannot reach.
        error = (None, []) if self.error is None else _portable(self.error)
        return _restore_report, (cloudpickle.dumps((self.outcomes, error)),)


def run_batch(job: Job, batch: Batch, n_threads: int) -> Report:
    """Do the fits of `batch`, each on at most `n_threads` threads."""
    report = Report([])
    with isolated() as notices:
        try:
            fitter = _fit_stacked if batch.stacked else _fit_in_turn
            for fit, output, seconds in fitter(job, batch, n_threads):
                report.outcomes.append(Outcome(fit, *output, seconds, _drain(notices)))
        except Exception as error:
            report.error = error
    return report


class _Fold(NamedTuple):
    """One fold's rows, its training classes in sorted label order, and the labels it lacks."""

    train: NDArray[np.intp]
    test: NDArray[np.intp]
    seen: NDArray[np.intp]
    absent: tuple[Any, ...]

    @classmethod
    def of(cls, job: Job, fit: Fit) -> _Fold:
        target = job.target
        train, test = job.rows(fit)
        present = np.bincount(target.codes[train], minlength=target.n_classes) > 0
        order = np.argsort(target.classes)
        return cls(train, test, order[present[order]], tuple(target.classes[~present].tolist()))


def _fit_in_turn(job: Job, batch: Batch, n_threads: int) -> Iterator[tuple[Fit, Output, float]]:
    for unit in batch.units:
        fold = _Fold.of(job, unit[0])
        shared: dict[Hashable, Any] | None = {} if len(unit) > 1 else None
        for fit in unit:
            started = perf_counter()
            with _blaming(job, [fit]), job.models[fit.model].seeded(job.seed_of(fit)):
                output = _fit_one(job, fit, fold, _training(job, fit, fold, n_threads, shared))
            yield fit, output, perf_counter() - started


def _fit_one(job: Job, fit: Fit, fold: _Fold, training: TrainingFold) -> Output:
    target, plan, features = job.target, job.models[fit.model], job.features[fit.model]
    if len(fold.seen) == 1:
        kind = score_kind_of(plan.template)
        return constant_output(len(fold.test), target.n_classes, fold.seen, kind)
    seed_global_generators(training.context.seed)
    model = plan.build(training.context)
    X, encoder = take_rows(features.X, fold.train), None
    if features.categorical and not getattr(model, "handles_categorical", False):
        encoder = OneHot(categorical_columns(X, features.categorical)).fit(X)
        X = encoder.transform(X)
    weights = {} if training.sample_weight is None else {"sample_weight": training.sample_weight}
    model.fit(X, target.classes[target.codes[fold.train]], **weights)
    del X
    X = take_rows(features.X, fold.test)
    X = X if encoder is None else encoder.transform(X)
    return read_output(model, X, len(fold.test), target.classes, fold.seen)


def _fit_stacked(job: Job, batch: Batch, n_threads: int) -> Iterator[tuple[Fit, Output, float]]:
    started, target = perf_counter(), job.target
    folds = {fit: _Fold.of(job, fit) for fit in batch.fits}
    fits = [fit for fit, fold in folds.items() if len(fold.seen) > 1]
    one_class = tuple((fit,) for fit, fold in folds.items() if len(fold.seen) == 1)
    yield from _fit_in_turn(job, Batch(one_class), n_threads)
    if not fits:
        return
    template = cast(FitsManyFolds, job.models[fits[0].model].template)
    X = job.features[fits[0].model].X
    with _blaming(job, fits):
        trainings = [_training(job, fit, folds[fit], n_threads, None) for fit in fits]
        models = template.fit_folds(X, target.classes[target.codes], trainings)
    share = (perf_counter() - started) / len(fits)
    for fit, model in zip(fits, models, strict=True):
        started, (_, test, seen, _) = perf_counter(), folds[fit]
        with _blaming(job, [fit]):
            output = read_output(model, take_rows(X, test), len(test), target.classes, seen)
        yield fit, output, share + perf_counter() - started


def _training(
    job: Job, fit: Fit, fold: _Fold, n_threads: int, shared: dict[Hashable, Any] | None
) -> TrainingFold:
    target, weights = job.target, None
    if job.fit_weights and target.weights is not None:
        # Regularised models read the total weight as an amount of data, so its mean must be 1.
        weights = target.weights[fold.train]
        weights /= weights.mean()
    context = FitContext(
        seed=job.seed_of(fit),
        n_threads=n_threads,
        groups=None if target.groups is None else target.groups[fold.train],
        categorical=job.features[fit.model].categorical,
        absent_classes=fold.absent,
        shared=shared,
    )
    return TrainingFold(fold.train, weights, context)


@contextmanager
def _blaming(job: Job, fits: list[Fit]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        others = f", or one of {len(fits) - 1} trained with it" if len(fits) > 1 else ""
        error.add_note(f"While fitting {job.describe(fits[0])}{others}.")
        features = job.features[fits[0].model].X
        about_types = any(word in f"{type(error)} {error}" for word in ("convert", "DType"))
        if about_types and (names := non_numeric_columns(features)):
            error.add_note(
                f"The columns {listing(names)} are not numeric. Encode them in the model's "
                "pipeline, list text columns in categorical=, and turn dates into numbers."
            )
        if fits[0].part is Part.HALVES:
            error.add_note(
                "The guarded test also fits on parts of half the data. If this model needs more "
                'rows than that, use test="corrected".'
            )
        raise


def _drain(notices: list[Notice]) -> tuple[Notice, ...]:
    distinct = tuple(dict.fromkeys(notices))
    notices.clear()
    return distinct


def _portable(error: Exception) -> tuple[Exception, list[str]]:
    """Return `error`, or a stand-in if it cannot be pickled, and its traceback and notes."""
    trace = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    notes = [f"Traceback in the worker:\n{trace}", *getattr(error, "__notes__", [])]
    try:
        return pickle.loads(cloudpickle.dumps(error)), notes
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}"), notes


def _restore_report(payload: bytes) -> Report:
    outcomes, (error, notes) = pickle.loads(payload)
    if error is not None:
        error.__notes__ = notes
    return Report(outcomes, error)
