"""The tests for fixed models, against peers and their definitions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize
from scipy import stats as scipy_stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats import contingency_tables, proportion

from foldwise import stats
from foldwise.errors import FoldwiseWarning

METHODS = ["midp", "exact", "asymptotic", "corrected"]
ZERO_ONE = [[0, 1], [1, 0]]
COST = np.array([[0, 1, 4], [2, 0, 1], [9, 3, 0.5]])


def rows(b, c, both=30, neither=5):
    """Return y and two predictions where only model 1 is right on b rows, and only 2 on c."""
    counts = [both, b, c, neither]
    y = np.arange(sum(counts)) % 2
    return y, y ^ np.repeat([0, 0, 1, 1], counts), y ^ np.repeat([0, 1, 0, 1], counts)


def noisy_labels(n, k, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n)
    return y, *(np.where(rng.random(n) < 0.7, y, rng.integers(0, 3, n)) for _ in range(k))


@pytest.mark.parametrize(("b", "c"), [(1, 0), (3, 9), (12, 11), (40_000, 40_500)])
def test_mcnemar_agrees_with_statsmodels(b, c):
    for method, exact in (("exact", True), ("asymptotic", False), ("corrected", False)):
        ours = stats.mcnemar(*rows(b, c), method)
        theirs = contingency_tables.mcnemar([[30, b], [c, 5]], exact, method == "corrected")
        assert (ours.statistic, ours.pvalue) == approx((theirs.statistic, theirs.pvalue))
    assert (ours.both, ours.only1, ours.only2, ours.neither) == (30, b, c, 5)


def test_mid_p():
    law = scipy_stats.binom(12, 0.5)
    assert stats.mcnemar(*rows(3, 9)).pvalue == approx(2 * law.cdf(3) - law.pmf(3))
    assert stats.mcnemar(*rows(6, 6)).pvalue == approx(1 - law.pmf(6) / 2)
    assert stats.mcnemar(*rows(6, 6), "corrected").pvalue == 1


@pytest.mark.parametrize("method", METHODS)
def test_one_sided_mcnemar(method):
    better = stats.mcnemar(*rows(9, 3), method, alternative="better")
    assert better.pvalue == approx(stats.mcnemar(*rows(9, 3), method).pvalue / 2)
    assert better.pvalue == stats.mcnemar(*rows(3, 9), method, alternative="worse").pvalue
    assert stats.mcnemar(*rows(9, 3), method, alternative="worse").pvalue > 0.9
    assert better.confidence_interval().low == -1


@pytest.mark.parametrize("alternative", ["two-sided", "better", "worse"])
def test_no_disagreement_gives_p_of_one(alternative):
    results = [stats.mcnemar(*rows(0, 0), m, alternative=alternative) for m in METHODS]
    for method in ("likelihood", "chisquare"):
        results.append(stats.cost_test(*rows(0, 0), ZERO_ONE, method, alternative=alternative))
    y, scores, _ = rows(0, 0)
    results.append(stats.delong(y, scores, scores, alternative=alternative))
    for result in results:
        assert result.pvalue == 1
        assert result.confidence_interval().low < 0 < result.confidence_interval().high


@pytest.mark.parametrize(("b", "c"), [(9, 3), (0, 7), (0, 0)])
def test_tango_interval_ends_where_the_score_test_rejects(b, c):
    n = 35 + b + c
    for end in stats.mcnemar(*rows(b, c)).confidence_interval(0.9):
        q = optimize.minimize_scalar(
            lambda q, d=end: -(b * np.log(q) + c * np.log(q + d) + 35 * np.log(1 - 2 * q - d)),
            bounds=(max(0, -end), (1 - end) / 2),
            options={"xatol": 1e-10},
        ).x
        z = (c - b - n * end) / np.sqrt(n * (2 * q + end * (1 - end)))
        assert abs(z) == approx(scipy_stats.norm.isf(0.05), rel=1e-5)


def test_intervals_when_one_model_is_always_right_and_the_other_never():
    data = rows(20, 0, both=0, neither=0)
    for result in (stats.mcnemar(*data), stats.cost_test(*data, ZERO_ONE)):
        low, high = result.confidence_interval()
        assert low == -1 < high < 0


@pytest.mark.parametrize(("b", "c"), [(9, 3), (0, 7), (4, 4)])
def test_zero_one_costs_reduce_to_mcnemar(b, c):
    data = rows(b, c)
    pearson = stats.cost_test(*data, ZERO_ONE, "chisquare")
    assert pearson.pvalue == approx(stats.mcnemar(*data, "asymptotic").pvalue)
    ratio = sum(2 * count * np.log(2 * count / (b + c)) for count in (b, c) if count)
    assert stats.cost_test(*data, ZERO_ONE).statistic == approx(ratio)


@pytest.mark.parametrize("n", [12, 300])
@pytest.mark.parametrize("seed", range(3))
def test_cost_tests_follow_their_formulas(n, seed):
    y, p1, p2 = noisy_labels(n, 2, seed)
    d = COST[y, p1] - COST[y, p2]
    grid = np.linspace(-1, 1, 20_001)[:, None] * (1 - 1e-12) / 8.5
    likelihood = stats.cost_test(y, p1, p2, COST)
    assert likelihood.statistic == approx(2 * np.log1p(grid * d).sum(axis=1).max(), abs=1e-5)
    assert likelihood.difference == approx(d.mean())
    pearson = stats.cost_test(y, p1, p2, COST, "chisquare")
    assert pearson.statistic == approx(d.sum() ** 2 / (d**2).sum())
    for result in (likelihood, pearson):
        if result.pvalue < 1:
            nearer_end = min(map(abs, result.confidence_interval(1 - result.pvalue)))
            assert nearer_end == approx(0, abs=1e-7)


def test_cost_test_ignores_class_names_and_the_unit_of_cost():
    data = noisy_labels(200, 2)
    names = np.array(["z", "a", "m"])
    renamed = stats.cost_test(*(names[v].tolist() for v in data), COST * 1e-6, classes=names)
    assert renamed.pvalue == approx(stats.cost_test(*data, COST).pvalue)


@pytest.mark.parametrize("decimals", [0, 9])
def test_delong_follows_the_quadratic_definition(decimals):
    rng = np.random.default_rng(0)
    y = rng.random(150) < 0.3
    s1, s2 = (y * [[1.5], [0.7]] + rng.normal(size=(2, 150))).round(decimals)
    wins = [(np.sign(s[y][:, None] - s[~y]) + 1) / 2 for s in (s1, s2)]
    covariance = sum(
        np.cov([w.mean(axis=axis) for w in wins]) / size
        for axis, size in ((1, y.sum()), (0, (~y).sum()))
    )
    result = stats.delong(y, s1, s2)
    assert (result.auc1, result.auc2) == approx((roc_auc_score(y, s1), roc_auc_score(y, s2)))
    assert (result.variance1, result.variance2) == approx(np.diag(covariance))
    assert result.standard_error**2 == approx([1, -1] @ covariance @ [1, -1])
    one_sided = stats.delong(y, s1, s2, alternative="better")
    assert one_sided.pvalue == approx(result.pvalue / 2)
    assert one_sided.confidence_interval(0.975) == approx((result.confidence_interval().low, 1))
    assert stats.delong(y, -s1, -s2, positive=False).statistic == approx(result.statistic)


def test_delong_with_zero_variance_warns():
    with pytest.warns(FoldwiseWarning, match="zero variance"):
        result = stats.delong([0, 0, 1, 1], [1, 2, 3, 4], [1, 1, 1, 1])
    assert result.degenerate
    assert result.confidence_interval() == (-1, 1)
    assert result.auc_intervals() == ((0, 1), (0, 1))


@pytest.mark.parametrize(("n", "k"), [(50, 2), (40_000, 3), (100, 20)])
def test_cochran_agrees_with_statsmodels(n, k):
    y, *predictions = noisy_labels(n, k)
    theirs = contingency_tables.cochrans_q(np.transpose(np.equal(predictions, y)))
    ours = stats.cochran_q(y, predictions)
    assert (ours.statistic, ours.pvalue, ours.df) == approx(
        (theirs.statistic, theirs.pvalue, k - 1)
    )
    assert stats.cochran_q(y, [predictions[0]] * k).pvalue == 1


@pytest.mark.filterwarnings("ignore::foldwise.errors.FoldwiseWarning")
@pytest.mark.parametrize(
    ("ours", "theirs"), [("wilson", "wilson"), ("exact", "beta"), ("wald", "normal")]
)
def test_error_interval_agrees_with_statsmodels(ours, theirs):
    errors = np.arange(41)
    low, high = proportion.proportion_confint(errors, 40, 0.05, theirs)
    assert np.array(stats.error_interval(errors, 40, method=ours)) == approx(np.array([low, high]))
    assert stats.error_interval(12, 40, 0.975, ours, "upper") == approx((0, high[12]))
    assert stats.error_interval(12, 40, 0.975, ours, "lower") == approx((low[12], 1))


def test_mitchells_table_of_z():
    # Mitchell, Machine Learning (1997), Table 5.1.
    printed = {0.5: 0.67, 0.68: 1, 0.8: 1.28, 0.9: 1.64, 0.95: 1.96, 0.98: 2.33, 0.99: 2.58}
    for level, z in printed.items():
        high = stats.error_interval(50, 100, level, "wald").high
        assert (high - 0.5) / 0.05 == approx(z, abs=0.006)


@pytest.mark.parametrize(("errors", "n"), [(10, 25), (3, 1000)])
def test_wald_warns_where_it_is_poor(errors, n):
    with pytest.warns(FoldwiseWarning, match="wilson"):
        stats.error_interval(errors, n, method="wald")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.mcnemar([0, 1], [0, 1], [0]), "p2 must hold one value for each of the 2"),
        (lambda: stats.mcnemar(["a", "b"], [0, 1], ["a", "b"]), "y holds text"),
        (lambda: stats.mcnemar([0, 1], [0.2, 0.9], [0, 1]), "not scores"),
        (lambda: stats.mcnemar(["a", np.nan], ["a", "b"], ["a", "b"]), "missing"),
        (lambda: stats.mcnemar(["a", "b"], ["a", pd.NA], ["a", "b"]), "missing"),
        (lambda: stats.cost_test(*rows(3, 4), COST), "2 x 2"),
        (lambda: stats.cost_test(*rows(3, 4), ZERO_ONE, classes=[0, 2]), "lacks 1"),
        (lambda: stats.cost_test(*rows(3, 4), [[1, 1], [5, 5]]), "rows is constant"),
        (lambda: stats.delong([1, 1, 1, 1], [1, 2, 3, 4], [1, 2, 3, 4]), "two classes"),
        (lambda: stats.delong([0, 1, 1, 1], [1, 2, 3, 4], [1, 2, 3, 4]), "at least 2 rows"),
        (lambda: stats.cochran_q([0, 1], [[0, 1]]), "at least 2"),
        (lambda: stats.error_interval(0.3, 40), "not the error rate"),
        (lambda: stats.error_interval(41, 40), "errors <= n"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
