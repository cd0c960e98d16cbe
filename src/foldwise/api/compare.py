"""Compare two models, or evaluate any number, by repeated cross-validation on one data set."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.api.study import Study, read_models
from foldwise.data.dataset import FeatureChoice
from foldwise.data.labels import listing
from foldwise.engine import Engine
from foldwise.folds import Folds
from foldwise.folds.seeds import Seed
from foldwise.metrics import Metric
from foldwise.results.answers import Answers
from foldwise.results.comparison import Comparison
from foldwise.results.evaluation import Evaluation
from foldwise.stats.guarded import MIN_ROUNDS


def compare(
    model1: Any,
    model2: Any,
    X: Any,
    y: Any,
    *,
    X2: Any = None,
    names: Sequence[str] | None = None,
    test: str | None = None,
    metric: str | Metric = "error",
    alternative: str = "two-sided",
    alpha: float = 0.05,
    margin: float | None = None,
    cost: Any = None,
    prior: Any = None,
    weights: Any = None,
    classes: Any = None,
    groups: Any = None,
    categorical: Any = None,
    categorical2: Any = None,
    positive: Any = None,
    decision: str = "predict",
    fit_weights: bool = True,
    folds: Folds | None = None,
    stop_early: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    executor: Any = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Test whether one classifier is better than another, by fitting both on the same folds.

    The null hypothesis is that both have the same expected metric when trained on this much
    data of this kind.

    Parameters
    ----------
    model1, model2
        Models of any supported framework, objects that follow `Classifier`, or functions of no
        arguments that return one. They are templates: what they have learned is ignored, and
        they are never changed.
    X
        The features: an array, sparse matrix, frame or list. Rows are taken by position, and
        reach the model in the same kind of container.
    y
        The labels, or the name of a column of `X`, which is then no feature. Rows with a missing
        label are dropped.
    X2
        Model 2's own features, for the same rows, or a list of columns of `X`.
    names
        What the result calls the two models; by default their class names.
    test
        "guarded" (the default), "corrected" (the default when `folds` is given), "5x2F", "5x2t",
        "10x10t" or "kfold".
    metric
        A `Metric`, or "error", "accuracy", "balanced_accuracy", "f1", "f1_macro", "mcc", "auc",
        "average_precision", "log_loss", "brier", "binodeviance", "exponential" or "hinge".
    alternative
        "two-sided", or "better" or "worse", said of model 1 whichever way the metric points.
    alpha
        The significance level.
    margin
        The largest difference, in the metric's units, that does not matter in practice. With it
        the verdict can be "equivalent".
    cost
        `cost[true, predicted]` as a matrix, labelled frame or nested mapping. It turns the error
        into the mean cost.
    prior
        "uniform", a vector or a mapping by class. Weights are rescaled to give each class that
        share of the total.
    weights
        A weight for each row, or a column name.
    classes
        The class order for `cost`, `prior` and scores; by default the sorted labels. A subset
        keeps only those rows.
    groups
        A group for each row, or a column name. No group is split between training and test rows.
    categorical, categorical2
        The categorical columns of `X` and `X2`, beyond those that a frame's dtypes mark: positions,
        names, a boolean mask or "all". By default, columns that `X2` takes from `X` or that have
        the same name are categorical in both.
    positive
        The positive class, for "f1" and "average_precision".
    decision
        "predict" uses each model's own labels; "expected_cost" uses the class of least expected
        cost under its probabilities.
    fit_weights
        False applies weights and the prior to the metric only.
    folds
        A `Folds` to use in place of the test's own.
    stop_early
        Whether the guarded test stops once more rounds are very unlikely to change the verdict.
    rng
        The seed of the folds and of every fit. None draws one, which the result records.
    n_jobs
        -1 uses all cores, starting at once in this process; -2 leaves one free. 1 fits in the
        calling thread, and a larger number in that many worker processes.
    executor
        A `concurrent.futures.Executor` or a Dask client to fit on.
    cache
        A directory that keeps each finished fit, so that a rerun does only what is missing.
    progress
        Whether to show a progress bar; by default on long runs in a terminal or notebook.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> compare(GaussianNB(), DummyClassifier(), X, y).verdict
    'better'
    """
    study = Study.plan(
        read_models(_named_pair(model1, model2, names)),
        X,
        y,
        [
            FeatureChoice(categorical=categorical),
            FeatureChoice(X2, categorical2, "X2", "categorical2", inherits=categorical),
        ],
        test=test,
        metric=metric,
        alternative=alternative,
        alpha=alpha,
        margin=margin,
        cost=cost,
        prior=prior,
        weights=weights,
        classes=classes,
        groups=groups,
        positive=positive,
        decision=decision,
        fit_weights=fit_weights,
        folds=folds,
        rng=rng,
    )
    with Engine(
        [study.job], n_jobs=n_jobs, executor=executor, cache=cache, progress=progress
    ) as engine:
        if stop_early and study.question.test == "guarded":
            evaluation = _run_until_settled(study, engine)
        else:
            engine.run()
            evaluation = study.evaluation(engine)
    return evaluation.compare(*study.job.names)


