"""One data set's checked input: the job for the engine, and the question for its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.api.versions import versions_in_use
from foldwise.data.dataset import FeatureChoice, read_dataset
from foldwise.data.target import Target
from foldwise.engine import Engine, Job, ModelPlan, Part
from foldwise.errors import warn
from foldwise.folds import Folds, Halves
from foldwise.folds.seeds import Seed, root_seed
from foldwise.metrics import Scoring
from foldwise.protocol import accepts_weights, score_kind_of
from foldwise.results.caveats import rare_classes
from foldwise.results.evaluation import Evaluation
from foldwise.results.guarded import half_assignment
from foldwise.results.question import Question, read_test
from foldwise.results.record import Record
from foldwise.stats.guarded import FOLDS_PER_HALF


@dataclass(frozen=True)
class Study:
    """A job that is known to be able to answer its question."""

    job: Job
    question: Question

    @classmethod
    def plan(
        cls,
        models: Mapping[str, ModelPlan],
        X: Any,
        y: Any,
        choices: Sequence[FeatureChoice],
        *,
        test: str | None = None,
        metric: Any = "error",
        alternative: str = "two-sided",
        alpha: float = 0.05,
        margin: float | None = None,
        cost: Any = None,
        prior: Any = None,
        weights: Any = None,
        classes: Any = None,
        groups: Any = None,
        positive: Any = None,
        decision: str = "predict",
        fit_weights: bool = True,
        folds: Folds | None = None,
        rng: Seed = 0,
        title: str | None = None,
    ) -> Study:
        """Check everything that can be checked before a model is fitted."""
        test = read_test(("guarded" if folds is None else "corrected") if test is None else test)
        seed = root_seed(rng)
        target, features = read_dataset(
            X, y, choices, weights=weights, groups=groups, classes=classes, prior=prior
        )
        scoring = Scoring.read(target, metric, cost, positive, decision)
        question = Question(test, scoring, alternative, alpha, margin)
        scoring.require_scores(
            {name: score_kind_of(plan.template) for name, plan in models.items()}
        )
        if fit_weights and target.weights is not None:
            _require_weighted_fits(models)

        halves = None
        if folds is not None:
            folds = _folds_of_kept_rows(folds, target)
        else:
            design = question.design
            folds = Folds.stratified(
                target.codes, design.n_repeats, design.n_folds, target.groups, seed
            )
            if test == "guarded":
                halves = Halves.stratified(
                    target.codes, design.n_repeats, FOLDS_PER_HALF, target.groups, seed
                )
        question.require_folds(folds, has_halves=halves is not None)
        scoring.require_defined(target, folds.assignment, folds.n_folds)
        if halves is not None:
            half_assignment(target, halves, scoring)
        for sentence in rare_classes(target, folds.n_folds):
            warn(sentence if title is None else f"Data set {title!r}: {sentence}")
        job = Job(
            names=tuple(models),
            models=tuple(models.values()),
            features=tuple(features),
            target=target,
            fit_weights=fit_weights,
            folds=folds,
            halves=halves,
            seed=seed,
            title=title,
        )
        return cls(job, question)

    def evaluation(
        self, engine: Engine, position: int = 0, n_repeats: int | None = None
    ) -> Evaluation:
        """Return what `engine` has found for this study, in all repeats or in the first few."""
        job = self.job
        folds, halves = job.folds, job.halves
        stopped_early = n_repeats is not None and n_repeats < folds.n_repeats
        if stopped_early:
            folds = folds.first(n_repeats or 0)
            halves = halves and replace(halves, assignment=halves.assignment[:n_repeats])
        predictions = {
            part: {
                name: engine.predictions(position, model, part, folds.n_repeats)
                for model, name in enumerate(job.names)
            }
            for part in job.designs
        }
        record = Record(
            target=job.target,
            folds=folds,
            predictions=predictions[Part.FOLDS],
            halves=halves,
            half_predictions=predictions.get(Part.HALVES, {}),
            fit_weights=job.fit_weights,
            seed=job.seed,
            versions=versions_in_use(),
        )
        return Evaluation(record, self.question, stopped_early)


def read_models(models: Any) -> dict[str, ModelPlan]:
    """Adapt a mapping of named models, or a list of models that are named after their classes."""
    if isinstance(models, Mapping):
        names, plans = [str(name) for name in models], []
        for name, model in models.items():
            try:
                plans.append(ModelPlan.of(model))
            except Exception as error:
                error.add_note(f"The model is {name!r}.")
                raise
    elif isinstance(models, list | tuple):
        plans = [ModelPlan.of(model) for model in models]
        names = [plan.default_name for plan in plans]
        if len(set(names)) < len(names):
            names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    else:
        raise TypeError(
            f'models must be a mapping such as {{"tree": model}} or a list, but it is a '
            f"{type(models).__name__}."
        )
    if not names or len(set(names)) < len(names):
        raise ValueError(f"models needs at least one model and distinct names, but has {names}.")
    return dict(zip(names, plans, strict=True))


def _require_weighted_fits(models: Mapping[str, ModelPlan]) -> None:
    for name, plan in models.items():
        if not accepts_weights(plan.template):
            raise ValueError(
                f"There are weights or a prior, but the fit of {name!r} takes no sample_weight. "
                "Pass fit_weights=False to weight the metric only."
            )


def _folds_of_kept_rows(folds: Any, target: Target) -> Folds:
    if not isinstance(folds, Folds):
        raise TypeError(
            f"folds must be a fw.Folds, but it is a {type(folds).__name__}. Use "
            "fw.Folds.stratified(y, n_repeats, n_folds) or fw.Folds.from_splitter(cv, X, y)."
        )
    if folds.n_rows not in (target.n_rows, target.n_input_rows):
        raise ValueError(f"folds covers {folds.n_rows} rows, but y has {target.n_input_rows}.")
    kept = folds if folds.n_rows == target.n_rows else Folds(folds.assignment[:, target.rows])
    if target.groups is not None:
        first_of_group = np.unique(target.groups, return_index=True)[1][target.groups]
        if (kept.assignment != kept.assignment[:, first_of_group]).any():
            raise ValueError(
                "These folds split a group between training and test rows. Use "
                "fw.Folds.stratified(y, n_repeats, n_folds, groups=groups)."
            )
    return kept
