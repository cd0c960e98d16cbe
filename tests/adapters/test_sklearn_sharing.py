"""Pipelines that begin alike fit those steps once, and give the same results as apart."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from xgboost import XGBClassifier

from foldwise.adapting import FitContext, as_classifier, take_rows

X, Y = make_classification(90, 6, flip_y=0.2, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 1.9, 60)
TRAIN, TEST = np.arange(60), np.arange(60, 90)
CALLS = []


class Counted(StandardScaler):
    def fit(self, X, y=None, sample_weight=None):
        CALLS.append("fit")
        return super().fit(X, y, sample_weight)

    def transform(self, X):
        CALLS.append(len(X))
        return super().transform(X)


def run(models, shared, X=X, weights=None):
    results = []
    for model in models:
        np.random.seed(5)  # noqa: NPY002
        adapted = as_classifier(model).for_fold(FitContext(seed=5, shared=shared))
        adapted.fit(take_rows(X, TRAIN), Y[TRAIN], weights if adapted.accepts_weights else None)
        results.append(adapted.predict_with_scores(take_rows(X, TEST))[1])
    return results


def key(*steps):
    return as_classifier(make_pipeline(*steps)).sharing_key()


def test_equal_leading_steps_run_once_whatever_their_names():
    models = [
        Pipeline([("a", Counted()), ("b", GaussianNB())]),
        Pipeline([("x", make_pipeline(Counted(), PCA(2))), ("y", LogisticRegression())]),
        make_pipeline(Counted(), XGBClassifier(n_estimators=2)),
    ]
    CALLS.clear()
    run(models, {})
    assert ["fit", len(TRAIN), len(TEST)] == CALLS


def test_keys_tell_settings_apart():
    scaled = key(StandardScaler(), GaussianNB())
    assert scaled == key(StandardScaler(), PCA(), LogisticRegression())
    assert scaled != key(StandardScaler(with_mean=False), GaussianNB())
    assert scaled != key(StandardScaler().set_output(transform="pandas"), GaussianNB())
    assert key(PCA(1), GaussianNB()) != key(PCA(1.0), GaussianNB())
    powers = [key(FunctionTransformer(lambda X, p=p: X**p), GaussianNB()) for p in (1, 2)]
    assert powers[0] != powers[1]
    assert key(GaussianNB()) is None


def overwrite(X):
    X *= X
    return X


def add_noise(X):
    return X + np.random.normal(size=X.shape)  # noqa: NPY002


def every_other_column(X):
    return X[:, ::2]


def family(*first):
    return [
        make_pipeline(*first, FunctionTransformer(overwrite), LogisticRegression()),
        make_pipeline(*first, LogisticRegression()),
        make_pipeline(*first, GaussianRandomProjection(2), RandomForestClassifier(3)),
        make_pipeline(
            *first, GaussianRandomProjection(2), FunctionTransformer(add_noise), GaussianNB()
        ),
        make_pipeline(*first, FunctionTransformer(overwrite), PCA(2), GaussianNB()),
    ]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "first",
    [
        [StandardScaler()],
        [StandardScaler(copy=False)],
        [StandardScaler().set_output(transform="pandas")],
        [GaussianRandomProjection(4), StandardScaler()],
        [StandardScaler(), FunctionTransformer(every_other_column)],
        [FunctionTransformer(add_noise)],
    ],
    ids=["scaler", "in place", "frames", "random", "view", "global generator"],
)
def test_sharing_changes_no_bit(first, weights):
    for models in (family(*first), family(*first)[::-1]):
        assert_array_equal(run(models, {}, weights=weights), run(models, None, weights=weights))


def test_weighted_and_unweighted_fits_are_kept_apart():
    models, shared = [make_pipeline(StandardScaler(), LogisticRegression())], {}
    run(models, shared, weights=WEIGHTS)
    assert_array_equal(run(models, shared), run(models, None))


def test_a_shared_column_transformer_on_a_frame():
    frame = pd.DataFrame(X).rename(columns=str).assign(kind=np.where(X[:, 0] > 0, "a", "b"))
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=Counted())
    models = [make_pipeline(columns, last) for last in (GaussianNB(), LogisticRegression())]
    apart = run(models, None, frame)
    CALLS.clear()
    assert_array_equal(run(models, {}, frame), apart)
    assert CALLS.count("fit") == 1


def test_other_rows_are_transformed_anew():
    model = as_classifier(make_pipeline(StandardScaler(), GaussianNB()))
    sharing = model.for_fold(FitContext(shared={})).fit(X, Y)
    rows = X[:9].copy()
    sharing.predict_scores(rows)
    rows[:] = X[9:18]
    assert_array_equal(sharing.predict_scores(rows), model.fit(X, Y).predict_scores(X[9:18]))
