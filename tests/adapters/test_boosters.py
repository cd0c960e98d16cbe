"""What holds for XGBoost and LightGBM alike, in both of their interfaces."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import foldwise_lightgbm
import foldwise_xgboost
from foldwise.adapting import FitContext, as_classifier, validation_split

X, CODES = make_classification(240, 5, n_informative=3, n_classes=3, flip_y=0.3, random_state=0)
Y = np.array(["b", "c", "d"])[CODES]
WEIGHTS = np.random.default_rng(0).uniform(0.1, 1.9, len(Y))
GROUPS = np.arange(len(Y)) // 6


def xgb(rounds=5, **params):
    return XGBClassifier(n_estimators=rounds, **{"n_jobs": 1, **params})


def lgbm(rounds=5, **params):
    return LGBMClassifier(n_estimators=rounds, **{"n_jobs": 1, "verbose": -1, **params})


def xgb_native(rounds=5, **params):
    return foldwise_xgboost.NativeClassifier(params, rounds)


def lgbm_native(rounds=5, **params):
    return foldwise_lightgbm.NativeClassifier(params, rounds)


WRAPPER_OF = {xgb: xgb, lgbm: lgbm, xgb_native: xgb, lgbm_native: lgbm}
every = pytest.mark.parametrize("make", list(WRAPPER_OF))
wrappers = pytest.mark.parametrize("make", [xgb, lgbm])


def fitted(model, X=X, y=Y, weights=None, **context):
    return as_classifier(model).for_fold(FitContext(**context)).fit(X, y, weights)


@every
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("names", [["no", "yes"], [1, 2], [-1, 1], [False, True], [0, 2, 7]])
def test_any_labels_give_the_frameworks_own_answers(make, names, weights):
    codes, names = CODES % len(names), np.array(names)
    own = WRAPPER_OF[make]().fit(X, codes, sample_weight=weights)
    labels, scores = fitted(make(), y=names[codes], weights=weights).predict_with_scores(X)
    assert labels.dtype == names.dtype
    assert_array_equal(labels, names[own.predict(X)])
    assert_array_equal(scores, own.predict_proba(X))


@every
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_any_column_names(make, frame):
    table = frame(dict(zip(["a[0]", "b<1", 'c:"d",', "e f", "e_f"], X.T, strict=True)))
    assert_array_equal(
        fitted(make(), table).predict_scores(table), fitted(make()).predict_scores(X)
    )


@every
def test_reordered_columns_are_refused(make):
    table = pd.DataFrame(X, columns=list("abcde"))
    with pytest.raises(ValueError, match="in that order"):
        fitted(make(), table).predict(table[list("edcba")])


@every
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array])
def test_sparse_counts_stay_sparse(make, container):
    counts = X.clip(min=0).round().astype(np.int64)
    floats = sparse.csr_matrix(counts, dtype=float)
    expected = WRAPPER_OF[make]().fit(floats, CODES).predict_proba(floats)
    assert_array_equal(
        fitted(make(), container(counts)).predict_scores(container(counts)), expected
    )


@every
def test_an_unset_seed_follows_the_fold_and_a_set_one_does_not(make):
    def scores(fold, **params):
        return fitted(make(colsample_bytree=0.4, **params), seed=fold).predict_scores(X)

    assert_array_equal(scores(1), scores(1))
    assert not np.array_equal(scores(1), scores(2))
    assert_array_equal(scores(1, random_state=2), scores(2))
    assert_array_equal(scores(1, random_state=3, seed=2), scores(2))


@every
def test_a_generator_as_seed_is_not_advanced(make):
    model = make(colsample_bytree=0.4, random_state=np.random.RandomState(0))
    before = pickle.dumps(model)
    assert_array_equal(*(fitted(model, seed=seed).predict_scores(X) for seed in (1, 2)))
    assert pickle.dumps(model) == before


@every
@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
def test_early_stopping_validates_inside_the_training_fold(make, groups):
    kept, held = validation_split(CODES, 0.1, groups=groups, seed=4)
    own = WRAPPER_OF[make](200, early_stopping_rounds=3)
    if isinstance(own, XGBClassifier):
        validation = {"eval_set": [(X[held], CODES[held])]}
        validation |= {"sample_weight_eval_set": [WEIGHTS[held]], "verbose": False}
    else:
        validation = {"eval_set": [(X[held], CODES[held])], "eval_sample_weight": [WEIGHTS[held]]}
    with warnings.catch_warnings(action="ignore"):  # LightGBM 4.7 deprecates eval_set.
        own.fit(X[kept], CODES[kept], sample_weight=WEIGHTS[kept], **validation)
    ours = fitted(make(200, early_stopping_rounds=3), weights=WEIGHTS, groups=groups, seed=4)
    assert (own.best_iteration if isinstance(own, XGBClassifier) else own.best_iteration_) < 100
    assert_array_equal(ours.predict_scores(X), own.predict_proba(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(n_estimators=9, early_stopping_rounds=2),
        LGBMClassifier(n_estimators=9, early_stopping_rounds=2),
        xgb_native(early_stopping_rounds=2),
        lgbm_native(early_stopping_rounds=2),
        make_pipeline(StandardScaler(), LGBMClassifier(n_estimators=2)),
    ],
)
def test_silent_by_default(model, capfd):
    fitted(model).predict_with_scores(X)
    assert capfd.readouterr() == ("", "")


@every
def test_a_refit_discards_classes_and_trees(make):
    two = Y != "c"
    again = as_classifier(make()).fit(X, Y).fit(X[two], Y[two])
    assert_array_equal(again.predict_scores(X), fitted(make(), X[two], Y[two]).predict_scores(X))


@wrappers
def test_a_model_trained_on_three_classes_is_a_template_for_two(make):
    trained, two = make().fit(X, CODES), Y != "c"
    adapted = as_classifier(trained)
    assert len(pickle.dumps(adapted)) < len(pickle.dumps(trained)) / 3
    expected = fitted(make(), X[two], Y[two]).predict_scores(X)
    assert_array_equal(adapted.fit(X[two], Y[two]).predict_scores(X), expected)


@wrappers
@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: make_pipeline(StandardScaler(), m),
        lambda m: GridSearchCV(m, {"max_depth": [1, 3]}, cv=2),
        lambda m: GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [m], "m__max_depth": [2]}),
        lambda m: CalibratedClassifierCV(m, cv=2),
        lambda m: StackingClassifier([("m", m)], cv=2),
        lambda m: BaggingClassifier(m, 2, random_state=0),
        lambda m: OneVsRestClassifier(m),
        lambda m: make_pipeline(SelectFromModel(m), GaussianNB()),
    ],
    ids=["pipeline", "search", "candidate", "calibrated", "stack", "bagging", "ovr", "selector"],
)
def test_inside_scikit_learn_any_labels_give_its_own_answers(make, wrap):
    model = wrap(make())
    own = clone(model).fit(X, CODES)
    labels, scores = fitted(model).predict_with_scores(X)
    assert_array_equal(labels, np.unique(Y)[own.predict(X)])
    assert_allclose(scores, own.predict_proba(X), rtol=1e-6)


@every
@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: GridSearchCV(m, {}, cv=2)])
def test_inside_a_pipeline_seed_weights_and_groups_arrive(make, wrap):
    model = make(50, colsample_bytree=0.4, early_stopping_rounds=2)
    inside = wrap(make_pipeline(FunctionTransformer(), model))
    context = {"weights": WEIGHTS, "groups": GROUPS, "seed": 3}
    expected = fitted(model, **context).predict_scores(X)
    assert_array_equal(fitted(inside, **context).predict_scores(X), expected)


def test_a_booster_in_a_committee_that_encodes_columns_keeps_the_folds_seed():
    frame = pd.DataFrame(X).assign(kind=np.where(X[:, 0] > 0, "a", "b")).rename(columns=str)
    member = make_pipeline(FunctionTransformer(), xgb(colsample_bytree=0.4))
    committee = VotingClassifier([("a", member), ("b", GaussianNB())], voting="soft")
    first, second = (fitted(committee, frame, seed=s).predict_scores(frame) for s in (1, 2))
    assert not np.array_equal(first, second)


def test_a_search_cannot_tune_what_has_no_parameters():
    search = GridSearchCV(make_pipeline(xgb_native()), {"nativeclassifier__eta": [1]}, cv=2)
    with pytest.raises(ValueError, match="List whole models"):
        fitted(search)


@every
def test_an_objective_that_does_not_classify_is_refused(make):
    with pytest.raises(ValueError, match="objective must be"):
        as_classifier(make(objective="rank:pairwise"))


@pytest.mark.parametrize("model", [XGBRegressor(), LGBMRegressor()])
def test_regressors_are_refused(model):
    with pytest.raises(TypeError, match="must be a classifier"):
        as_classifier(model)


@pytest.mark.parametrize(
    "model", [xgb_native(objective="binary:logistic"), lgbm_native(objective="binary")]
)
def test_a_binary_objective_is_refused_for_three_classes(model):
    with pytest.raises(ValueError, match="needs two classes"):
        fitted(model)


@pytest.mark.parametrize("package", [foldwise_xgboost, foldwise_lightgbm])
def test_native_arguments_are_checked(package):
    with pytest.raises(ValueError, match="rounds must be"):
        package.NativeClassifier({}, 0)
    with pytest.raises(TypeError, match="params must be"):
        package.NativeClassifier(5, {})
    with pytest.raises(ValueError, match="validation_fraction"):
        package.NativeClassifier({}, 5, validation_fraction=1)


@every
def test_one_class_is_refused(make):
    with pytest.raises(ValueError, match="at least two classes"):
        fitted(make(), y=np.zeros(len(X)))
