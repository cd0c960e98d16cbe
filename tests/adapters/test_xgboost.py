"""The ways in which XGBoost, in particular, can make a comparison unfair."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRFClassifier
from xgboost.callback import EarlyStopping, LearningRateScheduler, TrainingCallback

from foldwise.adapting import FitContext, as_classifier
from foldwise.errors import FoldwiseWarning
from foldwise_xgboost import NativeClassifier

X, Y = make_classification(200, 5, weights=[0.75], flip_y=0.2, random_state=0)
THREE = Y + (X[:, 0] > 0.5)
SMALL = {"n_estimators": 4, "n_jobs": 1}


def scores_of(model, y=Y, X=X):
    return as_classifier(model).fit(X, y).predict_scores(X)


def logistic(y, margins):
    p = expit(margins)
    return p - y, p * (1 - p)


@pytest.mark.parametrize("objective", ["binary:logitraw", "binary:hinge", logistic])
def test_false_probabilities_are_margins_and_labels_are_the_models_own(objective):
    model = XGBClassifier(objective=objective, **SMALL)
    assert as_classifier(model).score_kind == "margin"
    labels, scores = as_classifier(model).fit(X, Y).predict_with_scores(X)
    margins = model.fit(X, Y).predict(X, output_margin=True)
    assert_array_equal(scores, np.column_stack([-margins, margins]))
    assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize("objective", ["multi:softprob", "multi:softmax"])
@pytest.mark.parametrize("y", [Y, THREE], ids=["two", "three"])
def test_multiclass_objectives_give_labels_and_probabilities(objective, y):
    params = {"objective": objective, "num_class": 3}
    data = xgboost.DMatrix(X, y)
    own = xgboost.train({**params, "num_class": y.max() + 1, "nthread": 1}, data, 4)
    expected = softmax(own.predict(data, output_margin=True), axis=1)
    for model in (XGBClassifier(**params, **SMALL), NativeClassifier(params, 4)):
        labels, scores = as_classifier(model).fit(X, y).predict_with_scores(X)
        assert_allclose(scores, expected, rtol=1e-5)
        assert_array_equal(labels, expected.argmax(axis=1))


def test_a_multiclass_metric_follows_the_objective_to_two_classes():
    trained = XGBClassifier(eval_metric="mlogloss", early_stopping_rounds=2, **SMALL)
    trained.fit(X, THREE, eval_set=[(X, THREE)], verbose=False)
    assert list(as_classifier(trained).fit(X, Y).model_.evals_result_["validation_0"]) == [
        "logloss"
    ]


def test_a_native_custom_objective():
    def objective(margins, data):
        return logistic(data.get_label(), margins)

    data = xgboost.DMatrix(X, Y)
    margins = xgboost.train({"nthread": 1}, data, 4, obj=objective).predict(data)
    for model in (
        NativeClassifier({}, 4, obj=objective),
        NativeClassifier({"objective": objective}, 4),
    ):
        assert model.score_kind == "margin"
        assert_array_equal(scores_of(model)[:, 1], margins)
        assert_array_equal(model.predict(X), margins > 0)


def test_a_native_custom_objective_with_three_classes():
    def objective(margins, data):
        p = softmax(margins, axis=1)
        return p - np.eye(3)[data.get_label().astype(int)], 2 * p * (1 - p)

    model = NativeClassifier({}, 9, obj=objective).fit(X, THREE)
    assert model.predict_scores(X).shape == (len(X), 3)
    assert (model.predict(X) == THREE).mean() > 0.85


@pytest.mark.parametrize(
    "model",
    [XGBRFClassifier(random_state=1, **SMALL), XGBClassifier(booster="gblinear", **SMALL)],
    ids=["forest", "linear"],
)
def test_other_kinds_of_booster(model):
    assert_array_equal(scores_of(model), clone(model).fit(X, Y).predict_proba(X))


def test_a_subclass_keeps_its_own_predict():
    class Eager(XGBClassifier):
        def predict(self, X):
            return (self.predict_proba(X)[:, 1] > 0.2).astype(int)

    own = Eager(**SMALL).fit(X, Y)
    assert_array_equal(as_classifier(own).fit(X, Y).predict(X), own.predict(X))


def test_a_booster_is_refused():
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, Y), 1)
    with pytest.raises(TypeError, match=r"NativeClassifier\(params, rounds\)"):
        as_classifier(booster)


def test_updating_old_trees_is_refused():
    with pytest.raises(ValueError, match="process_type"):
        as_classifier(XGBClassifier(process_type="update", updater="refresh"))


def test_rounds_in_params_must_agree():
    with pytest.raises(ValueError, match="n_estimators"):
        NativeClassifier({"n_estimators": 9}, 4)


@pytest.mark.parametrize(
    "wrap", [lambda m: m, clone, make_pipeline], ids=["loaded", "clone", "step"]
)
def test_a_base_score_learned_from_old_labels_is_dropped(tmp_path, wrap):
    XGBClassifier(**SMALL).fit(X, Y).save_model(tmp_path / "model.json")
    loaded = XGBClassifier(**SMALL)
    loaded.load_model(tmp_path / "model.json")
    with pytest.warns(FoldwiseWarning, match="base_score"):
        scores = scores_of(wrap(loaded), 1 - Y)
    assert_array_equal(scores, scores_of(XGBClassifier(**SMALL), 1 - Y))


def test_a_base_score_that_the_user_set_is_kept():
    trained = XGBClassifier(base_score=0.9, booster="gbtree", **SMALL).fit(X, Y)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(scores_of(trained), trained.predict_proba(X))


def test_no_spelling_of_the_thread_count_survives():
    for model in (
        XGBClassifier(n_estimators=1, n_jobs=4, nthread=8),
        NativeClassifier({"n_jobs": 8}, 1),
    ):
        own = as_classifier(model).for_fold(FitContext(n_threads=2)).fit(X, Y).model_
        booster = own if isinstance(own, xgboost.Booster) else own.get_booster()
        assert json.loads(booster.save_config())["learner"]["generic_param"]["nthread"] == "1"


def test_a_used_early_stopping_callback_starts_afresh():
    def model():
        stop = EarlyStopping(rounds=3, data_name="validation_1", min_delta=1e-3)
        return XGBClassifier(n_estimators=60, n_jobs=1, callbacks=[stop])

    used = model().fit(X, Y, eval_set=[(X, Y), (X, Y)], verbose=False)
    expected = scores_of(model())
    for template in (used, clone(used)):
        adapted = as_classifier(template)
        assert_array_equal(adapted.fit(X, Y).fit(X, Y).predict_scores(X), expected)
        assert 3 < adapted.model_.get_booster().num_boosted_rounds() < 60


class StopAfter(TrainingCallback):
    def __init__(self, limit):
        self.limit, self.count = limit, 0

    def after_iteration(self, model, epoch, evals_log):
        self.count += 1
        return self.count >= self.limit


def test_a_users_callback_is_fresh_for_every_fit():
    used = XGBClassifier(n_estimators=9, n_jobs=1, callbacks=[StopAfter(3)]).fit(X, Y)
    assert as_classifier(used).fit(X, Y).fit(X, Y).model_.get_booster().num_boosted_rounds() == 3
    for callbacks in (used.callbacks, lambda: [StopAfter(3)]):
        native = NativeClassifier({}, 9, callbacks=callbacks)
        assert native.fit(X, Y).fit(X, Y).model_.num_boosted_rounds() == 3
    assert used.callbacks[0].count == 3


def test_a_used_callback_that_cannot_be_rebuilt_is_refused():
    class Opaque(StopAfter):
        def __init__(self, half):
            super().__init__(2 * half)

    model = XGBClassifier(callbacks=[Opaque(1)], **SMALL)
    assert as_classifier(model).fit(X, Y).model_.get_booster().num_boosted_rounds() == 2
    with pytest.raises(ValueError, match="Opaque may hold state"):
        as_classifier(model.fit(X, Y))


def test_a_schedule_is_kept():
    trained = XGBClassifier(callbacks=[LearningRateScheduler([1, 0.1, 0.5, 0.2])], **SMALL).fit(
        X, Y
    )
    assert_array_equal(scores_of(trained), trained.predict_proba(X))


def test_constraints_follow_the_column_names():
    frame = pd.DataFrame(X, columns=["f4", "f3", "a", "f1", "f0"])
    params = {"monotone_constraints": {"f4": 1}, "interaction_constraints": [["f4", "a"], ["f0"]]}
    expected = XGBClassifier(**params, **SMALL).fit(frame, Y).predict_proba(frame)
    for model in (XGBClassifier(**params, **SMALL), NativeClassifier(params, 4)):
        assert_array_equal(scores_of(model, X=frame), expected)


def test_the_models_own_feature_types_are_kept():
    coded = np.column_stack([np.argsort(X[:, 1]) % 7, X])
    model = XGBClassifier(feature_types=["c", *"qqqqq"], enable_categorical=True, **SMALL)
    assert_array_equal(scores_of(model, X=coded), model.fit(coded, Y).predict_proba(coded))
    with pytest.raises(ValueError, match="feature_types"):
        scores_of(model)


def test_infinite_values_raise_xgboosts_own_error():
    with pytest.raises(xgboost.core.XGBoostError, match="inf"):
        scores_of(XGBClassifier(**SMALL), X=np.where(X > 2, np.inf, X))
