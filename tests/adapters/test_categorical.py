"""Categorical columns: how they are found, encoded, and passed to each kind of model."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import foldwise_lightgbm
import foldwise_xgboost
from foldwise.adapting import FitContext, OneHot, as_classifier, categorical_columns, take_rows
from foldwise.errors import FoldwiseWarning

RNG = np.random.default_rng(0)
CODES, NOISE = RNG.integers(6, size=400), RNG.normal(size=400)
Y = CODES % 2
TEXT = np.array(list("abcdef"))[CODES]
FRAME = pd.DataFrame({"kind": TEXT, "x": NOISE})
MATRIX = np.column_stack([CODES, NOISE])


def fitted(model, X, declared=None):
    return as_classifier(model).for_fold(FitContext(categorical=declared)).fit(X, Y)


def test_which_pandas_columns_are_categorical():
    frame = pd.DataFrame(
        {
            "text": ["a", "b"],
            "string": pd.array(["a", None], "string"),
            "arrow": pd.array(["a", None], pd.ArrowDtype(pa.string())),
            "object": np.array([1, "b"], object),
            "category": pd.Categorical([0.5, 1.5]),
            "declared": [1, 2],
            "nullable": pd.array([1, None], "Int64"),
            "flag": [True, False],
            "decimal": [Decimal("0.5"), None],
            "boxed": np.array([1, 2.5], object),
        }
    )
    assert categorical_columns(frame, (5,)) == (0, 1, 2, 3, 4, 5)
    encoded = OneHot(range(6)).fit(frame).transform(frame)
    assert_array_equal(encoded[:, -4:], [[1, 1, 0.5, 1], [np.nan, 0, np.nan, 2.5]])


def test_which_other_columns_are_categorical():
    frame = pl.DataFrame({"x": [1], "text": ["a"], "kind": pl.Series(["a"], dtype=pl.Categorical)})
    assert categorical_columns(frame, None) == categorical_columns(frame.to_arrow(), ()) == (1, 2)
    assert categorical_columns(MATRIX, None) == categorical_columns(["some text"], None) == ()


def rows_as(container, rows):
    if container in (pd.DataFrame, pl.DataFrame, pa.table):
        return container({"x": [row[0] for row in rows], "kind": [row[1] for row in rows]})
    return rows if container is list else np.array(rows, dtype=object)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table, list, np.array])
def test_levels_come_from_the_training_rows(container):
    train = rows_as(container, [[0.5, "b"], [1.5, "a"], [2.5, None]])
    test = rows_as(container, [[None, "a"], [4.5, "new"], [5.5, None]])
    expected = [[np.nan, 1, 0, 0], [4.5, 0, 0, 0], [5.5, 0, 0, 1]]
    assert_array_equal(OneHot([1]).fit(train).transform(test), expected)


def test_a_missing_value_first_met_in_the_test_rows():
    encoder = OneHot([0]).fit(np.array([[1], [2]]))
    assert_array_equal(encoder.transform(np.array([[np.nan], [2.0]])), [[0, 0], [0, 1]])


def test_a_column_with_no_value_in_training():
    encoder = OneHot([0]).fit([[None], [None]])
    assert_array_equal(encoder.transform([["a"], [None]]), [[0], [1]])


def test_sparse_input_stays_sparse_and_zero_is_a_level():
    encoded = OneHot([0]).fit(sparse.csr_array(MATRIX)).transform(sparse.csr_array(MATRIX))
    assert_array_equal(encoded.toarray(), np.column_stack([np.eye(6)[CODES], NOISE]))


@pytest.mark.parametrize("column", [["a", "b"], pd.to_datetime(["2020-01-01", "2021-01-01"])])
def test_a_column_that_is_neither_is_named(column):
    frame = pd.DataFrame({"kind": [1, 2], "odd": column})
    with pytest.raises(ValueError, match="Column 'odd' of X must be numeric or categorical"):
        OneHot([0]).fit(frame).transform(frame)


def test_images_have_no_columns():
    with pytest.raises(ValueError, match=r"shape \(2, 2, 2\)"):
        OneHot([0]).fit(np.zeros((2, 2, 2)))


@pytest.mark.parametrize("repeats", [1, 2])
def test_an_identifier_column_takes_linear_memory(repeats):
    ids = pd.DataFrame({"id": [f"row{at // repeats}" for at in range(20_000)]})
    tracemalloc.start()
    try:
        with pytest.warns(FoldwiseWarning, match="'id' of X has too many levels"):
            OneHot([0]).fit(ids).transform(ids)
        exact = OneHot([0], allow_sparse=True).fit(ids).transform(ids)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert exact.shape == (20_000, 20_000 // repeats)
    assert peak < 60e6


TREE = DecisionTreeClassifier(random_state=0)
XGB = XGBClassifier(n_estimators=9, n_jobs=1, max_depth=1)
LGBM = LGBMClassifier(n_estimators=9, n_jobs=1, verbose=-1, max_depth=1, min_data_per_group=9)
HISTOGRAM = HistGradientBoostingClassifier(max_iter=9, max_depth=1)
OWN = make_pipeline(make_column_transformer((OneHotEncoder(handle_unknown="ignore"), [0])), TREE)
MODELS = {
    "tree": TREE,
    "linear": LogisticRegression(),
    "xgboost": XGB,
    "lightgbm": LGBM,
    "native xgboost": foldwise_xgboost.NativeClassifier({"max_depth": 1}, 9),
    "native lightgbm": foldwise_lightgbm.NativeClassifier({"min_data_per_group": 9}, 9),
    "histogram": HISTOGRAM,
    "one step": make_pipeline(LogisticRegression()),
    "bagging": BaggingClassifier(LogisticRegression(), 2),
    "search": GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
    "booster search": GridSearchCV(XGB, {"eta": [0.5]}, cv=2),
    "calibrated": CalibratedClassifierCV(HISTOGRAM, cv=2),
    "committee": VotingClassifier(
        [("a", LogisticRegression()), ("b", XGB), ("c", HISTOGRAM)], voting="soft"
    ),
    "model search": GridSearchCV(
        Pipeline([("m", XGB)]), {"m": [XGB, LogisticRegression()]}, cv=2, error_score="raise"
    ),
}
TABLES = {
    "text": (FRAME, None),
    "category": (FRAME.astype({"kind": "category"}), None),
    "polars": (pl.DataFrame({"kind": TEXT, "x": NOISE}), None),
    "declared in a frame": (pd.DataFrame(MATRIX), (0,)),
    "declared in an array": (MATRIX * [-0.5, 1], (0,)),
    "declared in lists": ([[kind, x] for kind, x in zip(TEXT.tolist(), NOISE, strict=True)], (0,)),
    "declared in a sparse matrix": (sparse.csr_matrix(MATRIX), (0,)),
}


@pytest.mark.parametrize(
    ("name", "table"),
    [
        (name, table)
        for name in MODELS
        for table in TABLES
        if "sparse" not in table or name not in ("histogram", "calibrated", "committee")
    ],
)
def test_a_bare_model_learns_from_categories_and_survives_a_new_level(name, table):
    X, declared = TABLES[table]
    seen = np.flatnonzero(CODES < 5)
    model = as_classifier(MODELS[name]).for_fold(FitContext(categorical=declared))
    labels, scores = model.fit(take_rows(X, seen), Y[seen]).predict_with_scores(X)
    # No threshold on the level numbers separates odd from even.
    assert_array_equal(labels[seen], Y[seen])
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("model", [clone(XGB).set_params(enable_categorical=True), LGBM, HISTOGRAM])
@pytest.mark.parametrize("ordered", [False, True])
def test_native_support_gives_the_frameworks_own_answers(model, ordered):
    dtype = pd.CategoricalDtype(list("fcadbez"), ordered=ordered)
    frame = FRAME.astype({"kind": dtype}).mask(np.outer(NOISE > 1.5, [True, False]))
    expected = clone(model).fit(frame, Y).predict_proba(frame)
    assert_array_equal(fitted(model, frame).predict_scores(frame), expected)


@pytest.mark.parametrize("model", [XGB, LGBM, HISTOGRAM])
def test_text_is_read_as_the_category_dtype_would_be(model):
    typed = FRAME.astype({"kind": "category"})
    expected = fitted(model, typed).predict_scores(typed)
    assert_array_equal(fitted(model, FRAME).predict_scores(FRAME), expected)
    reordered = FRAME.astype({"kind": pd.CategoricalDtype(list("fedcba"))})
    assert_array_equal(fitted(model, typed).predict_scores(reordered), expected)


def test_one_hot_equals_a_pipeline_that_encodes():
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    expected = make_pipeline(columns, LogisticRegression()).fit(FRAME, Y).predict_proba(FRAME)
    assert_allclose(fitted(LogisticRegression(), FRAME).predict_scores(FRAME), expected)


def test_histogram_boosting_takes_more_levels_than_it_has_bins():
    frame = FRAME.assign(id=[f"row{at}" for at in range(400)])
    model = clone(HISTOGRAM).set_params(monotonic_cst={"x": 1})
    with pytest.warns(FoldwiseWarning, match="'id'"):
        assert_array_equal(fitted(model, frame).predict(frame), Y)


def test_categorical_naive_bayes_gets_level_numbers():
    model = fitted(CategoricalNB(), FRAME[["kind"]])
    assert_array_equal(model.predict(FRAME[["kind"]]), Y)
    assert_allclose(model.predict_scores(pd.DataFrame({"kind": ["new", None]})), 0.5, atol=0.01)


@pytest.mark.parametrize("declared", [None, (0,)])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: m,
        lambda m: GridSearchCV(m, {}, cv=2),
        lambda m: VotingClassifier([("own", m), ("bare", TREE)]),
    ],
    ids=["alone", "search", "committee"],
)
def test_a_users_pipeline_receives_the_frame_untouched(wrap, declared):
    def same(X):
        pd.testing.assert_frame_equal(X, FRAME.loc[X.index])
        return X

    model = wrap(make_pipeline(FunctionTransformer(same), OWN))
    assert_array_equal(fitted(model, FRAME, declared).predict(FRAME), Y)


def test_a_declaration_reaches_a_pipeline_that_knows_only_numbers():
    model = make_pipeline(StandardScaler(), LogisticRegression())
    assert_array_equal(fitted(model, MATRIX, (0,)).predict(MATRIX), Y)


def test_a_booster_after_a_step_reads_its_categories():
    model = make_pipeline(FunctionTransformer(lambda X: X[["x", "kind"]]), XGB)
    assert fitted(model, FRAME, (0,)).model_.fitted_.columns_.categorical == (1,)


def test_an_unknown_estimator_gets_only_declared_columns_encoded():
    class Shape(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.shape_ = X.shape
            return self

        def predict(self, X):
            return Y

    class Bayes(GaussianNB):
        pass

    assert fitted(Shape(), FRAME).model_.shape_ == (400, 2)
    assert fitted(Shape(), FRAME, (0,)).model_.shape_ == (400, 7)
    assert fitted(Bayes(), FRAME).model_.n_features_in_ == 7
