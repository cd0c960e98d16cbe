"""The rank tests, against printed results, peers and complete enumeration."""

from itertools import permutations, product

import baycomp
import numpy as np
import pytest
import scikit_posthocs
from pytest import approx
from scipy import stats as scipy_stats

from foldwise import stats
from foldwise.stats.mean_ranks import critical_q

# Demsar 2006, JMLR 7, Table 6: ranks of four variants of C4.5 on 14 data sets.
DEMSAR_RANKS = [
    [4, 3, 2, 1], [1, 2, 3, 4], [4, 1, 2, 3], [4, 1, 3, 2], [4, 2, 3, 1], [1, 2.5, 4, 2.5],
    [3, 2, 4, 1], [2.5, 2.5, 4, 1], [4, 3, 2, 1], [2.5, 2.5, 2.5, 2.5], [4, 2.5, 1, 2.5],
    [3, 2, 4, 1], [4, 1, 2, 3], [3, 1, 4, 2],
]  # fmt: skip
# Demsar 2006, Table 2: AUCs of C4.5 and C4.5+m, in thousandths.
DEMSAR_A = np.array([763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957]) / 1000
DEMSAR_B = np.array([768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978]) / 1000
SIDES = [("two-sided", "two-sided"), ("better", "less"), ("worse", "greater")]


def table(n, k, levels=1000, seed=0):
    return np.random.default_rng(seed).integers(0, levels, (n, k)).astype(float)


def test_demsar_friedman():
    result = stats.friedman(DEMSAR_RANKS, tie_correction=False)
    assert result.mean_ranks == approx([3.143, 2, 2.893, 1.964], abs=5e-4)
    found = (result.chi2, result.statistic, result.critical_value(0.05))
    assert found == approx((9.28, 3.69, 2.85), abs=5e-3)
    assert stats.nemenyi(DEMSAR_RANKS).critical_difference == approx(1.25, abs=5e-3)
    assert stats.nemenyi(DEMSAR_RANKS, 0.1).critical_difference == approx(1.12, abs=5e-3)


def test_demsar_wilcoxon():
    result = stats.wilcoxon(DEMSAR_B, DEMSAR_A)
    assert (result.r_plus, result.r_minus, result.statistic) == (93, 12, 12)


def test_demsar_table_5a_of_q():
    q05 = [1.96, 2.343, 2.569, 2.728, 2.85, 2.949, 3.031, 3.102, 3.164]
    q10 = [1.645, 2.052, 2.291, 2.459, 2.589, 2.693, 2.78, 2.855, 2.92]
    for alpha, printed in ((0.05, q05), (0.1, q10)):
        found = [stats.nemenyi(table(5, k), alpha).q for k in range(2, 11)]
        assert found == approx(printed, abs=1e-3)


def test_zhou_friedman():
    # Zhou, Machine Learning (2016), section 2.4.4.
    ranks = [[1, 2, 3], [1, 2.5, 2.5], [1, 2, 3], [1, 2, 3]]
    result = stats.friedman(ranks, tie_correction=False)
    found = (result.statistic, result.critical_value(), stats.nemenyi(ranks).critical_difference)
    assert found == approx((24.429, 5.143, 1.657), abs=5e-4)


def test_four_bayesian_network_classifiers():
    # A worked example on five data sets. Only the mean ranks were printed.
    ranks = [[4, 3, 2, 1], [4, 3, 2, 1], [2, 4, 3, 1], [4, 3, 2, 1], [4, 3, 1, 2]]
    result, posthoc = stats.friedman(ranks), stats.nemenyi(ranks)
    assert result.mean_ranks == approx([3.6, 3.2, 2, 1.2], abs=1e-12)
    found = (result.chi2, result.statistic, posthoc.critical_difference)
    assert found == approx((10.92, 10.706, 2.098), abs=5e-4)
    assert np.argwhere(posthoc.pvalues < 0.05).tolist() == [[0, 3], [3, 0]]


@pytest.mark.parametrize("levels", [3, 1000])
def test_friedman_agrees_with_scipy(levels):
    losses = table(30, 5, levels)
    ours, theirs = stats.friedman(losses), scipy_stats.friedmanchisquare(*losses.T)
    assert (ours.chi2, ours.pvalue_chi2) == approx(tuple(theirs))
    assert (ours.method, ours.pvalue) == ("F", ours.pvalue_f)


