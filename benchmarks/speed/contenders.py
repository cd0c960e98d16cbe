"""The ways to run a workload. Each returns the seconds it took, with its own imports counted."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations
from time import perf_counter
from typing import Any

import numpy as np
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.utils import _safe_indexing
from threadpoolctl import threadpool_limits

from benchmarks.speed.workloads import Network, Workload


def run_foldwise(workload: Workload, assignments: list[Any]) -> float:
    started = perf_counter()
    import foldwise as fw

    models = [_for_foldwise(model) for model in workload.models]
    if len(workload.data_sets) > 1:
        fw.benchmark(models, dict(enumerate(workload.data_sets)), test=workload.test)
        return perf_counter() - started
    if len(models) == 2:
        result = fw.compare(*models, *workload.data_sets[0], test=workload.test)
    else:
        result = fw.evaluate(models, *workload.data_sets[0], test=workload.test).compare_all()
    seconds = perf_counter() - started
    assert np.array_equal(result.evaluation.folds.assignment, assignments[0])
    return seconds


def run_cross_validate(n_jobs: int, workload: Workload, assignments: list[Any]) -> float:
    started = perf_counter()
    for (X, y), assignment in zip(workload.data_sets, assignments, strict=True):
        splits = _splits(assignment)
        scores = [
            cross_validate(
                _for_peers(model, X, y, one_thread=n_jobs != 1),
                *(X, y),
                cv=splits,
                n_jobs=n_jobs,
                error_score="raise",
            )["test_score"].reshape(workload.shape)
            for model in workload.models
        ]
        for first, second in combinations(scores, 2):
            _pvalue(first - second)
    return perf_counter() - started


def run_mlxtend(workload: Workload, assignments: list[Any]) -> float:
    """mlxtend draws its own folds and takes models in pairs, so it gets the same number of fits."""
    started = perf_counter()
    from mlxtend.evaluate import combined_ftest_5x2cv, paired_ttest_kfold_cv

    X, y = workload.data_sets[0]
    models = [_for_peers(model, X, y, one_thread=False) for model in workload.models]
    if workload.test == "5x2F":
        combined_ftest_5x2cv(*models, X, y, random_seed=0)
    else:
        for seed in range(10):
            paired_ttest_kfold_cv(*models, X, y, shuffle=True, random_seed=seed)
    return perf_counter() - started


def suits_mlxtend(workload: Workload) -> bool:
    plain = isinstance(workload.data_sets[0][0], np.ndarray) or workload.test == "5x2F"
    return plain and len(workload.models) == 2 and len(workload.data_sets) == 1


def run_bare(workload: Workload, assignments: list[Any]) -> float:
    """Time nothing but `fit` and `predict`, on one thread."""
    seconds = 0.0
    with threadpool_limits(1):
        for (X, y), assignment in zip(workload.data_sets, assignments, strict=True):
            for train, test in _splits(assignment):
                X_train, X_test = _safe_indexing(X, train), _safe_indexing(X, test)
                for template in workload.models:
                    model = clone(_for_peers(template, X, y, one_thread=True))
                    started = perf_counter()
                    model.fit(X_train, y[train]).predict(X_test)
                    seconds += perf_counter() - started
    return seconds


CONTENDERS: dict[str, Callable[[Workload, list[Any]], float]] = {
    "foldwise": run_foldwise,
    "parallel": partial(run_cross_validate, -1),
    "serial": partial(run_cross_validate, 1),
    "mlxtend": run_mlxtend,
    "bare": run_bare,
}


def serve(connection: Any, contender: str, build: Callable[[], Workload], assignments: Any) -> None:
    """Run in a fresh process: do the workload each time the connection asks."""
    warnings.simplefilter("ignore")
    workload = build()
    if isinstance(workload.models[0], Network):
        import torch  # noqa: F401

    while connection.recv():
        connection.send(CONTENDERS[contender](workload, assignments))


def _splits(assignment: Any) -> list[tuple[Any, Any]]:
    return [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for folds in assignment
        for fold in range(folds.max() + 1)
    ]


def _pvalue(differences: Any) -> float:
    if differences.shape == (5, 2):
        within = ((differences - differences.mean(axis=1, keepdims=True)) ** 2).sum()
        return float(stats.f.sf((differences**2).sum() / (2 * within), 10, 5))
    return float(2 * stats.t.sf(abs(differences.mean()) * 11**0.5 / differences.std(ddof=1), 10))


def _for_foldwise(model: Any) -> Any:
    if not isinstance(model, Network):
        return model
    from foldwise_torch import TorchClassifier

    return TorchClassifier(
        model.make_module,
        epochs=model.epochs,
        batch_size=model.batch_size,
        lr=model.lr,
        standardize=False,
    )


def _for_peers(model: Any, X: Any, y: Any, *, one_thread: bool) -> Any:
    if isinstance(model, Network):
        import skorch
        import torch

        return skorch.NeuralNetClassifier(
            partial(model.make_module, X.shape[1], len(np.unique(y))),
            criterion=torch.nn.CrossEntropyLoss,
            optimizer=torch.optim.AdamW,
            optimizer__eps=1e-6,
            optimizer__weight_decay=0,
            lr=model.lr,
            max_epochs=model.epochs,
            batch_size=model.batch_size,
            iterator_train__shuffle=True,
            train_split=None,
            callbacks="disable",
            verbose=0,
        )
    is_booster = type(model).__module__.startswith(("xgboost", "lightgbm"))
    return clone(model).set_params(n_jobs=1) if one_thread and is_booster else model
