"""What every adapter must show, through the public entry points and the real frameworks."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import lightgbm
import numpy as np
import pytest
import torch
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import foldwise as fw
import foldwise_lightgbm
import foldwise_xgboost
from foldwise.testing import classifier_checks
from foldwise_torch import TorchClassifier

N_ROWS, N_FEATURES = 150, 8
NOISE = np.random.default_rng(0).normal(size=(N_ROWS, N_FEATURES))
# Every model is flexible enough to learn its training rows by heart, so that a leak would show.
XGBOOST = {"max_depth": 6, "min_child_weight": 0, "learning_rate": 0.5}
LIGHTGBM = {"min_child_samples": 2, "learning_rate": 0.5, "verbosity": -1}
ROUNDS = 12


def forest():
    trees = RandomForestClassifier(ROUNDS, warm_start=True, random_state=0)
    return make_pipeline(StandardScaler(), trees)


def xgboost_classifier():
    return xgboost.XGBClassifier(n_estimators=ROUNDS, n_jobs=1, **XGBOOST)


def lightgbm_classifier():
    return lightgbm.LGBMClassifier(n_estimators=ROUNDS, n_jobs=1, **LIGHTGBM)


def as_columns(probabilities):
    binary = probabilities.ndim == 1
    return np.column_stack([1 - probabilities, probabilities]) if binary else probabilities


def by_wrapper(make, X, y, X_test):
    return make().fit(X, y).predict_proba(X_test)


def by_xgboost_train(X, y, X_test):
    multiclass = {"objective": "multi:softprob", "num_class": y.max() + 1}
    objective = multiclass if y.max() > 1 else {"objective": "binary:logistic"}
    booster = xgboost.train(XGBOOST | objective | {"nthread": 1}, xgboost.DMatrix(X, y), ROUNDS)
    return as_columns(booster.predict(xgboost.DMatrix(X_test)))


def lightgbm_booster(X, y):
    multiclass = {"objective": "multiclass", "num_class": y.max() + 1}
    objective = multiclass if y.max() > 1 else {"objective": "binary"}
    return lightgbm.train(LIGHTGBM | objective | {"num_threads": 1}, lightgbm.Dataset(X, y), ROUNDS)


def by_lightgbm_train(X, y, X_test):
    return as_columns(lightgbm_booster(X, y).predict(X_test))


def network(n_features, n_classes):
    # A seed of its own lets a plain loop start from the same weights.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        layers = nn.Linear(n_features, 64), nn.ReLU(), nn.Linear(64, n_classes)
    return nn.Sequential(*layers).double()


def torch_classifier():
    options = {"epochs": 60, "batch_size": 1000, "lr": 0.03, "standardize": False}
    return TorchClassifier(network, optimizer=torch.optim.Adam, **options)


def torch_module(X, y):
    module = network(X.shape[1], y.max() + 1)
    optimizer = torch.optim.Adam(module.parameters(), lr=0.03)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(module(torch.tensor(X)), torch.tensor(y)).backward()
        optimizer.step()
    return module


def module_scores(module, X):
    return module(torch.tensor(X)).softmax(1).detach().numpy()


def by_torch_loop(X, y, X_test):
    return module_scores(torch_module(X, y), X_test)


class Case(NamedTuple):
    """One way to hand over a model. `y` holds the codes 0 to K - 1 throughout."""

    train: Callable[..., Any]
    """(X, y) gives the object that a user would pass, already trained on these rows."""
    recall: Callable[..., Any]
    """(trained, X) gives the codes that this object predicts."""
    own: Callable[..., Any] | None
    """(X, y, X_test) gives the probabilities of the framework's own fit and predict."""


def with_fit(make, own=None):
    return Case(
        lambda X, y: make().fit(X, y),
        lambda model, X: model.predict(X),
        own or partial(by_wrapper, make),
    )


