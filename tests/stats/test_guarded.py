"""The guarded test's formula, its stopping rule, and the row variance that feeds it."""

from __future__ import annotations

import numpy as np
import pytest
from scipy import stats as scipy_stats
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

import foldwise as fw
from foldwise.data.target import read_target
from foldwise.folds import Halves
from foldwise.metrics import Scoring
from foldwise.results.guarded import RowValues, mean_row_values, row_blocks
from foldwise.stats import ttest_guarded
from foldwise.stats.guarded import N_FOLDS, N_ROUNDS, is_settled

# Mean 3.5; W = 2.5 / 5; B = 0.5; so 2B = 1, and 1.15 U = 2.3 when U = 2.
FOLDS = np.array([[1.0, 2, 3, 4, 5], [2, 3, 4, 5, 6]])
# The halves' means differ by 3 and a half's folds by 2, so H = 9 / 4, Q = 13 / 12 and
# rho = (9 - 2) / (9 + 2).
HALVES = np.array([[[0.0, 2], [3, 5]]] * 2)
UNCORRELATED_HALVES = np.array([[[0.0, 2], [2, 0]]] * 2)
RARE = np.repeat([0, 1], [90, 10])


def against_zero(folds, halves):
    return folds, np.zeros_like(folds), halves, np.zeros_like(halves)


def noisy_rounds(mean, n_rounds=3, batch=()):
    rng = np.random.default_rng(0)
    folds = rng.normal(0, 0.02, (*batch, n_rounds, N_FOLDS))
    folds += mean - folds.mean(axis=-1, keepdims=True)
    return against_zero(folds, rng.normal(0, 0.03, (*batch, n_rounds, 2, 2)))


def scored(y, metric="error", cost=None, **options):
    target = read_target(y, **options)
    return target, Scoring.read(target, metric, cost, None, "predict")


def from_rows(values, *args, **options):
    rows = RowValues.of_rows(*scored(RARE, *args, **options), np.stack([values, 2 * values]))
    return rows.row_variance(values.mean())


def odds_ratio(y, predicted):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, predicted).tolist()
    return tp * tn / (fp * fn)


@pytest.mark.parametrize(
    ("halves", "row_variance", "variance", "df"),
    [
        (HALVES, (2.0, 2.0, 100), 2.3 + 7 / 11, 5),
        (HALVES, (2.0, 2.0, 4), 2.3 + 7 / 11, 4),
        (HALVES, (2.0, 13 / 36, 100), 2.3 + 7 / 11 + 2 * 0.5 * (3 - 1), 5),
        (UNCORRELATED_HALVES, (2.0, 2.0, 100), 2.3, 5),
        (10 * HALVES, (2.0, 200.0, 100), 225 / 10, 5),
        (HALVES, None, 9 / 4, 5),
        (HALVES[..., :1], (2.0, 3.0, 100), 2.3 + 1, 5),
        (np.full_like(HALVES, 0.1), (2.0, 0.0, 100), 2.3 + 1, 5),
    ],
    ids=["rows", "few units", "excess", "uncorrelated", "floor", "no rows", "pooled", "constant"],
)
def test_the_formula(halves, row_variance, variance, df):
    result = ttest_guarded(*against_zero(FOLDS, halves), row_variance=row_variance)
    variance += 0.5 / 2
    assert (result.difference, result.df) == (3.5, df)
    assert result.standard_error**2 == pytest.approx(variance)
    assert result.pvalue == pytest.approx(2 * scipy_stats.t.sf(3.5 / np.sqrt(variance), df))


def test_swapping_the_models_swaps_the_tails():
    l1, l2, halves1, halves2 = noisy_rounds(-0.02)
    better = ttest_guarded(l1, l2, halves1, halves2, alternative="better").pvalue
    worse = ttest_guarded(l2, l1, halves2, halves1, alternative="worse").pvalue
    assert better < 0.5
    assert better == pytest.approx(worse)


def test_a_batch_gives_what_its_members_give():
    losses, variances = noisy_rounds(0.05, batch=(6,)), np.geomspace(4e-5, 4e-3, 6)
    options = {"alternative": "two-sided", "alpha": 0.05}
    pvalues = ttest_guarded(*losses, row_variance=(variances, 1, 50)).pvalue
    settled = is_settled(*losses, row_variance=(variances, 1, 50), **options)
    assert 0 < settled.sum() < 6
    for i, variance in enumerate(variances):
        one = [array[i] for array in losses]
        assert ttest_guarded(*one, row_variance=(variance, 1, 50)).pvalue == pytest.approx(
            pvalues[i]
        )
        assert is_settled(*one, row_variance=(variance, 1, 50), **options) == settled[i]


def test_models_equal_up_to_rounding_give_p_one_and_no_equivalence():
    losses = (FOLDS * 0.1 * 3, FOLDS * 0.3, HALVES, HALVES + 1)
    result = ttest_guarded(*losses, row_variance=(1e-4, 1e-4, 99))
    assert (result.pvalue, result.equivalence_pvalue(10.0)) == (1, 1)
    assert is_settled(*losses, alternative="two-sided", alpha=0.05)
    assert not is_settled(*losses, alternative="two-sided", alpha=0.05, margin=0.1)


def test_constant_differences_fall_back_on_the_rows():
    losses = against_zero(np.full((3, 5), 0.1), np.full((3, 2, 2), 0.1))
    result = ttest_guarded(*losses, row_variance=(0.01 / 1.15, 0, 99))
    assert not result.degenerate
    assert result.statistic == pytest.approx(1.0)


