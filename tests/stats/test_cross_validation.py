"""The cross-validation tests, against printed results, peers and their own symmetries."""

import baycomp
import numpy as np
import pytest
from pytest import approx
from scipy import stats as scipy_stats

from foldwise import stats
from foldwise.errors import FoldwiseWarning

# MathWorks documentation of testckfold, iris example: errors in folds of 15, one word per repeat.
IRIS_1 = (
    "0001012020 1100001011 0000011111 1101010010 1110110000 "
    "0020010011 1100100101 1011020100 0121100000 0111100100"
)
IRIS_2 = (
    "0002012040 1102000221 2200010111 0201220010 1110122001 "
    "1011012011 3100100201 3002020100 0111203000 1101200121"
)
# The same page's ionosphere example: errors in folds of 175 and 176 rows. Row 2, column 2 was
# illegible in our copy; its difference is the only integer that gives the printed p.
IONOSPHERE_1 = np.array([[12, 14], [14, 11], [16, 10], [7, 13], [16, 17]]) / [175, 176]
IONOSPHERE_2 = np.array([[16, 11], [22, 12], [17, 11], [14, 16], [16, 21]]) / [175, 176]

DESIGNS = [
    (stats.ftest_5x2, (5, 2)),
    (stats.ttest_5x2, (5, 2)),
    (stats.ttest_10x10, (10, 10)),
    (stats.ttest_kfold, (1, 8)),
    (stats.ttest_corrected, (3, 4)),
]
every_test = pytest.mark.parametrize(("function", "shape"), DESIGNS)


def losses(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0.1, 0.3, (2, *shape))


def test_matlab_iris_example():
    l1, l2 = (np.array([list(w) for w in text.split()], float) / 15 for text in (IRIS_1, IRIS_2))
    assert stats.ttest_10x10(l1, l2, alternative="better").pvalue == approx(0.1077, abs=5e-5)


def test_matlab_ionosphere_example():
    result = stats.ftest_5x2(IONOSPHERE_1, IONOSPHERE_2)
    assert result.pvalue == approx(0.4161, abs=5e-5)
    assert result.critical_value(0.05) == approx(scipy_stats.f.isf(0.05, 10, 5))


def test_5x2_t_follows_dietterichs_formula():
    d = IONOSPHERE_1 - IONOSPHERE_2
    scale = np.sqrt(((d - d.mean(axis=1, keepdims=True)) ** 2).sum() / 5)
    for numerator, top in (("fold", d[0, 0]), ("repeat", d[0].mean())):
        result = stats.ttest_5x2(IONOSPHERE_1, IONOSPHERE_2, numerator)
        assert result.statistic == approx(top / scale)
        assert result.pvalue == approx(2 * scipy_stats.t.sf(abs(top / scale), 5))
        assert result.difference == approx(d.mean())
    assert result.critical_value(0.05) == approx(2.5706, abs=5e-5)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("two-sided", "two-sided"), ("better", "less"), ("worse", "greater")]
)
def test_kfold_is_scipys_paired_t(ours, theirs):
    l1, l2 = losses(10)
    result = stats.ttest_kfold(l1, l2, alternative=ours)
    expected = scipy_stats.ttest_rel(l1, l2, alternative=theirs)
    assert (result.statistic, result.pvalue) == approx((expected.statistic, expected.pvalue))
    assert result.confidence_interval(0.9) == approx(tuple(expected.confidence_interval(0.9)))


@pytest.mark.parametrize("seed", range(3))
def test_posterior_agrees_with_baycomp(seed):
    l1, l2 = losses(4, 5, seed=seed)
    ours = stats.bayes_correlated(l1, l2, margin=0.02)
    theirs = baycomp.two_on_single(-l1.ravel(), -l2.ravel(), rope=0.02, runs=4)
    assert (ours.better, ours.equivalent, ours.worse) == approx(theirs)


