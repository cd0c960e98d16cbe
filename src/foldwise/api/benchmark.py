"""Run many models on many data sets as one pool of work, and rank them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.api.compare import feature_choices
from foldwise.api.study import Study, read_models
from foldwise.data.labels import listing
from foldwise.engine import Engine, ModelPlan
from foldwise.folds.seeds import Seed, root_seed
from foldwise.metrics import Metric
from foldwise.results.across_data_sets import (
    ManyDataSetsRanking,
    check_posthoc,
    rank_across_data_sets,
)
from foldwise.results.caveats import estimate_caveats

_DATA_SET_OPTIONS = (
    *("features", "categorical", "weights", "groups", "classes"),
    *("cost", "prior", "positive", "folds"),
)


def benchmark(
    models: Mapping[str, Any] | Sequence[Any],
    data_sets: Mapping[str, Sequence[Any]],
    *,
    test: str | None = None,
    metric: str | Metric = "error",
    prior: Any = None,
    decision: str = "predict",
    fit_weights: bool = True,
    posthoc: str = "wilcoxon",
    control: str | None = None,
    adjust: str | None = None,
    alpha: float = 0.05,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    executor: Any = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> ManyDataSetsRanking:
    """Cross-validate every model on every data set, and rank the models by their mean scores.

    Every data set is checked before any model is fitted. Each gets exactly the result of
    `evaluate` with the same `rng`, kept in the ranking's `evaluations`.

    Parameters
    ----------
    models
        The models by name, or a list of models to be named after their classes.
    data_sets
        By name, `(X, y)` or `(X, y, options)`. `options` maps any of features, categorical,
        weights, groups, classes, cost, prior, positive and folds to its value for that data set.
    test
        The test whose design is run on each data set; "5x2F" needs the fewest fits.
    posthoc, control, adjust, alpha
        As in `rank`.
    metric, prior, decision, fit_weights, rng, n_jobs, executor, cache, progress
        As in `compare`.

    Returns
    -------
    Ranking
    """
    if not isinstance(data_sets, Mapping):
        raise TypeError(
            'data_sets must be a mapping such as {"iris": (X, y)}, but it is a '
            f"{type(data_sets).__name__}."
        )
    plans, titles = read_models(models), [str(title) for title in data_sets]
    if len(set(titles)) < len(titles):
        raise ValueError(f"data_sets needs distinct names, but it has {listing(data_sets)}.")
    family: dict[str, Any] = {"posthoc": posthoc, "control": control, "adjust": adjust}
    check_posthoc(list(plans), len(titles), alpha=alpha, **family)
    shared = {
        "test": test,
        "metric": metric,
        "prior": prior,
        "decision": decision,
        "fit_weights": fit_weights,
        "alpha": alpha,
        "rng": root_seed(rng),
    }
    studies = [_plan(plans, str(title), entry, shared) for title, entry in data_sets.items()]
    jobs = [study.job for study in studies]
    with Engine(jobs, n_jobs=n_jobs, executor=executor, cache=cache, progress=progress) as engine:
        engine.run()
    evaluations = {
        title: study.evaluation(engine, position)
        for position, (title, study) in enumerate(zip(titles, studies, strict=True))
    }
    scorings = [study.question.scoring for study in studies]
    return rank_across_data_sets(
        [[values.mean() for values in run.values().values()] for run in evaluations.values()],
        list(plans),
        titles,
        higher_is_better=scorings[0].metric.higher_is_better,
        metric=" or ".join(dict.fromkeys(scoring.name for scoring in scorings)),
        alpha=alpha,
        notes=[
            f"On {title!r}: {note}"
            for title, run in evaluations.items()
            for note in estimate_caveats(run.record, run.question.scoring, run.names)
        ],
        evaluations=evaluations,
        **family,
    )


def _plan(plans: Mapping[str, ModelPlan], title: str, entry: Any, shared: dict[str, Any]) -> Study:
    is_entry = isinstance(entry, tuple | list) and len(entry) in (2, 3)
    if not is_entry or (len(entry) == 3 and not isinstance(entry[2], Mapping)):
        raise TypeError(f"The data set {title!r} must be (X, y) or (X, y, options).")
    X, y, options = entry[0], entry[1], dict(*entry[2:])
    if unknown := [name for name in options if name not in _DATA_SET_OPTIONS]:
        raise TypeError(
            f"The data set {title!r} has the option {listing(unknown)}, but its options can only "
            f"be {listing(_DATA_SET_OPTIONS, 20)}."
        )
    try:
        choices = feature_choices(
            list(plans), options.pop("features", None), options.pop("categorical", None)
        )
        return Study.plan(plans, X, y, choices, title=title, **(shared | options))
    except (TypeError, ValueError) as error:
        error.add_note(f"The data set is {title!r}.")
        raise
