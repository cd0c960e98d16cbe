"""Nothing that a scikit-learn model learned earlier reaches a fold."""

import functools
import pickle
import warnings

import cloudpickle
import numpy as np
import pytest
import torch
import xgboost
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from foldwise.adapting import as_classifier
from foldwise.errors import FoldwiseWarning

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(100, 5)), RNG.integers(2, size=100)
MEMORISED = DecisionTreeClassifier().fit(X, Y)
FROZEN = FrozenEstimator(MEMORISED)
BOOSTER = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, Y), 1)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5, warm_start=True),
        SGDClassifier(warm_start=True),
        GradientBoostingClassifier(n_estimators=3, init=MEMORISED, warm_start=True),
        make_pipeline(SelectKBest(k=2), DecisionTreeClassifier()),
        GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [MEMORISED]}, cv=2),
        VotingClassifier([("m", MEMORISED)], voting="soft"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_trained_model_is_only_a_template(model):
    trained = clone(model).fit(X, Y)
    before = pickle.dumps(trained)
    adapted = as_classifier(trained)
    assert b"n_features_in_" not in cloudpickle.dumps(adapted)
    scores = adapted.fit(X[50:], Y[50:]).fit(X[:50], Y[:50]).predict_scores(X)
    assert_array_equal(scores, as_classifier(model).fit(X[:50], Y[:50]).predict_scores(X))
    assert pickle.dumps(trained) == before


class KeepsItself(DecisionTreeClassifier):
    def __sklearn_clone__(self):
        return self


class Holder(ClassifierMixin, BaseEstimator):
    def __init__(self, held):
        self.held = held

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


class Callable:
    def __init__(self, model):
        self.model = model

    def __call__(self, X):
        return self.model.predict_proba(X)


def after(function):
    return make_pipeline(FunctionTransformer(function), GaussianNB())


def apply(model, X):
    return model.predict_proba(X)


LEAKS = {
    "frozen": FROZEN,
    "frozen step": make_pipeline(PCA(), FROZEN),
    "frozen in calibration": CalibratedClassifierCV(FROZEN),
    "frozen candidate": GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [FROZEN]}),
    "frozen selector": make_pipeline(SelectFromModel(FROZEN), GaussianNB()),
    "frozen init": GradientBoostingClassifier(init=FROZEN),
    "own clone": KeepsItself().fit(X, Y),
    "bound method": after(MEMORISED.predict_proba),
    "lambda": after(lambda X: MEMORISED.predict_proba(X)),
    "list in lambda": after(lambda X, models=[MEMORISED]: models[0].predict_proba(X)),
    "partial": after(functools.partial(apply, MEMORISED)),
    "callable object": after(Callable(MEMORISED)),
    "booster parameter": Holder(BOOSTER),
    "booster in lambda": after(lambda X: BOOSTER.inplace_predict(X)),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_model_that_stays_fitted_is_refused(name):
    with pytest.raises(ValueError, match=r"holds a fitted \w+ .* Pass the"):
        as_classifier(LEAKS[name])


@pytest.mark.parametrize(
    "model",
    [
        StackingClassifier([("m", MEMORISED)], cv="prefit"),
        make_pipeline(SelectFromModel(MEMORISED, prefit=True), GaussianNB()),
    ],
)
def test_prefit_is_refused(model):
    with pytest.raises(ValueError, match="prefit"):
        as_classifier(model)


@pytest.mark.parametrize("cv", [list(KFold(2).split(X)), KFold(2).split(X), PredefinedSplit(Y)])
def test_inner_splits_of_particular_rows_are_refused(cv):
    with pytest.raises(ValueError, match="fixed list of rows"):
        as_classifier(GridSearchCV(GaussianNB(), {"var_smoothing": [1]}, cv=cv))


def test_a_built_network_as_a_parameter_is_refused():
    with pytest.raises(ValueError, match="built Linear"):
        as_classifier(Holder(torch.nn.Linear(2, 2)))


PRETRAINED = PCA(2).fit(RNG.normal(size=(30, 5)))


@pytest.mark.parametrize(
    "step",
    [
        FrozenEstimator(PRETRAINED),
        make_column_transformer((FrozenEstimator(PRETRAINED), list(range(5)))),
        FunctionTransformer(PRETRAINED.transform),
    ],
)
@pytest.mark.parametrize("weights", [None, 1 + Y / 2])
def test_a_pretrained_transformer_is_kept_with_a_warning(step, weights):
    with pytest.warns(FoldwiseWarning, match="fitted PCA"):
        adapted = as_classifier(make_pipeline(step, GaussianNB()))
    reduced = PRETRAINED.transform(X)
    expected = GaussianNB().fit(reduced, Y, weights).predict_proba(reduced)
    np.testing.assert_allclose(adapted.fit(X, Y, weights).predict_scores(X), expected)


def test_a_function_that_refits_a_model_is_no_leak():
    def importances(X, y):
        return clone(MEMORISED).fit(X, y).feature_importances_

    with warnings.catch_warnings(action="error"):
        adapted = as_classifier(make_pipeline(SelectKBest(importances, k=2), GaussianNB()))
    assert adapted.fit(X, Y).model_.n_features_in_ == 2


def test_a_mutable_parameter_is_new_in_every_fit():
    class Hoarder(Holder):
        def fit(self, X, y):
            self.held["rows"].append(len(X))
            return self

    model = Hoarder({"rows": []})
    assert as_classifier(model).fit(X, Y).fit(X[:9], Y[:9]).model_.held == {"rows": [9]}
    assert model.held == {"rows": []}