@pytest.mark.parametrize(
    ("folds", "halves", "row_variance", "message"),
    [
        (FOLDS[:1], HALVES[:1], None, "at least 2 rounds"),
        (FOLDS[0], HALVES, None, "at least 2 rounds"),
        (FOLDS, HALVES[:1], None, r"shape \(2, 2, 2\)"),
        (FOLDS, HALVES * np.nan, None, "finite"),
        (FOLDS, HALVES, 0.5, "row_variance must be a RowVariance"),
        (FOLDS, HALVES, (-1.0, 1.0, 9), "row_variance must be a RowVariance"),
    ],
)
def test_bad_input_is_refused(folds, halves, row_variance, message):
    with pytest.raises(ValueError, match=message):
        ttest_guarded(*against_zero(folds, halves), row_variance=row_variance)


@pytest.mark.parametrize(
    ("standard_errors", "options", "expected"),
    [
        (0, {}, True),
        (2, {}, False),
        (-2, {}, False),
        (10, {}, True),
        (4, {"alpha": 0.0001}, False),
        (2, {"alternative": "better"}, True),
        (2, {"alternative": "worse"}, False),
        (0, {"margin": 0.2}, True),
        (0, {"margin": 0.035}, False),
        (0, {"margin": 0.001}, True),
    ],
)
def test_only_clear_verdicts_are_settled(standard_errors, options, expected):
    folds = noisy_rounds(0.02 * standard_errors, n_rounds=2)[0]
    losses = against_zero(folds, UNCORRELATED_HALVES)
    options = {"alternative": "two-sided", "alpha": 0.05} | options
    assert is_settled(*losses, row_variance=(0.02**2, 1, 99), **options) is expected


def test_the_last_round_is_always_settled():
    losses = noisy_rounds(np.linspace(0, 0.1, 50)[:, None, None], N_ROUNDS, (50,))
    assert is_settled(*losses, alternative="two-sided", alpha=0.05).all()


def test_the_row_variance_is_the_squared_standard_error_plus_one_mistake():
    values = np.random.default_rng(0).integers(-1, 2, 100).astype(float)
    squared_error = scipy_stats.sem(values) ** 2
    expected = (squared_error + 0.01**2, 4 * squared_error + 0.01**2, 99)
    assert from_rows(values) == pytest.approx(expected)


def test_groups_are_the_units_of_the_row_variance():
    by_group, groups = np.random.default_rng(0).normal(size=20), np.arange(100) % 20
    rows = from_rows(by_group[groups], "log_loss", groups=groups)
    assert (rows.overall, rows.df) == pytest.approx((scipy_stats.sem(by_group) ** 2, 19))


def test_unanimous_rows_count_as_a_sign_test():
    variance = from_rows(np.full(100, 0.3), "log_loss").overall
    assert 0.3 / np.sqrt(variance) == pytest.approx(10)


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ({}, 1 / 100),
        ({"metric": "balanced_accuracy"}, 1 / 20),
        ({"prior": "uniform"}, 1 / 20),
        ({"cost": [[0, 1], [7, 0]]}, 7 / 100),
        ({"metric": "auc"}, 0),
        ({"metric": fw.Metric(odds_ratio, higher_is_better=True)}, 0),
    ],
)
def test_one_mistake_is_measured_in_the_metric_itself(options, step):
    assert RowValues.of_rows(*scored(RARE, **options), np.zeros(100)).step == pytest.approx(step)


def test_a_users_metric_is_scored_on_sets_as_large_as_the_folds():
    y = np.arange(2000) % 2
    own = fw.Metric(metrics.f1_score, higher_is_better=True)
    assert row_blocks(*scored(y, own), seed=0).n_folds == N_FOLDS
    assert row_blocks(*scored(y, "f1"), seed=0).n_folds == 50


def test_blocks_estimate_the_same_variance_as_rows():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(y[:, None], 1, (400, 2))
    record = fw.evaluate([GaussianNB()], X, y, n_jobs=1).record
    by_row, by_block = (
        mean_row_values(record, "GaussianNB", scored(y, metric)[1]).row_variance(0.0).overall
        for metric in ("accuracy", "balanced_accuracy")
    )
    assert by_block == pytest.approx(by_row, rel=0.35)


def test_halves_spread_a_rare_class_evenly_and_let_common_ones_vary():
    y = np.repeat([0, 1, 2], [496, 496, 8])
    halves = Halves.stratified(y, 200, 2)
    counts = np.array([np.bincount(4 * y + folds).reshape(3, 4) for folds in halves.assignment])
    assert (counts[:, 2] == 2).all()
    assert (counts.sum(axis=1) == 250).all()
    assert counts[:, 0].std() == pytest.approx(scipy_stats.hypergeom.std(968, 484, 242), rel=0.1)


def test_halves_keep_groups_whole_and_apart():
    groups = np.arange(100) // 2
    halves = Halves.stratified(RARE, 20, 2, groups)
    for repeat in range(20):
        (train, test), (other_train, other_test) = halves.rows(repeat, 0), halves.rows(repeat, 2)
        parts = (train, test, other_train, other_test)
        assert sorted(np.concatenate([np.unique(groups[rows]) for rows in parts])) == [*range(50)]
        assert all(RARE[rows].any() for rows in parts)


def test_halves_do_not_depend_on_the_names_of_classes():
    first, second = (Halves.stratified(y, 3, 2).assignment for y in (RARE, 1 - RARE))
    np.testing.assert_array_equal(first, second)
