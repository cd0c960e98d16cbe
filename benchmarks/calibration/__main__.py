"""Run the calibration study: `python -m benchmarks.calibration`."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.calibration.cells import DEVELOPMENT, HELD_OUT, Cell
from benchmarks.calibration.rates import TESTS, measure
from benchmarks.calibration.summary import remarks, table_of_tests
from benchmarks.calibration.trials import Trials, simulate

HERE = Path(__file__).parent
#: Each set of cells, and its number of trials. The manual's table is of the held-out cells.
SETS = {"held-out": (HELD_OUT, 2000), "development": (DEVELOPMENT, 500)}


def stored_trials(cell: Cell, n_trials: int, *, reuse: bool) -> Trials:
    """Simulate a cell and store its raw differences, on which other rules can be tried."""
    path = HERE / "scratch" / (re.sub(r"\W+", "_", f"{cell} {n_trials}") + ".npz")
    if not (reuse and path.exists()):
        path.parent.mkdir(exist_ok=True)
        np.savez(path, **simulate(cell, n_trials))
    with np.load(path) as stored:
        return dict(stored)


def rows_of(name: str, cell: Cell, n_trials: int, *, reuse: bool) -> list[dict[str, Any]]:
    """Return every test's rates in one cell of the set `name`."""
    with threadpool_limits(1):
        trials = stored_trials(cell, n_trials, reuse=reuse)
    print(f"done: {cell}", file=sys.stderr)
    about = {"set": name, "cell": str(cell), "trials": n_trials}
    return [about | {"test": test} | measure(trials, test) for test in TESTS]


def main() -> None:
    """Print a table for each set of cells. A full run also rewrites results.csv."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration")
    parser.add_argument("--trials", type=int, help="samples in each cell")
    parser.add_argument("--only", choices=SETS, help="run one set of cells")
    parser.add_argument("--reuse", action="store_true", help="test stored trials; do not refit")
    options = parser.parse_args()
    cells = Parallel(-1, batch_size=1)(
        delayed(rows_of)(name, cell, options.trials or SETS[name][1], reuse=options.reuse)
        for name in ([options.only] if options.only else SETS)
        for cell in SETS[name][0]
    )
    results = pd.DataFrame([row for rows in cells for row in rows]).round(5)
    if not (options.trials or options.only):
        results.to_csv(HERE / "results.csv", index=False)
    for name, rates in results.groupby("set"):
        print(f"\nThe {name} cells\n\n{table_of_tests(rates)}\n\n{remarks(rates)}")


if __name__ == "__main__":
    main()
