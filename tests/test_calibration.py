"""A seeded slice of the calibration study, and checks that it measures the library itself."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import foldwise as fw
from benchmarks.calibration import learners, rates, summary
from benchmarks.calibration.cells import DEVELOPMENT, HELD_OUT, LEARNERS, Cell
from benchmarks.calibration.populations import Gaussian
from benchmarks.calibration.splits import Splits
from benchmarks.calibration.trials import Trial, simulate
from foldwise.folds import Halves

ROOT = Path(__file__).parents[1]
N_TRIALS = 400
MOST_MISSES = summary.TOLERATED + 2 * summary.monte_carlo_error(summary.TOLERATED, N_TRIALS)

WEAK_AUC = Cell(Gaussian(0.3), 100, "LDA", "naive Bayes", "separate", "auc")
NOISE = Cell(Gaussian(0), 150, "LDA", "LDA", "separate", "error")
NEIGHBOURS = Cell(Gaussian(0.3), 100, "1-NN", "1-NN", "separate", "error")
PREVALENCE = Cell(Gaussian(0.5, (0.6, 0.4)), 150, "15-NN", "LDA", "separate", "f1")
STRONG = Cell(Gaussian(2), 500, "LDA", "LDA", "nested", "error")


@cache
def trials_of(cell):
    return simulate(cell, N_TRIALS)


@pytest.mark.parametrize("cell", [WEAK_AUC, NOISE, NEIGHBOURS, PREVALENCE, STRONG], ids=str)
def test_the_guarded_test_holds_its_level_and_has_power(cell):
    measured = rates.measure(trials_of(cell), "guarded")
    assert measured["false_alarms"] <= MOST_MISSES
    assert measured["worst_interval_misses"] <= MOST_MISSES
    assert measured["false_alarms_at_0.01"] <= 0.025
    assert measured["power"] >= 0.4
    assert measured["rounds_under_null"] <= 6


def test_an_interval_holds_when_a_clear_difference_ends_the_run_early():
    # Much of this cell's variance comes from the training rows, which two rounds barely show.
    cell = next(it for it in DEVELOPMENT if str(it).startswith("HI; n = 300; 15-NN"))
    means = trials_of(cell)["guarded"].mean(axis=(1, 2))
    truth = 25 * means.std()
    run = rates.run_guarded(trials_of(cell), truth - means.mean())
    assert run.rounds.mean() < 3
    assert np.mean((run.low > truth) | (run.high < truth)) <= MOST_MISSES


@pytest.mark.parametrize("test", ["5x2F", "10x10t", "corrected", "kfold"])
def test_the_study_catches_the_classical_tests_on_a_weak_signal(test):
    assert rates.measure(trials_of(WEAK_AUC), test)["false_alarms"] > 0.1


def test_the_guarded_test_finds_more_than_the_5x2_f_where_that_is_valid():
    guarded, classical = (rates.measure(trials_of(STRONG), test) for test in ("guarded", "5x2F"))
    assert classical["false_alarms"] <= summary.TOLERATED
    assert guarded["power"] > 1.3 * classical["power"]


@dataclass
class OneFit:
    """A batched learner behind the classifier protocol, which shows it one training set only."""

    learner: learners.Learner

    def fit(self, X, y):
        self.X, self.y = X, y

    def predict_scores(self, X):
        tested = np.repeat(np.int8([0, 1]), [len(self.X), len(X)])[None]
        Y = np.eye(self.y.max() + 1, dtype=np.float32)[np.r_[self.y, np.zeros(len(X), int)]]
        splits = Splits(tested, np.zeros_like(tested), np.array([2]))
        scores = self.learner(np.vstack([self.X, X]).astype(np.float32), Y.T.copy(), splits)
        return scores[:, 0, len(self.X) :].T

    def predict(self, X):
        return self.predict_scores(X).argmax(axis=1)


@pytest.mark.parametrize(
    "cell",
    [
        Cell(Gaussian(1), 100, "1-NN", "tree", "separate", "error"),
        Cell(Gaussian(1), 260, "15-NN", "stump", "nested", "auc"),
        Cell(Gaussian(1, weighted=True), 100, "logistic", "naive Bayes", "same", "log_loss"),
        Cell(Gaussian(2, group_size=4), 120, "LDA", "booster", "nested", "error"),
        Cell(Gaussian(2, (0.5, 0.3, 0.2)), 120, "LDA", "1-NN", "same", "balanced_accuracy"),
    ],
    ids=str,
)
def test_the_fast_path_gives_the_same_numbers_as_compare(cell):
    trial = Trial.draw(cell, np.random.default_rng(0))
    trials = {name: values[None] for name, values in trial.run(cell).items()}
    X, y, groups, weights = trial.sample
    first, second = cell.columns(X.shape[1])
    for test in rates.TESTS:
        result = fw.compare(
            OneFit(LEARNERS[cell.model1]),
            OneFit(LEARNERS[cell.model2]),
            X[:, first],
            y,
            X2=X[:, second],
            test="guarded" if test == rates.FULL_RUN else test,
            stop_early=test != rates.FULL_RUN,
            metric=cell.metric,
            groups=groups,
            weights=weights,
            fit_weights=False,
            rng=trial.seed,
            n_jobs=1,
        )
        assert result.pvalue == pytest.approx(rates.pvalues(trials, test)[0], rel=1e-3), test
        if test == "guarded":
            assert result.n_repeats == rates.run_guarded(trials).rounds[0]


@pytest.mark.parametrize(
    ("learner", "reference", "scale"),
    [
        (learners.Discriminant(ridge=0), LinearDiscriminantAnalysis(solver="lsqr"), 1),
        (learners.NaiveBayes(floor=0), GaussianNB(), 1),
        (learners.Logistic(), LogisticRegression(), 1),
        (learners.Neighbours(15), KNeighborsClassifier(15), 15 / 16),
    ],
)
def test_the_fast_learners_agree_with_scikit_learn(learner, reference, scale):
    X, y, _, _ = Gaussian(1).draw(300, np.random.default_rng(1))
    halves = Halves.stratified(y, 1, 2)
    scores = learner(X, np.eye(2, dtype=np.float32)[y].T, Splits.of([halves]))
    for fold in range(halves.n_folds):
        train, test = halves.rows(0, fold)
        expected = reference.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
        np.testing.assert_allclose(scores[1, 0, test], 0.5 + scale * (expected - 0.5), atol=2e-3)


def test_the_manual_prints_the_recorded_results():
    results = pd.read_csv(ROOT / "benchmarks" / "calibration" / "results.csv")
    page = (ROOT / "docs" / "choosing-a-test.md").read_text(encoding="utf-8")
    assert set(results["cell"]) == {str(cell) for cell in DEVELOPMENT + HELD_OUT}
    assert summary.table_of_tests(results[results["set"] == "held-out"]) in page