def evaluate(
    models: Mapping[str, Any] | Sequence[Any],
    X: Any,
    y: Any,
    *,
    features: Mapping[str, Any] | None = None,
    test: str | None = None,
    metric: str | Metric = "error",
    alternative: str = "two-sided",
    alpha: float = 0.05,
    margin: float | None = None,
    cost: Any = None,
    prior: Any = None,
    weights: Any = None,
    classes: Any = None,
    groups: Any = None,
    categorical: Any = None,
    positive: Any = None,
    decision: str = "predict",
    fit_weights: bool = True,
    folds: Folds | None = None,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    executor: Any = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Fit any number of models on shared folds, and keep their out-of-fold predictions.

    The whole design of `test` is run, so any metric, cost, level or pair can then be examined
    without a refit. The other options are those of `compare`, and become the defaults of the
    result's methods.

    Parameters
    ----------
    models
        The models by name, or a list of models to be named after their classes.
    features
        For models that do not use `X`: by name, a matrix, a frame, or a list of columns of `X`.
    categorical
        The categorical columns of `X`, or a mapping that gives them for each model by name.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> models = {"all": GaussianNB(), "sepals": GaussianNB()}
    >>> evaluate(models, X, y, features={"sepals": [0, 1]}).compare_all().names
    ('all', 'sepals')
    """
    plans = read_models(models)
    study = Study.plan(
        plans,
        X,
        y,
        feature_choices(list(plans), features, categorical),
        test=test,
        metric=metric,
        alternative=alternative,
        alpha=alpha,
        margin=margin,
        cost=cost,
        prior=prior,
        weights=weights,
        classes=classes,
        groups=groups,
        positive=positive,
        decision=decision,
        fit_weights=fit_weights,
        folds=folds,
        rng=rng,
    )
    with Engine(
        [study.job], n_jobs=n_jobs, executor=executor, cache=cache, progress=progress
    ) as engine:
        engine.run()
    return study.evaluation(engine)


def feature_choices(names: list[str], features: Any, categorical: Any) -> list[FeatureChoice]:
    """Return each named model's features and categorical columns, as `evaluate` takes them."""
    per_model = isinstance(categorical, Mapping)
    sources = _by_model({} if features is None else features, names, "features")
    declared = _by_model(categorical if per_model else {}, names, "categorical")
    return [
        FeatureChoice(
            sources.get(name),
            declared.get(name),
            f"features[{name!r}]",
            f"categorical[{name!r}]",
            inherits=None if per_model else categorical,
        )
        for name in names
    ]


def _by_model(entries: Any, names: list[str], argument: str) -> dict[str, Any]:
    if not isinstance(entries, Mapping):
        raise TypeError(
            f"{argument} must map model names to values, not be a {type(entries).__name__}."
        )
    by_name = {str(name): entry for name, entry in entries.items()}
    if unknown := [name for name in by_name if name not in names]:
        raise ValueError(
            f"{argument} names {listing(unknown)}, but the models are {listing(names)}."
        )
    return by_name


def _named_pair(model1: Any, model2: Any, names: Sequence[str] | None) -> Any:
    if names is None:
        return [model1, model2]
    if isinstance(names, str) or len(names) != 2 or names[0] == names[1]:
        raise ValueError(f"names must be two different strings, but it is {names!r}.")
    return {names[0]: model1, names[1]: model2}


def _run_until_settled(study: Study, engine: Engine) -> Evaluation:
    """Decide after whole rounds only, so that neither timing nor n_jobs can move the stop."""
    done = 0
    for n_rounds in range(MIN_ROUNDS, study.job.folds.n_repeats + 1):
        engine.run(range(done, n_rounds))
        done = n_rounds
        evaluation = study.evaluation(engine, n_repeats=n_rounds)
        if Answers(evaluation.record, study.question).is_settled(*study.job.names):
            break
    return evaluation
