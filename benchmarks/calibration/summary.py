"""Condense the study's rates into the tables of the manual."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.calibration.rates import TESTS

#: The most false alarms that a test at the 5% level may raise and still count as holding it.
TOLERATED = 0.065


def monte_carlo_error(rate: float, n_trials: int) -> float:
    """Return the standard error of a rate."""
    return float(np.sqrt(rate * (1 - rate) / n_trials))


def table_of_tests(results: pd.DataFrame) -> str:
    """Return one line for each test, over the cells in `results`."""
    lines = []
    for test in TESTS:
        rates = results[results["test"] == test]
        worst = rates.loc[rates["false_alarms"].idxmax()]
        error = monte_carlo_error(worst["false_alarms"], worst["trials"])
        lines.append(
            [
                f"`{test}`" if test.isalnum() else test,
                f"{worst['false_alarms']:.1%} ± {100 * error:.1f}",
                f"{(rates['false_alarms'] > TOLERATED).sum()} of {len(rates)}",
                f"{rates['false_alarms_at_0.01'].max():.1%}",
                f"{rates['power'].mean():.1%}",
                f"{_where_it_holds(results, '5x2F', test)['power'].mean():.1%}",
            ]
        )
    header = [
        "Test",
        "Worst false alarms at 5%",
        f"Cells above {TOLERATED:.1%}",
        "Worst at 1%",
        "Mean power",
        "Power where `5x2F` holds",
    ]
    return markdown(header, lines)


def remarks(results: pd.DataFrame) -> str:
    """Return the figures about the guarded test that the table leaves out."""
    guarded = results[results["test"] == "guarded"]
    ours, theirs = (_where_it_holds(results, "5x2F", test) for test in ("guarded", "5x2F"))
    own, common = (ours[kind].mean() / theirs[kind].mean() for kind in ("power", "common_power"))
    return (
        f"Power of guarded over 5x2F in the {len(ours)} cells where 5x2F holds its level: "
        f"{own:.2f}x, or {common:.2f}x for the same absolute difference.\n"
        f"Guarded power by cell: {guarded['power'].min():.1%} to {guarded['power'].max():.1%}.\n"
        f"Most misses of a 95% interval after early stopping, at any true difference tried: "
        f"{guarded['worst_interval_misses'].max():.1%}.\n"
        f"Mean rounds with no true difference: {guarded['rounds_under_null'].mean():.1f}."
    )


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """Return a Markdown table."""
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def _where_it_holds(results: pd.DataFrame, judge: str, test: str) -> pd.DataFrame:
    holds = results[(results["test"] == judge) & (results["false_alarms"] <= TOLERATED)]
    return results[(results["test"] == test) & results["cell"].isin(holds["cell"])]
