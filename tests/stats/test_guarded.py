"""The guarded test's formula, its stopping rule, and the row variance that feeds it."""

from __future__ import annotations

import numpy as np
import pytest
from scipy import stats as scipy_stats
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

import foldwise as fw
from foldwise.data.target import read_target
from foldwise.metrics import Scoring
from foldwise.results.guarded import RowValues, mean_row_values, row_blocks
from foldwise.stats import ttest_guarded
from foldwise.stats.guarded import N_FOLDS, N_ROUNDS, is_settled

# Mean 3.5; W = 2.5 / 5; B = 0.5; B / R = 0.25.
FOLDS = np.array([[1.0, 2, 3, 4, 5], [2, 3, 4, 5, 6]])
# The halves' means differ by 3 and a half's folds by 2, so rho = (9 - 2) / (9 + 2).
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


def odds_ratio(y, predicted):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, predicted).tolist()
    return tp * tn / (fp * fn)


@pytest.mark.parametrize(
    ("halves", "row_variance", "variance", "df"),
    [
        (HALVES, (2.0, 100), 2 + 7 / 11 * (1.5 + 0.75) + 0.25, 9),
        (HALVES, (2.0, 4), 2 + 7 / 11 * (1.5 + 0.75) + 0.25, 4),
        (HALVES, None, 0.5 + 7 / 11 * (0.375 + 0.75) + 0.25, 9),
        (UNCORRELATED_HALVES, (2.0, 100), 2 + 0.25, 9),
        (UNCORRELATED_HALVES, (0.01, 100), 0.5 - 0.25 + 0.25, 9),
        (HALVES[..., :1], (2.0, 100), 2 + 1.5 + 0.75 + 0.25, 9),
        (np.full_like(HALVES, 0.1), (2.0, 100), 2 + 1.5 + 0.75 + 0.25, 9),
    ],
    ids=["rows", "few units", "no rows", "no correlation", "fold floor", "pooled", "constant"],
)
def test_the_formula(halves, row_variance, variance, df):
    result = ttest_guarded(*against_zero(FOLDS, halves), row_variance=row_variance)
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
    pvalues = ttest_guarded(*losses, row_variance=(variances, 50)).pvalue
    settled = is_settled(*losses, row_variance=(variances, 50), **options)
    assert 0 < settled.sum() < 6
    for i, variance in enumerate(variances):
        one = [array[i] for array in losses]
        assert ttest_guarded(*one, row_variance=(variance, 50)).pvalue == pytest.approx(pvalues[i])
        assert is_settled(*one, row_variance=(variance, 50), **options) == settled[i]


def test_models_equal_up_to_rounding_give_p_one_and_no_equivalence():
    losses = (FOLDS * 0.1 * 3, FOLDS * 0.3, HALVES, HALVES + 1)
    result = ttest_guarded(*losses, row_variance=(1e-4, 99))
    assert (result.pvalue, result.equivalence_pvalue(10.0)) == (1, 1)
    assert is_settled(*losses, alternative="two-sided", alpha=0.05)
    assert not is_settled(*losses, alternative="two-sided", alpha=0.05, margin=0.1)


def test_constant_differences_fall_back_on_the_rows():
    losses = against_zero(np.full((3, 5), 0.1), np.full((3, 2, 2), 0.1))
    result = ttest_guarded(*losses, row_variance=(0.01 / 1.75, 99))
    assert not result.degenerate
    assert result.statistic == pytest.approx(1.0)


@pytest.mark.parametrize(
    ("folds", "halves", "row_variance", "message"),
    [
        (FOLDS[:1], HALVES[:1], None, "at least 2 rounds"),
        (FOLDS[0], HALVES, None, "at least 2 rounds"),
        (FOLDS, HALVES[:1], None, r"shape \(2, 2, 2\)"),
        (FOLDS, HALVES * np.nan, None, "finite"),
        (FOLDS, HALVES, 0.5, "row_variance must be a tuple"),
        (FOLDS, HALVES, (-1.0, 9), "row_variance must be a tuple"),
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
        (6, {}, True),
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
    assert is_settled(*losses, row_variance=(0.02**2, 99), **options) is expected


def test_the_last_round_is_always_settled():
    losses = noisy_rounds(np.linspace(0, 0.1, 50)[:, None, None], N_ROUNDS, (50,))
    assert is_settled(*losses, alternative="two-sided", alpha=0.05).all()


def test_the_row_variance_is_the_squared_standard_error_plus_one_mistake():
    values = np.random.default_rng(0).integers(-1, 2, 100).astype(float)
    variance, df = RowValues.of_rows(*scored(RARE), values).variance(values.mean())
    assert variance == pytest.approx(scipy_stats.sem(values) ** 2 + 0.01**2)
    assert df == pytest.approx(99)


def test_groups_are_the_units_of_the_row_variance():
    by_group, groups = np.random.default_rng(0).normal(size=20), np.arange(100) % 20
    rows = RowValues.of_rows(*scored(RARE, "log_loss", groups=groups), by_group[groups])
    assert rows.variance(0.0) == pytest.approx((scipy_stats.sem(by_group) ** 2, 19))


def test_unanimous_rows_count_as_a_sign_test():
    variance, _ = RowValues.of_rows(*scored(RARE, "log_loss"), np.full(100, 0.3)).variance(0.3)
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
        mean_row_values(record, "GaussianNB", scored(y, metric)[1]).variance(0.0)[0]
        for metric in ("accuracy", "balanced_accuracy")
    )
    assert by_block == pytest.approx(by_row, rel=0.35)
