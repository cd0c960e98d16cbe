"""The ways in which LightGBM, in particular, can make a comparison unfair."""

import copy
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import make_classification

from foldwise.adapting import FitContext, as_classifier
from foldwise.errors import FoldwiseWarning
from foldwise_lightgbm import NativeClassifier

X, Y = make_classification(240, 5, flip_y=0.3, random_state=0)
THREE = Y + (X[:, 0] > 0.5)
QUIET = {"verbose": -1, "n_jobs": 1}
BINARY = {"objective": "binary", "num_leaves": 4, "eta": 0.3, **QUIET}
COPIES = {
    "live": lambda booster: booster,
    "pickled": lambda booster: pickle.loads(pickle.dumps(booster)),
    "deep copy": copy.deepcopy,
    "text": lambda booster: lightgbm.Booster(model_str=booster.model_to_string()),
}
copies = pytest.mark.parametrize("keep", COPIES.values(), ids=list(COPIES))


def scores_of(model, y=Y, X=X, **context):
    return as_classifier(model).for_fold(FitContext(**context)).fit(X, y).predict_scores(X)


def train(params, X=X, y=Y, rounds=4, **dataset):
    return lightgbm.train(params, lightgbm.Dataset(X, y, **dataset), rounds)


def logistic(y, margins):
    p = expit(margins)
    return p - y, p * (1 - p)


@pytest.mark.parametrize(
    "params",
    [
        {"num_iterations": 3},
        {"num_trees": 3, "min_data": 5},
        {"sigmoid": 2},
        {"boosting_type": "dart", "random_seed": 3},
        {"subsample": 0.5, "subsample_freq": 1, "bagging_seed": 9},
        {"objective": "binary", "application": "xentropy"},
        {"objective": "multiclass", "num_classes": 2},
        {"class_weight": "balanced"},
    ],
    ids=str,
)
def test_settings_in_any_spelling_act_as_in_lightgbm(params):
    model = LGBMClassifier(n_estimators=6, **params, **QUIET)
    assert_array_equal(scores_of(model, seed=5), model.fit(X, Y).predict_proba(X))


def test_class_weights_are_keyed_by_the_users_labels():
    y = np.array([1, 2])[Y]
    model = LGBMClassifier(n_estimators=4, class_weight={1: 5, 2: 1}, **QUIET)
    expected = model.fit(X, y).predict_proba(X)
    assert_array_equal(scores_of(model, y), expected)
    assert_array_equal(scores_of(model.set_params(class_weight={1: 5, 2: 1, 3: 9}), y), expected)
    with pytest.raises(ValueError, match="keyed by the labels"):
        scores_of(model.set_params(class_weight={0: 5, 1: 1}), y)


@pytest.mark.filterwarnings("error")
def test_a_custom_objective_gives_labels_and_margins():
    wrapper = LGBMClassifier(n_estimators=4, objective=logistic, **QUIET)
    native = NativeClassifier({"objective": lambda f, data: logistic(data.get_label(), f)}, 4)
    margins = wrapper.fit(X, Y).booster_.predict(X)
    for adapted in map(as_classifier, (wrapper, native)):
        assert adapted.score_kind == "margin"
        labels, scores = adapted.fit(X, Y + 1).predict_with_scores(X)
        assert_allclose(scores, np.column_stack([-margins, margins]))
        assert_array_equal(labels, 1 + (margins > 0))


def test_one_against_all_probabilities_sum_to_one():
    model = LGBMClassifier(n_estimators=9, objective="multiclassova", **QUIET)
    own = model.fit(X, THREE).predict_proba(X)
    assert_allclose(scores_of(model, THREE), own / own.sum(axis=1, keepdims=True))


def test_fits_are_repeatable_and_on_one_thread():
    threads = {"n_jobs": -1, "num_threads": 8, "nthread": 4}
    wrapper = as_classifier(LGBMClassifier(n_estimators=1, **threads)).fit(X, Y).model_.booster_
    for booster in (wrapper, NativeClassifier(threads, 1).fit(X, Y).model_):
        text = booster.model_to_string()
        assert "[num_threads: 1]" in text and "[deterministic: 1]" in text
        assert "[force_col_wise: 1]" in text or "[force_row_wise: 1]" in text


def test_a_misspelt_parameter_is_named():
    with pytest.warns(FoldwiseWarning, match="no parameter num_leafs"):
        as_classifier(LGBMClassifier(num_leafs=3))


