"""Turn a cell's trials into rates of false alarms and of detections, with the library's tests."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from benchmarks.calibration.splits import Array
from benchmarks.calibration.trials import Trials
from foldwise.results.question import DESIGNS, Outcome
from foldwise.stats.guarded import MIN_ROUNDS, N_ROUNDS, RowVariance, is_settled, ttest_guarded

ALPHA = 0.05
#: The difference to be detected, in standard deviations of the cross-validated difference.
EFFECT = 2.5

FULL_RUN = "guarded, all rounds"
#: Each test, and the name of the stored differences that it is applied to.
TESTS = {
    "guarded": "guarded",
    FULL_RUN: "guarded",
    "corrected": "10x10t",
    "10x10t": "10x10t",
    "5x2F": "5x2F",
    "5x2t": "5x2F",
    "kfold": "10x10t",
}

# True differences, in standard deviations, at which stopping could bias an interval.
_COVERAGE_SHIFTS = (0, 1.25, -1.25, 2.5, -2.5, 5, -5, 25)


class GuardedRun(NamedTuple):
    """Where each trial stopped, and the test at that point."""

    rounds: Array
    pvalue: Array
    low: Array
    high: Array


def run_guarded(
    trials: Trials, offset: float = 0.0, alpha: float = ALPHA, *, stop_early: bool = True
) -> GuardedRun:
    """Add `offset` to every difference, and then run the guarded test round by round."""
    run = GuardedRun(*np.zeros((4, len(trials["guarded"]))))
    for rounds in range(MIN_ROUNDS if stop_early else N_ROUNDS, N_ROUNDS + 1):
        going = np.flatnonzero(run.rounds == 0)
        folds, halves = (trials[name][going, :rounds] + offset for name in ("guarded", "halves"))
        losses = (folds, np.zeros_like(folds), halves, np.zeros_like(halves))
        options: dict[str, Any] = {
            "alternative": "two-sided",
            "row_variance": RowVariance(*trials["row_variance"][going, rounds - 1].T),
        }
        test = ttest_guarded(*losses, **options)
        run.pvalue[going] = _usable_pvalues(test)
        run.low[going], run.high[going] = test.confidence_interval(1 - alpha)
        run.rounds[going] = rounds * is_settled(*losses, alpha=alpha, **options)
    return run


def pvalues(trials: Trials, test: str, offset: float = 0.0, alpha: float = ALPHA) -> Array:
    """Return each trial's two-sided p-value after adding `offset` to every difference."""
    if TESTS[test] == "guarded":
        return run_guarded(trials, offset, alpha, stop_early=test != FULL_RUN).pvalue
    differences = _differences(trials, test) + offset
    return _usable_pvalues(DESIGNS[test].function(differences, np.zeros_like(differences)))


def measure(trials: Trials, test: str) -> dict[str, float]:
    """Return one test's rates in one cell.

    The mean over all trials is the true difference for the test's design, so subtracting it makes
    the null hypothesis true. Power is the mean over both signs of the effect: `power` in standard
    deviations of the test's own design, `common_power` in those of the 10 x 10 design.
    """
    means = _differences(trials, test).mean(axis=(1, 2))
    truth, spread = means.mean(), means.std()

    def rejected(shift: float, alpha: float = ALPHA) -> float:
        return float(np.mean(pvalues(trials, test, shift - truth, alpha) < alpha))

    def power(unit: float) -> float:
        return (rejected(EFFECT * unit) + rejected(-EFFECT * unit)) / 2

    with warnings.catch_warnings():
        # Shifting gives identical models a difference with zero variance; see _usable_pvalues.
        warnings.filterwarnings("ignore", "The differences between the two models have zero var")
        rates = {
            "false_alarms": rejected(0),
            "false_alarms_at_0.01": rejected(0, 0.01),
            "power": power(spread),
            "common_power": power(trials["10x10t"].mean(axis=(1, 2)).std()),
        }
        if test == "guarded":
            runs = {
                shift * spread: run_guarded(trials, shift * spread - truth)
                for shift in _COVERAGE_SHIFTS
            }
            rates["worst_interval_misses"] = max(
                float(np.mean((run.low > shift) | (run.high < shift)))
                for shift, run in runs.items()
            )
            rates["rounds_under_null"] = float(runs[0].rounds.mean())
    return rates


def _differences(trials: Trials, test: str) -> Array:
    n_repeats = N_ROUNDS if test == FULL_RUN else DESIGNS[test].n_repeats
    return trials[TESTS[test]][:, :n_repeats]


def _usable_pvalues(outcome: Outcome) -> Array:
    """Count no rejection where the library says that its p-value is no evidence."""
    return np.where(outcome.degenerate, 1.0, outcome.pvalue)