def test_flat_losses_need_the_test_fraction():
    l1, l2 = losses(4, 5)
    flat = stats.ttest_corrected(l1.ravel(), l2.ravel(), test_fraction=0.2)
    assert flat.pvalue == approx(stats.ttest_corrected(l1, l2).pvalue)
    with pytest.raises(ValueError, match="test_fraction"):
        stats.ttest_corrected(l1.ravel(), l2.ravel())


def test_interval_and_equivalence_invert_the_test():
    l1, l2 = losses(10, 10)
    result = stats.ttest_corrected(l1, l2)
    for end in result.confidence_interval(0.95):
        assert stats.ttest_corrected(l1 - end, l2).pvalue == approx(0.05)
    reach = max(map(abs, result.confidence_interval(0.90)))
    assert result.equivalence_pvalue(reach) == approx(0.05)


@every_test
def test_swapping_the_models_keeps_p(function, shape):
    l1, l2 = losses(*shape)
    forward, backward = function(l1, l2), function(l2, l1)
    assert forward.pvalue == approx(backward.pvalue)
    assert forward.difference == approx(-backward.difference)
    assert type(forward.pvalue) is type(forward.statistic) is type(forward.difference) is float


@every_test
def test_leading_axes_are_batches(function, shape):
    l1, l2 = losses(2, 3, *shape)
    batch = function(l1, l2)
    assert batch.pvalue.shape == (2, 3)
    assert batch.pvalue[1, 2] == approx(function(l1[1, 2], l2[1, 2]).pvalue)


@every_test
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_error_is_no_difference(function, shape, dtype):
    l1 = losses(*shape)[0].astype(dtype)
    result = function(l1, np.nextafter(l1, dtype(1)))
    assert (result.pvalue, result.statistic, result.difference) == (1, 0, 0)


@every_test
def test_a_constant_difference_is_degenerate(function, shape):
    l1, _ = losses(*shape)
    with pytest.warns(FoldwiseWarning, match="zero variance"):
        result = function(l1, l1 + 0.1)
    assert result.degenerate
    assert result.pvalue == 0


@pytest.mark.filterwarnings("ignore::foldwise.errors.FoldwiseWarning")
@pytest.mark.parametrize("shift", [0, 0.001])
def test_zero_variance_never_shows_equivalence(shift):
    l1, _ = losses(5, 5)
    result = stats.ttest_corrected(l1, l1 + shift)
    assert result.confidence_interval() == (-np.inf, np.inf)
    assert result.equivalence_pvalue(0.01) == 1
    assert result.posterior(0.01) == stats.Posterior(0.5, 0.0, 0.5)


@pytest.mark.parametrize("method", ["confidence_interval", "equivalence_pvalue", "posterior"])
def test_5x2_results_name_a_test_with_an_interval(method):
    with pytest.raises(ValueError, match="corrected"):
        getattr(stats.ttest_5x2(*losses(5, 2)), method)(0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.ftest_5x2(*losses(5, 2), alternative="better"), "two-sided only"),
        (lambda: stats.ftest_5x2(*losses(2, 5)), "5 repeats of 2 folds"),
        (lambda: stats.ttest_10x10(*losses(5, 2)), "10 repeats of 10 folds"),
        (lambda: stats.ttest_kfold(*losses(10, 10)), "one repeat"),
        (lambda: stats.ttest_kfold([0.1], [0.2]), "at least 2 folds"),
        (lambda: stats.ttest_kfold([0.1, 0.2], [0.2]), "same shape"),
        (lambda: stats.ttest_kfold([0.1, 0.2], [0.2, np.nan]), r"l2\[1\] is missing"),
        (lambda: stats.ttest_kfold(*losses(5), alternative="greater"), '"better"'),
        (lambda: stats.ttest_kfold(*losses(5)).confidence_interval(95), "level"),
        (lambda: stats.bayes_correlated(*losses(2, 5), margin=-1), "margin"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