CASES = {
    "sklearn": with_fit(forest),
    "xgboost": with_fit(xgboost_classifier),
    "xgboost native": with_fit(
        partial(foldwise_xgboost.NativeClassifier, XGBOOST, ROUNDS), by_xgboost_train
    ),
    "lightgbm": with_fit(lightgbm_classifier),
    "lightgbm native": with_fit(
        partial(foldwise_lightgbm.NativeClassifier, LIGHTGBM, ROUNDS), by_lightgbm_train
    ),
    "lightgbm booster": Case(
        lightgbm_booster, lambda model, X: model.predict(X) > 0.5, by_lightgbm_train
    ),
    "torch": with_fit(torch_classifier, by_torch_loop),
    # A bare module starts from the fold's own seed, which a plain loop cannot know.
    "torch module": Case(torch_module, lambda model, X: module_scores(model, X).argmax(1), None),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def blobs(n_classes, separation):
    y = np.arange(N_ROWS) % n_classes
    return NOISE + separation * np.eye(N_FEATURES)[y], y


def evaluate(model, X, y, folds=None):
    folds = folds or fw.Folds.stratified(y, 2, 3)
    return fw.evaluate({"model": model}, X, y, folds=folds, n_jobs=1)


@each_case
def test_the_protocol_checks_pass(case):
    for check in classifier_checks(case.train(*blobs(3, 2)), n_features=N_FEATURES):
        check()


@each_case
def test_a_model_trained_on_all_rows_stays_at_chance_on_random_labels(case):
    y = np.random.default_rng(1).permutation(N_ROWS) % 2
    model = case.train(NOISE, y)
    assert np.mean(case.recall(model, NOISE) == y) > 0.95
    assert 0.38 < np.mean(evaluate(model, NOISE, y).predictions("model") == y) < 0.62


@each_case
def test_the_callers_model_and_data_are_unchanged(case):
    X, y = blobs(2, 2)
    model = case.train(X, y)
    before = cloudpickle.dumps((model, X, y))
    evaluate(model, X, y)
    assert cloudpickle.dumps((model, X, y)) == before


@each_case
def test_the_type_of_the_labels_does_not_matter(case):
    X, y = blobs(2, 1)
    model = case.train(X, y)
    expected = evaluate(model, X, y)
    assert 0.1 < expected.values("error")["model"].mean() < 0.45
    for labels in (["no", "yes"], [1, 2], [-1, 1], [False, True]):
        evaluation = evaluate(model, X, np.array(labels)[y])
        assert set(evaluation.predictions("model").ravel().tolist()) == set(labels)
        for metric in ("error", "log_loss"):
            np.testing.assert_array_equal(
                evaluation.values(metric)["model"], expected.values(metric)["model"]
            )


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
@pytest.mark.parametrize("missing", [0, 1, 2])
@each_case
def test_scores_stay_aligned_when_a_training_fold_lacks_a_class(case, missing):
    X, y = blobs(3, 8)
    fold_of = np.where(y == missing, 0, np.arange(N_ROWS) // 3 % 3)
    labels = np.array(["a", "b", "c"])[y]
    evaluation = evaluate(case.train(X, y), X, labels, fw.Folds([fold_of]))
    (scores,), (predictions,) = evaluation.scores("model"), evaluation.predictions("model")
    assert (scores[fold_of == 0, missing] == 0).all()
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-6)
    others = (fold_of == 0) & (y != missing)
    assert np.mean(scores[others].argmax(axis=1) == y[others]) > 0.9
    assert np.mean(predictions[others] == labels[others]) > 0.9


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.own])
def test_results_equal_the_frameworks_own_fit_and_predict(name, n_classes):
    X, y = blobs(n_classes, 1)
    folds = fw.Folds.stratified(y, 1, 3)
    evaluation = evaluate(CASES[name].train(X, y), X, y, folds)
    for train, test in folds.split(X, y):
        expected = CASES[name].own(X[train], y[train], X[test])
        np.testing.assert_allclose(evaluation.scores("model")[0, test], expected, atol=1e-6)
        np.testing.assert_array_equal(evaluation.predictions("model")[0, test], expected.argmax(1))


