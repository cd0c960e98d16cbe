import enum
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import foldwise as fw
from foldwise.data.categorical import categorical_columns
from foldwise.data.labels import factorize
from toys import Constant, NearestMean, NeverFitted, blobs, spy

QUICK = {"test": "5x2F", "n_jobs": 1}
X, Y = blobs(60)
FRAME = pd.DataFrame(X, columns=list("abcd"))
WORDS = np.array(["no", "yes"])[Y]
MIXED = {"x": np.float32(X[:, 0]), "n": Y.astype(np.int8), "t": WORDS}


class Answer(enum.StrEnum):
    NO = "no"
    YES = "yes"


def losses(X, y, **options):
    return fw.compare(NearestMean(), NearestMean(1), X, y, **QUICK, **options).values1


@pytest.mark.parametrize(
    "features",
    [
        X.astype(np.float32),
        X.reshape(60, 2, 2),
        X.tolist(),
        [f"text {row}" for row in range(60)],
        sparse.csr_matrix(X),
        sparse.csc_array(X),
        pd.DataFrame(MIXED, index=np.arange(60)[::-1]).astype({"t": "category"}),
        pd.Series(WORDS),
        pl.DataFrame(MIXED),
        pl.Series(WORDS),
        pa.table(MIXED),
    ],
    ids=lambda features: type(features).__name__,
)
def test_features_reach_the_model_in_their_own_container(features):
    model, calls = spy()
    fw.evaluate([model], features, Y, **QUICK)
    received = calls[0][0]
    assert type(received) is type(features)
    assert np.shape(received)[0] == 30
    for attribute in ("dtype", "dtypes", "schema"):
        assert str(getattr(received, attribute, None)) == str(getattr(features, attribute, None))