def enumerated_pvalue(losses):
    ranks = scipy_stats.rankdata(losses, axis=1)
    sums = ranks[:1]
    for row in ranks[1:]:
        sums = (sums[:, None] + list(permutations(row))).reshape(-1, len(row))
    return np.mean((sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())


@pytest.mark.parametrize("shape", [(9, 2), (3, 3), (6, 3), (4, 4), (2, 5)])
@pytest.mark.parametrize("levels", [2, 3, 1000])
def test_small_tables_get_the_exact_pvalue(shape, levels):
    for seed in range(6):
        losses = table(*shape, levels, seed)
        assert stats.friedman(losses).pvalue == approx(enumerated_pvalue(losses))


def test_permutation_pvalue_is_close_and_ignores_the_layout():
    losses = table(2, 8) + np.arange(8) * 100
    result = stats.friedman(losses)
    assert result.method == "permutation"
    assert result.pvalue == approx(enumerated_pvalue(losses), abs=0.007)
    assert stats.friedman(losses[::-1, ::-1]).pvalue == result.pvalue


@pytest.mark.parametrize("n", [2, 3, 40])
def test_full_agreement_is_no_false_zero(n):
    result = stats.friedman(np.tile([0.1, 0.2, 0.3], (n, 1)))
    assert result.statistic == np.inf
    assert result.pvalue == approx(6.0 ** (1 - n), abs=0, rel=1e-9)


@pytest.mark.filterwarnings("error")
def test_all_ties_give_p_of_one():
    losses = np.tile([0.3, 0.1 + 0.2, 1 - 0.7], (60, 1))
    assert stats.friedman(losses).pvalue == 1
    assert (stats.nemenyi(losses).pvalues == 1).all()
    for function, (side, _) in product((stats.wilcoxon, stats.sign_test), SIDES):
        assert function(losses[:, 0], losses[:, 1], alternative=side).pvalue == 1


def test_nemenyi_agrees_with_scikit_posthocs():
    losses = table(20, 6, 10) + np.arange(6)
    expected = scikit_posthocs.posthoc_nemenyi_friedman(losses).to_numpy()
    assert stats.nemenyi(losses).pvalues == approx(expected, abs=1e-9)


@pytest.mark.parametrize(("k", "alpha"), [(3, 0.9), (7, 0.001), (50, 0.05), (500, 0.5)])
def test_q_is_the_studentized_range_quantile(k, alpha):
    tail = scipy_stats.studentized_range.sf(critical_q(k, alpha) * np.sqrt(2), k, np.inf)
    assert tail == approx(alpha, rel=1e-7)


def test_nemenyi_keeps_its_digits_far_into_the_tail():
    result = stats.nemenyi(np.tile([1, 2], (200, 1)))
    assert result.pvalues[0, 1] == approx(2 * scipy_stats.norm.sf(np.sqrt(200)), abs=0, rel=1e-8)


def test_bonferroni_dunn():
    result = stats.bonferroni_dunn(DEMSAR_RANKS, control=0)
    assert result.q == approx(scipy_stats.norm.isf(0.05 / 6))
    gaps = abs(result.mean_ranks - result.mean_ranks[0])
    assert (result.pvalues < 0.05).tolist() == [False, False, False, True]
    assert (gaps > result.critical_difference).tolist() == [False, False, False, True]


@pytest.mark.parametrize(("ours", "theirs"), SIDES)
@pytest.mark.parametrize(("n", "levels"), [(8, 4), (30, 10**9), (120, 12)])
def test_wilcoxon_agrees_with_scipy(ours, theirs, n, levels):
    l1, l2 = table(2, n, levels)
    expected = scipy_stats.wilcoxon(l1, l2, zero_method="zsplit", alternative=theirs)
    # Tenths are inexact in binary, which hides ties from anything that compares exactly.
    result = stats.wilcoxon(l1 / 10, l2 / 10, alternative=ours)
    assert (result.statistic, result.pvalue) == approx(tuple(expected))


def test_wilcoxon_is_exact_with_ties_and_zeros():
    d = np.round(DEMSAR_B - DEMSAR_A, 3)
    signed = np.sign(d) * scipy_stats.rankdata(abs(d))
    sums = np.array(list(product([-1, 1], repeat=len(d)))) @ signed
    assert stats.wilcoxon(DEMSAR_B, DEMSAR_A).pvalue == approx(np.mean(abs(sums) >= signed.sum()))


def test_wilcoxon_batches_match_single_calls():
    l1, l2 = table(600, 70, 4).reshape(2, 2, 150, 70)
    batch = stats.wilcoxon(l1, l2)
    assert 0 < batch.exact.mean() < 1
    for i in (0, 77, 149):
        assert batch.pvalue[1, i] == approx(stats.wilcoxon(l1[1, i], l2[1, i]).pvalue)


@pytest.mark.parametrize(("ours", "theirs"), SIDES)
def test_sign_test_is_the_binomial_test_without_ties(ours, theirs):
    result = stats.sign_test(-DEMSAR_B, -DEMSAR_A, alternative=ours)
    assert (result.wins, result.ties, result.losses) == (10, 2, 2)
    assert result.pvalue == approx(scipy_stats.binomtest(2, 12, alternative=theirs).pvalue)


def test_bayes_signed_rank_agrees_with_baycomp():
    l1, l2 = table(2, 15, 12, seed=1)
    ours = stats.bayes_signed_rank(l1 / 100, l2 / 100, margin=0.02)
    theirs = baycomp.SignedRankTest.probs(-l1, -l2, rope=2, nsamples=10_000, random_state=0)
    assert (ours.better, ours.equivalent, ours.worse) == approx(theirs, abs=0.02)


@pytest.mark.parametrize("margin", [0, 0.01])
def test_bayes_signed_rank_mirrors_exactly(margin):
    forward = stats.bayes_signed_rank(DEMSAR_A, DEMSAR_B, margin, n_samples=2000)
    backward = stats.bayes_signed_rank(DEMSAR_B, DEMSAR_A, margin, n_samples=2000)
    assert (forward.better, forward.worse) == (backward.worse, backward.better)
    assert forward.better + forward.equivalent + forward.worse == approx(1)


@pytest.mark.parametrize("losses", [DEMSAR_A, np.zeros(5)])
def test_bayes_signed_rank_favours_neither_of_two_equal_models(losses):
    assert stats.bayes_signed_rank(losses, losses, 0, n_samples=99) == stats.Posterior(0.5, 0, 0.5)
    assert stats.bayes_signed_rank(losses, losses, n_samples=99) == stats.Posterior(0, 1, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.friedman([[1, 2, 3]]), "at least 2 data sets"),
        (lambda: stats.nemenyi([[1, 2], [np.nan, 1]]), r"losses\[1, 0\]"),
        (lambda: stats.nemenyi(DEMSAR_RANKS, alpha=5), "alpha"),
        (lambda: stats.bonferroni_dunn(DEMSAR_RANKS, 4), "control"),
        (lambda: stats.wilcoxon([], []), "each data set"),
        (lambda: stats.bayes_signed_rank([[1, 2]], [[2, 1]]), "flat"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