SCRIPT = """
import json, os, pathlib, sys
import lightgbm, numpy as np, torch, xgboost
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
import foldwise as fw, foldwise_lightgbm, foldwise_torch, foldwise_xgboost

y = np.arange(200) % 2
X = np.random.default_rng(0).normal(size=(200, 5)) + y[:, None]
FOLDER = pathlib.Path(sys.argv[1])

# A forked child would hang in any of these libraries once their OpenMP threads exist.
torch.set_num_threads(2)
torch.ones(2**20).exp().sum()
xgboost.XGBClassifier(n_estimators=2, n_jobs=2).fit(X, y)
lightgbm.LGBMClassifier(n_estimators=2, n_jobs=2, verbosity=-1).fit(X, y)
HistGradientBoostingClassifier(max_iter=2).fit(X, y)

def noted(name, value):
    (FOLDER / f"{name}-{os.getpid()}").touch()
    return value

def logistic(name, labels, margins):
    p = 1 / (1 + np.exp(-margins))
    return noted(name, (p - labels, p * (1 - p)))

class Net(torch.nn.Linear):
    def forward(self, x):
        return noted("module", super().forward(x))

class Threshold:
    def fit(self, X, y):
        self.cut = noted("custom", X.mean())
    def predict(self, X):
        return (X.mean(axis=1) > self.cut).astype(int)
    def predict_scores(self, X):
        return np.eye(2)[self.predict(X)]

models = {
    "sklearn": make_pipeline(
        FunctionTransformer(lambda X: noted("sklearn", X)),
        HistGradientBoostingClassifier(max_iter=5, max_features=0.5),
    ),
    "xgboost": xgboost.XGBClassifier(
        n_estimators=5, subsample=0.7, objective=lambda y, z: logistic("xgboost", y, z)
    ),
    "xgboost_native": foldwise_xgboost.NativeClassifier(
        {"subsample": 0.7}, 5, obj=lambda z, data: logistic("xgboost_native", data.get_label(), z)
    ),
    "lightgbm": lightgbm.LGBMClassifier(
        n_estimators=5, colsample_bytree=0.5, objective=lambda y, z: logistic("lightgbm", y, z)
    ),
    "lightgbm_native": foldwise_lightgbm.NativeClassifier(
        {"objective": lambda z, data: logistic("lightgbm_native", data.get_label(), z)}, 5
    ),
    "torch": foldwise_torch.TorchClassifier(
        lambda n, k: noted("torch", torch.nn.Linear(n, k)), epochs=3
    ),
    "module": Net(5, 2),
    "custom": lambda: Threshold(),
}
parallel, serial = (fw.evaluate(models, X, y, test="5x2F", n_jobs=n_jobs) for n_jobs in (2, 1))
gaps = {name: float(abs(parallel.scores(name) - serial.scores(name)).max()) for name in models}
print(json.dumps({"pid": os.getpid(), "threads": torch.get_num_threads(), "gaps": gaps}))
"""


@pytest.mark.parametrize("source", ["script", "session"])
def test_models_from_main_run_in_workers_with_no_guard_and_after_openmp(source, tmp_path):
    notes, script = tmp_path / "notes", tmp_path / "script.py"
    notes.mkdir()
    script.write_text(SCRIPT)
    # Like a notebook's, the __main__ of "python -c" has no file that a worker could import.
    program = [script] if source == "script" else ["-c", SCRIPT]
    run = subprocess.run(
        [sys.executable, *program, notes], capture_output=True, text=True, timeout=600, check=False
    )
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    places = [note.name.split("-") for note in notes.iterdir()]
    assert {name for name, pid in places if int(pid) != result["pid"]} == set(result["gaps"])
    assert result["threads"] == 2
    for name, gap in result["gaps"].items():
        assert gap <= (1e-5 if name in ("torch", "module") else 0), name
