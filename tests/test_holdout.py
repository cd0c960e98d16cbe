"""`compare_holdout`: verdicts, notes and the input it takes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from foldwise import compare_holdout, stats
from foldwise.errors import FoldwiseWarning

RNG = np.random.default_rng(0)
Y = RNG.integers(0, 2, 600)
SCORES = (Y - 0.5) * [[2.5], [1.0], [1.0]] + RNG.normal(size=(3, 600))
GOOD, POOR, OTHER = (SCORES > 0).astype(int)
WORDS = np.array(["ham", "spam"])


def test_verdict_is_said_of_model_1():
    result = compare_holdout(Y, GOOD, POOR)
    assert (result.verdict, result.reject, result.notes) == ("better", True, ())
    assert result.pvalue == stats.mcnemar(Y, GOOD, POOR).pvalue
    assert result.estimates == approx(
        {"model 1": np.mean(GOOD != Y), "model 2": np.mean(POOR != Y)}
    )
    assert result.intervals["model 2"] == stats.error_interval((POOR != Y).sum(), 600)
    low, high = result.confidence_interval()
    assert low < result.difference < high < 0
    swapped = compare_holdout(Y, POOR, GOOD)
    assert swapped.verdict == "worse"
    assert swapped.confidence_interval() == approx((-high, -low))
    assert compare_holdout(Y, GOOD, POOR, alternative="worse").verdict == "inconclusive"


@pytest.mark.parametrize("metric", ["error", "auc"])
def test_equivalence_needs_the_90_percent_interval_inside_the_margin(metric):
    result = compare_holdout(Y, POOR, OTHER, metric=metric)
    assert result.verdict == "inconclusive"
    reach = max(map(abs, result.confidence_interval(0.9)))
    for factor, verdict in ((1.01, "equivalent"), (0.99, "inconclusive")):
        found = compare_holdout(Y, POOR, OTHER, metric=metric, margin=reach * factor)
        assert found.verdict == verdict


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "convert",
    [
        lambda v: WORDS[v].tolist(),
        lambda v: pd.Series(WORDS[v], dtype="category"),
        lambda v: pl.Series(WORDS[v]),
        lambda v: v.astype(bool),
        lambda v: v * 2 - 1,
        lambda v: v * 5 + 2,
        lambda v: v[:, None].astype(float),
    ],
)
def test_labels_of_any_kind(convert):
    assert compare_holdout(*map(convert, (Y, GOOD, POOR))).result == stats.mcnemar(Y, GOOD, POOR)


def test_missing_true_labels_drop_their_rows():
    y = np.where(np.arange(600) < 10, np.nan, Y)
    with pytest.warns(FoldwiseWarning, match="Dropped 10 of 600"):
        result = compare_holdout(y, GOOD, POOR)
    assert result.result == stats.mcnemar(Y[10:], GOOD[10:], POOR[10:])


def test_classes_coded_differently_are_pointed_out():
    with pytest.warns(
        FoldwiseWarning, match=r"predictions2 has labels that never occur in y \(0\)"
    ):
        result = compare_holdout(Y + 1, GOOD + 1, POOR)
    assert "never occur" in result.notes[0]


def test_degenerate_test_sets():
    same = compare_holdout(Y, GOOD, GOOD)
    assert (same.pvalue, same.verdict) == (1, "inconclusive")
    assert "same error on every row" in same.notes[0]
    one_class = compare_holdout([1] * 8, [1] * 8, [0] * 8, classes=[0, 1], method="exact")
    assert one_class.pvalue == approx(2 / 2**8)
    assert "only one class" in one_class.notes[0]


def test_a_close_call_is_noted():
    y = np.arange(40) % 2
    result = compare_holdout(y, y, y ^ (np.arange(40) < 5), method="exact")
    assert not result.reject
    assert result.confidence_interval().high < 0
    assert "close call" in result.notes[0]


@pytest.mark.parametrize(
    ("cost", "classes"),
    [
        ([[0, 5], [1, 0]], None),
        ([[0, 1], [5, 0]], ["spam", "ham"]),
        ({"spam": {"ham": 1}, "ham": {"spam": 5}}, None),
        (pd.DataFrame([[0, 1], [5, 0]], index=WORDS[::-1], columns=WORDS[::-1]), None),
    ],
)
def test_cost_in_any_form(cost, classes):
    result = compare_holdout(WORDS[Y], WORDS[POOR], WORDS[OTHER], cost=cost, classes=classes)
    matrix = np.array([[0, 5], [1, 0]])
    assert result.pvalue == approx(stats.cost_test(Y, POOR, OTHER, matrix).pvalue)
    costs = matrix[Y, POOR]
    assert (result.metric, result.estimates["model 1"]) == ("cost", approx(costs.mean()))
    low, high = result.intervals["model 1"]
    assert high - low == approx(2 * 1.96 * costs.std() / np.sqrt(600), rel=0.02)


@pytest.mark.parametrize("positive", [None, "ham"])
def test_auc_from_both_columns_of_probabilities(positive):
    spam = 1 / (1 + np.exp(-SCORES[:2]))
    first, second = (np.column_stack([1 - p, p]) for p in spam)
    result = compare_holdout(WORDS[Y], first, second, metric="auc", positive=positive)
    assert (result.verdict, result.notes) == ("better", ())
    assert result.difference == approx(roc_auc_score(Y, spam[0]) - roc_auc_score(Y, spam[1]))
    assert result.statistic == approx(stats.delong(Y, *spam).statistic)


def test_scores_for_the_wrong_class_are_noted():
    assert "below 0.5" in compare_holdout(Y, -SCORES[0], SCORES[1], metric="auc").notes[0]


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
def test_more_models_get_cochrans_q_and_adjusted_pairs(container):
    result = compare_holdout(Y, container({"poor": POOR, "good": GOOD, "other": OTHER}))
    assert result.cochran == stats.cochran_q(Y, [POOR, GOOD, OTHER])
    assert (result.verdict, result.best) == ("different", ("good",))
    assert [set(group) for group in result.groups] == [{"good"}, {"poor", "other"}]
    raw = [pair.raw_pvalue for pair in result.pairs]
    assert [pair.pvalue for pair in result.pairs] == approx(stats.adjust(raw))
    alone = compare_holdout(Y, POOR, GOOD)
    assert result.pair("poor", "good").raw_pvalue == alone.pvalue
    assert result.pair("poor", "good").interval == alone.confidence_interval()


def test_more_models_by_auc_against_a_control():
    result = compare_holdout(Y, *SCORES, metric="auc", names=list("abc"), control="b")
    assert (result.names[0], result.cochran, len(result.pairs)) == ("a", None, 2)
    assert result.pair("b", "a").winner == "a"
    assert result.estimates["c"] == approx(roc_auc_score(Y, SCORES[2]))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((Y, GOOD, POOR[1:]), {}, "predictions2 has 599 rows"),
        ((Y, SCORES[0], SCORES[1]), {}, 'metric="auc"'),
        ((SCORES[0], Y, GOOD), {}, "true labels come first"),
        ((WORDS[Y], GOOD, POOR), {}, "must use the labels of y"),
        ((Y, GOOD, [None, *POOR[1:]]), {}, "predictions2 is missing in 1 rows"),
        ((pd.Series(Y), pd.Series(GOOD)[::-1], POOR), {}, "another order"),
        ((Y, GOOD, POOR), {"classes": [0, 2]}, "classes must list"),
        ((Y, GOOD, POOR), {"method": "likelihood"}, "without a cost"),
        ((Y, GOOD, POOR), {"method": "midp", "cost": [[0, 1], [2, 0]]}, "With a cost"),
        ((Y, GOOD, POOR), {"metric": "auc", "cost": [[0, 1], [2, 0]]}, "no effect"),
        ((Y * 0, GOOD, POOR), {"metric": "auc"}, "exactly two classes"),
        ((Y, GOOD, POOR * np.nan), {"metric": "auc"}, "predictions2 must hold finite"),
        ((Y, GOOD, POOR, OTHER), {"alternative": "better"}, "exactly two models"),
        ((Y, GOOD, POOR), {"names": ["a", "a"]}, "repeats 'a'"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        compare_holdout(*arguments, **options)