def test_a_subclass_keeps_its_arguments_and_its_predict():
    class Eager(LGBMClassifier):
        def __init__(self, threshold=0.5, **kwargs):
            self.threshold = threshold
            super().__init__(**kwargs)

        def predict(self, X):
            return (self.predict_proba(X)[:, 1] > self.threshold).astype(int)

    own = Eager(0.4, n_estimators=4, **QUIET).fit(X, Y)
    assert_array_equal(as_classifier(own).fit(X, Y).predict(X), own.predict(X))


def test_native_rounds_replace_an_alias_with_a_warning():
    with pytest.warns(FoldwiseWarning, match="rounds=3"):
        assert NativeClassifier({"n_iter": 60}, 3).fit(X, Y).model_.current_iteration() == 3


def test_native_class_weights_are_refused():
    with pytest.raises(ValueError, match="class_weight"):
        NativeClassifier({"class_weight": "balanced"}, 3)


def test_native_callbacks_are_fresh_and_silent(capfd):
    history, steps = {}, [0]

    def count(env):
        steps[0] += 1
        assert steps[0] == env.iteration + 1

    callbacks = [lightgbm.early_stopping(3), lightgbm.record_evaluation(history), count]
    model = NativeClassifier({}, 200, callbacks=callbacks).fit(X, Y).fit(X, Y)
    expected = scores_of(NativeClassifier({}, 200, early_stopping_rounds=3))
    assert_array_equal(model.predict_scores(X), expected)
    assert (history, steps, capfd.readouterr().out) == ({}, [0], "")


@copies
@pytest.mark.filterwarnings("error")
def test_a_booster_is_a_template(keep):
    expected = train(BINARY, y=1 - Y).predict(X)
    assert_array_equal(scores_of(keep(train(BINARY)), 2 - Y)[:, 1], expected)


@copies
def test_a_boosters_seeds_follow_the_fold_unless_they_were_set(keep):
    sampled = {**BINARY, "bagging_fraction": 0.5, "bagging_freq": 1}
    expected = train({**sampled, "seed": 7}).predict(X)
    assert_array_equal(scores_of(keep(train(sampled)), seed=7)[:, 1], expected)
    assert_array_equal(scores_of(keep(train({**sampled, "seed": 7})), seed=1)[:, 1], expected)


@copies
def test_a_round_count_chosen_on_other_rows_is_chosen_again(keep):
    data = lightgbm.Dataset(X[:160], Y[:160])
    stop = [lightgbm.early_stopping(2, verbose=False)]
    held = [data.create_valid(X[160:], Y[160:])]
    booster = lightgbm.train(BINARY, data, 300, valid_sets=held, callbacks=stop)
    with pytest.warns(FoldwiseWarning, match="stops early by itself"):
        scores = scores_of(keep(booster))
    assert_array_equal(scores, scores_of(NativeClassifier(BINARY, 300, early_stopping_rounds=10)))


@copies
def test_a_booster_with_a_custom_objective_is_refused(keep):
    booster = train({**QUIET, "objective": lambda f, data: logistic(data.get_label(), f)})
    with pytest.raises(ValueError, match="NativeClassifier"):
        as_classifier(keep(booster))


def test_a_regression_booster_is_refused():
    with pytest.raises(ValueError, match="must be a classifier"):
        as_classifier(train(QUIET))


LEVELS = np.where(Y == 1, np.arange(240) % 3 * 2, np.arange(240) % 3 * 2 + 1)
CODED = np.column_stack([X[:, 0], LEVELS])


@copies
def test_a_boosters_categorical_columns_are_found_by_name(keep):
    frame = pd.DataFrame(CODED, columns=["x", "the kind"])
    booster = keep(train(BINARY, frame, categorical_feature=["the kind"]))
    assert as_classifier(booster).fit(frame[["the kind", "x"]], Y).columns_.categorical == (0,)
    assert as_classifier(booster).fit(frame[["x"]], Y).columns_.categorical == ()


@copies
def test_a_boosters_categorical_positions_hold_only_for_the_same_columns(keep):
    booster = keep(train(BINARY, CODED, categorical_feature=[1]))
    assert_array_equal(scores_of(booster, X=CODED)[:, 1], booster.predict(CODED))
    with pytest.raises(ValueError, match="categorical="):
        scores_of(booster)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("setting", [[1], "1", "name:kind", ["kind"]])
def test_categorical_feature_among_the_parameters(setting):
    frame = pd.DataFrame(CODED, columns=["x", "kind"])
    scores = scores_of(NativeClassifier({**BINARY, "cat_feature": setting}, 4), X=frame)
    assert_array_equal(scores[:, 1], train(BINARY, CODED, categorical_feature=[1]).predict(CODED))
