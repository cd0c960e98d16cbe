"""Models that release the GIL are fitted side by side in the caller's process."""

import os
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRFClassifier
from xgboost.callback import LearningRateScheduler

import foldwise as fw
import foldwise_lightgbm
import foldwise_xgboost
from foldwise.protocol import releases_gil
from toys import NearestMean, blobs
from witnesses import PATIENCE, Endless, assert_same, few_folds, lines, wait_until, wait_until_quiet

X, y = blobs(n_classes=3)


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)


def random_boosters():
    sampling = {"subsample": 0.6, "colsample_bytree": 0.6}
    bagging = {"subsample_freq": 1, "min_child_samples": 3, **sampling}
    return {
        "xgboost": XGBClassifier(n_estimators=15, colsample_bynode=0.6, **sampling),
        "dart": XGBClassifier(n_estimators=8, booster="dart", rate_drop=0.3),
        "stopping": XGBClassifier(early_stopping_rounds=2, **sampling),
        "forest": XGBRFClassifier(n_estimators=8),
        "native xgboost": foldwise_xgboost.NativeClassifier(sampling, 15),
        "lightgbm": LGBMClassifier(n_estimators=15, extra_trees=True, **bagging),
        "native lightgbm": foldwise_lightgbm.NativeClassifier(bagging, 15),
    }


def mixed_frame():
    size, sign = np.where(X[:, 0] > 0, "big", "small"), pd.Categorical(X[:, 1].round() % 3)
    return pd.DataFrame({7: X[:, 2], 3: size, 5: sign, 1: X[:, 3]})


@pytest.mark.parametrize(
    "X", [X, sparse.csr_matrix(X), mixed_frame()], ids=["array", "sparse", "frame"]
)
def test_boosters_on_threads_give_the_serial_result(X):
    models = random_boosters()
    assert all(releases_gil(fw.as_classifier(model)) for model in models.values())
    threaded, serial = (fw.evaluate(models, X, y, test="5x2F", n_jobs=n) for n in (-1, 1))
    assert_same(threaded, serial)


def noisy_objective(truth, margins):
    return margins - truth + np.random.random(), np.ones_like(margins)  # noqa: NPY002


@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(objective=noisy_objective),
        XGBClassifier(callbacks=[LearningRateScheduler(lambda round: 0.1)]),
        type("Mine", (XGBClassifier,), {})(),
        LGBMClassifier(objective=noisy_objective),
        foldwise_xgboost.NativeClassifier({}, 3, obj=noisy_objective),
        foldwise_lightgbm.NativeClassifier({}, 3, callbacks=list),
        make_pipeline(StandardScaler(), XGBClassifier()),
    ],
)
def test_a_booster_with_code_of_the_users_keeps_a_process_to_itself(model):
    assert not releases_gil(fw.as_classifier(model))


MEETING = threading.Barrier(3)


class Meets(NearestMean):
    releases_gil = True

    def fit(self, X, y, sample_weight=None):
        MEETING.wait(PATIENCE)
        super().fit(X, y, sample_weight)


def test_every_core_gets_a_thread():
    folds = fw.Folds.stratified(y, 1, 3)
    met, plain = (fw.evaluate({"it": it}, X, y, folds=folds) for it in (Meets(), NearestMean()))
    assert_same(met, plain)


def test_one_model_that_may_draw_on_a_global_generator_rules_out_more_threads(tmp_path):
    class Notes(NearestMean):
        def fit(self, X, y, sample_weight=None):
            (tmp_path / f"{os.getpid()} {threading.get_ident()}").touch()
            super().fit(X, y, sample_weight)

    free = type("Free", (Notes,), {"releases_gil": True})
    fw.evaluate([Notes(), free()], X, y)
    assert len(list(tmp_path.glob(f"{os.getpid()} *"))) == 1


def test_an_error_in_one_thread_stops_the_others(tmp_path):
    class Spins(Endless):
        releases_gil = True

    class Fails(NearestMean):
        releases_gil = True

        def fit(self, X, y, sample_weight=None):
            wait_until(lambda: lines(tmp_path / "log"))
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fw.evaluate([Spins(tmp_path / "log"), Fails()], X, y, folds=few_folds(y))
    wait_until_quiet(tmp_path / "log")