@pytest.mark.parametrize(
    "labels",
    [
        WORDS,
        WORDS.tolist(),
        WORDS.astype(object),
        Y.astype(bool),
        Y * 2 - 1,
        Y + 1.0,
        Y[:, None],
        [Answer(word) for word in WORDS],
        pd.Series(WORDS, index=np.arange(100, 160)),
        pd.Categorical(WORDS, categories=["yes", "unused", "no"], ordered=True),
        pd.Series(Y, dtype="Int64"),
        pd.DataFrame({"y": WORDS}),
        pl.Series(WORDS, dtype=pl.Categorical),
        pa.chunked_array([WORDS]),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_labels_of_any_kind_give_the_same_losses(labels):
    np.testing.assert_array_equal(losses(FRAME, labels), losses(X, Y))


@pytest.mark.parametrize(
    "labels",
    [
        [None, np.nan, "", *WORDS[3:]],
        np.r_[[np.nan] * 3, Y[3:]],
        pd.Series([pd.NA, None, " ", *WORDS[3:]], dtype="string"),
        pd.Series([None] * 3 + Y[3:].tolist(), dtype="Int64"),
        pd.Series([None] * 3 + Y[3:].tolist(), dtype="category"),
        pl.Series([None] * 3 + Y[3:].astype(bool).tolist()),
        np.ma.array(Y, mask=np.arange(60) < 3),
    ],
)
def test_missing_labels_drop_their_rows_with_one_warning(labels):
    with pytest.warns(fw.FoldwiseWarning, match="Dropped 3 of 60") as caught:
        result = fw.compare(NearestMean(), NearestMean(1), X, labels, **QUICK)
    assert len(caught) == 1 and caught[0].filename == __file__
    np.testing.assert_array_equal(result.evaluation.rows, np.arange(3, 60))
    np.testing.assert_array_equal(result.values1, losses(X[3:], Y[3:]))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_named_columns_are_no_features_in_either_set(library):
    table = library({"y": WORDS, "a": X[:, 0], "w": 1.0 + Y, "g": np.arange(60) // 2, "b": X[:, 1]})
    (first, calls1), (second, calls2) = spy(), spy()
    fw.compare(first, second, table, "y", X2=table[:], weights="w", groups="g", **QUICK)
    assert calls1[0][0].shape[1] == calls2[0][0].shape[1] == 2


def test_a_feature_set_may_be_a_list_of_columns():
    features = {"named": ["a", "c"], "placed": [0, 2], "own": X[:, [0, 2]]}
    models = dict.fromkeys([*features, "all"], NearestMean())
    values = fw.evaluate(models, FRAME, Y, features=features, **QUICK).values("brier")
    np.testing.assert_allclose(values["named"], values["own"])
    np.testing.assert_allclose(values["placed"], values["own"])
    assert not np.allclose(values["all"], values["own"])


@pytest.mark.parametrize("categorical", [["k"], "k", [2], [False, False, True], [False, True]])
def test_declared_columns_are_one_hot_encoded_for_a_plain_classifier(categorical):
    table = pd.DataFrame({"y": Y, "a": X[:, 0], "k": np.arange(60) % 3})
    (first, calls1), (second, calls2) = spy(), spy()
    fw.compare(first, second, table, "y", X2=["k"], categorical=categorical, **QUICK)
    assert (calls1[0][0].shape, calls2[0][0].shape) == ((30, 4), (30, 3))


def test_a_class_subset_keeps_its_rows_and_sets_the_order():
    features, y = blobs(90, 3)
    evaluation = fw.evaluate({"m": NearestMean()}, features, y, classes=[2, 0], **QUICK)
    alone = fw.evaluate({"m": NearestMean()}, features[y != 1], y[y != 1], **QUICK)
    assert evaluation.classes.tolist() == [2, 0]
    np.testing.assert_array_equal(evaluation.rows, np.flatnonzero(y != 1))
    np.testing.assert_array_equal(evaluation.scores("m"), alone.scores("m")[..., ::-1])
    np.testing.assert_array_equal(evaluation.predictions("m"), alone.predictions("m"))


@pytest.mark.parametrize(
    "prior", [[1, 3], {"yes": 0.75, "no": 0.25}, pd.Series({"yes": 3, "no": 1})]
)
def test_a_prior_sets_class_shares_and_fits_get_weights_of_mean_one(prior):
    model, calls = spy()
    evaluation = fw.evaluate(
        {"m": model}, X, WORDS, prior=prior, weights=np.full(60, 1e-3), **QUICK
    )
    _, y, weights = calls[0]
    assert weights.mean() == pytest.approx(1)
    assert weights[y == "yes"].sum() / weights.sum() == pytest.approx(0.75)
    np.testing.assert_allclose(evaluation.values()["m"], 0.75)


def test_weights_can_be_kept_from_a_fit_that_takes_none():
    class Unweighted(Constant):
        def fit(self, X, y):
            super().fit(X, y)

    with pytest.raises(ValueError, match=r"'Unweighted' takes no sample_weight.*fit_weights=False"):
        fw.compare(NeverFitted(), Unweighted(), X, Y, weights=1 + Y)
    result = fw.compare(Constant(), Unweighted(), X, Y, weights=1 + Y, fit_weights=False, **QUICK)
    np.testing.assert_allclose(result.values2, 2 / 3)


SHUFFLED = np.random.default_rng(0).permutation(60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": Y[:-1]}, "X has 60 rows, but y has 59"),
        ({"X2": X[:-1]}, "X2 has 59 rows"),
        ({"weights": np.ones(3)}, "weights has 3 rows"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"y": np.zeros(60)}, "only one class"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": np.arange(60)}, "id column"),
        ({"y": np.eye(2)[Y]}, r"shape \(60, 2\)"),
        ({"y": [1, "a"] * 30}, "cannot be sorted"),
        ({"y": ["a", "a ", "b"] * 20}, "surrounding spaces"),
        ({"y": "label"}, "no column names"),
        ({"X": FRAME, "y": "label"}, "columns are 'a', 'b'"),
        ({"X": FRAME, "y": pd.Series(Y).iloc[SHUFFLED]}, "y has the same index labels"),
        ({"X": FRAME, "X2": FRAME.iloc[SHUFFLED]}, "X2 has the same index labels"),
        ({"X": FRAME, "weights": pd.Series(Y).iloc[SHUFFLED]}, "weights has the same index"),
        ({"X": FRAME.assign(t=Y), "y": pd.Series(Y, name="t")}, "still holds the labels"),
        ({"X": FRAME, "X2": ["a", "z"]}, "X2 names the column 'z'"),
        ({"X": {"a": [1]}}, "it is a dict"),
        ({"X": X[:3], "y": [0, 1, 0]}, "at least . rows"),
        ({"groups": np.arange(60) % 3}, "at least . groups"),
        ({"groups": [None, *range(59)]}, "groups is missing in 1 rows"),
        ({"cost": np.ones((3, 3))}, "2 x 2 matrix"),
        ({"cost": [[0, -1], [1, 0]]}, "non-negative"),
        ({"cost": {0: {1: 1}, 1: {7: 1}}}, "names 7"),
        ({"cost": [[0, 1], [1, 0]], "metric": "auc"}, "would ignore cost"),
        ({"weights": -np.ones(60)}, "non-negative"),
        ({"weights": np.r_[np.nan, np.ones(59)]}, "nan at position 0"),
        ({"weights": np.zeros(60)}, "all zero"),
        ({"weights": np.arange(60) < 2}, "zero in some test fold"),
        ({"prior": [1, 2, 3]}, "each of the 2 classes"),
        ({"prior": {0: 1}}, "lacks 1"),
        ({"prior": "flat"}, "uniform"),
        ({"classes": [0, 5]}, "classes names 5"),
        ({"categorical": [9]}, "position 9"),
        ({"metric": "acc"}, "'accuracy'"),
        ({"metric": len}, "fw.Metric"),
        ({"metric": "f1", "y": WORDS}, "positive="),
        ({"positive": "maybe"}, "positive is 'maybe'"),
        ({"test": "t"}, "'corrected'"),
        ({"test": "5x2F", "alternative": "better"}, "two-sided only"),
        ({"test": "5x2t", "margin": 0.1}, "margin needs an interval"),
        ({"test": "5x2F", "folds": fw.Folds.stratified(Y, 10, 10)}, "these folds are 10 x 10"),
        ({"test": "guarded", "folds": fw.Folds.stratified(Y, 10, 5)}, "its own design"),
        ({"folds": fw.Folds.stratified(Y, 2, 2), "groups": np.arange(60) // 3}, "split a group"),
        ({"folds": 5}, "fw.Folds"),
        ({"alternative": "greater"}, "better"),
        ({"alpha": 5}, "alpha"),
        ({"margin": -1}, "margin"),
        ({"decision": "argmax"}, "expected_cost"),
        ({"rng": 0.5}, "rng"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"model2": "svm"}, "Cannot use str as a model"),
        ({"model2": lambda width: NearestMean(width)}, "no arguments"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_before_any_fit(options, message):
    arguments = {"model1": NeverFitted(), "model2": NeverFitted(), "X": X, "y": Y} | options
    with pytest.raises((ValueError, TypeError), match=message):
        fw.compare(**arguments)


def test_a_class_rarer_than_the_folds_works_with_one_warning():
    y = np.r_[2, Y[1:]]
    with pytest.warns(fw.FoldwiseWarning, match="rare class 2") as caught:
        evaluation = fw.evaluate({"m": NearestMean()}, X, y, **QUICK)
    assert len(caught) == 1
    assert (evaluation.scores("m")[:, 0, 2] == 0).all()
    np.testing.assert_allclose(evaluation.scores("m").sum(axis=2), 1)


def test_costs_and_priors_need_memory_in_proportion_to_the_rows():
    n = 50_000
    tracemalloc.start()
    options = {"cost": 1 - np.eye(3), "prior": "uniform", "classes": [2, 1, 0]}
    fw.compare(Constant(), Constant(), np.zeros((n, 1)), np.arange(n) % 3, **options, **QUICK)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * n


@pytest.mark.parametrize("seed", range(6))
def test_every_way_of_reading_labels_agrees_with_a_sort(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.choice(rng.integers(0, 50, 3 + 2 * seed), 9000)
    numbers[1] += seed % 2 * 100  # A class that a sample of the rows misses.
    words = numbers.astype(str)
    for plain in (numbers, numbers - 20, numbers * 1.0, words):
        distinct, codes = np.unique(plain, return_inverse=True)
        series = pd.Series(plain)
        for column in (plain, plain.tolist(), series.astype("category"), series.convert_dtypes()):
            found = factorize(column, "y")
            assert (found[0].tolist(), found[1].tolist()) == (distinct.tolist(), codes.tolist())
    for dtype in ("category", "string"):
        columns = [pd.Series(np.roll(words, shift), dtype=dtype) for shift in range(3)]
        assert fw.stats.mcnemar(*columns) == fw.stats.mcnemar(*map(list, columns))


@pytest.mark.parametrize(
    "make_y",
    [
        lambda t: t.word == "yes",
        lambda t: t.word.map(str.upper),
        lambda t: t[["word"]],
        lambda t: t.a > 0,
    ],
)
def test_the_column_that_the_labels_were_made_from_is_refused(make_y):
    table = FRAME.assign(word=WORDS)
    with pytest.raises(ValueError, match="still holds the labels"):
        fw.compare(NeverFitted(), NeverFitted(), table, make_y(table))


def test_a_feature_that_only_shares_the_labels_name_is_kept():
    np.testing.assert_array_equal(losses(pd.DataFrame(X), pd.DataFrame(Y)), losses(X, Y))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_numbers_stored_as_text_are_pointed_out_unless_declared(library):
    table = library({"income": ["NA", *map(str, range(59))], "word": WORDS.tolist()})
    with pytest.warns(fw.FoldwiseWarning, match="'income' looks numeric.*'NA'") as caught:
        fw.compare(Constant(), Constant(), table, Y, **QUICK)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        fw.compare(Constant(), Constant(), table, Y, categorical=["income"], **QUICK)


def test_boxed_integers_and_dates_are_no_categories():
    days = pd.date_range("2020", periods=60)
    table = pd.DataFrame({"n": Y.astype(object), "d": days.date, "p": days.to_period(), "t": WORDS})
    assert categorical_columns(table) == (3,)


def test_columns_are_picked_without_guessing():
    def picked(table, selector):
        model, calls = spy()
        fw.compare(Constant(), model, table, Y, X2=selector, **QUICK)
        return list(calls[0][0].columns)

    assert picked(FRAME, pd.Series([True, False, False, False], index=list("dcba"))) == ["d"]
    assert picked(pd.DataFrame(np.ones((60, 99))), list(range(60))) == list(range(60))
    with pytest.raises(ValueError, match="ambiguous"):
        picked(pd.DataFrame(X, columns=[1, 2, 3, 4]), [0, 1, 2])


def test_a_fit_that_overwrites_its_input_leaves_the_users_rows_alone():
    class Vandal(Constant):
        def fit(self, X, y):
            super().fit(X, y)
            X[0][0] = None

    rows = X.tolist()
    fw.evaluate([Vandal()], rows, Y, **QUICK)
    assert rows == X.tolist()


def test_open_keywords_do_not_count_as_taking_weights():
    class Vague(Constant):
        def fit(self, X, y, **ignored):
            super().fit(X, y)

    with pytest.raises(ValueError, match="takes no sample_weight"):
        fw.evaluate([Vague()], X, Y, weights=1 + Y)


def test_a_failure_on_text_names_the_columns():
    with pytest.raises(ValueError, match="'word' are not numeric"):
        fw.evaluate([NearestMean()], FRAME.assign(word=WORDS), Y, **QUICK)
