"""Draw samples for one cell, and keep what every test needs to know of each."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.calibration.cells import LEARNERS, Cell
from benchmarks.calibration.populations import Sample
from benchmarks.calibration.splits import Array, Splits
from foldwise.data.target import Target, read_target
from foldwise.folds import Folds, Halves
from foldwise.metrics import Repeat, Scoring
from foldwise.results.guarded import RowValues, row_blocks
from foldwise.results.question import DESIGNS
from foldwise.stats.guarded import FOLDS_PER_HALF, N_ROUNDS

#: Arrays by name, with trials along the first axis if there are several.
Trials = dict[str, Array]

# The other tests run on these folds too. The guarded test comes last, just before its halves.
_FITTED_DESIGNS = ("10x10t", "5x2F", "guarded")


@dataclass(frozen=True, eq=False)
class Trial:
    """One sample, with the folds that `foldwise.compare` draws for it from `seed`."""

    sample: Sample
    seed: int
    target: Target
    scoring: Scoring
    designs: dict[str, Folds | Halves]

    @classmethod
    def draw(cls, cell: Cell, rng: np.random.Generator) -> Trial:
        """Draw samples until one has the metric defined on every fold, as the library demands."""
        while True:
            sample, seed = cell.population.draw(cell.n, rng), int(rng.integers(2**31))
            if len(np.unique(sample.y)) < 2:
                continue
            target = read_target(sample.y, weights=sample.weights, groups=sample.groups)
            scoring = Scoring.read(target, cell.metric, None, None, "predict")
            y, groups = target.codes, target.groups
            designs: dict[str, Folds | Halves] = {
                name: Folds.stratified(y, design.n_repeats, design.n_folds, groups, seed)
                for name in _FITTED_DESIGNS
                for design in [DESIGNS[name]]
            }
            designs["halves"] = Halves.stratified(y, N_ROUNDS, FOLDS_PER_HALF, groups, seed)
            if all(scoring.is_defined(target, d.assignment, d.n_folds) for d in designs.values()):
                return cls(sample, seed, target, scoring, designs)

    def run(self, cell: Cell) -> Trials:
        """Return the differences in loss on each design's folds, and the row variance by round."""
        splits, X = Splits.of(list(self.designs.values())), self.sample.X
        Y = np.eye(self.target.n_classes, dtype=X.dtype)[:, self.target.codes].copy()
        first, second = (
            LEARNERS[model](X[:, columns].copy(), Y, splits)
            for model, columns in zip(
                (cell.model1, cell.model2), cell.columns(X.shape[1]), strict=True
            )
        )
        fold_values = self.scoring.metric.fold_values
        differences = self._difference(fold_values, first, second, splits.fit)
        ends = np.cumsum([design.n_repeats * design.n_folds for design in self.designs.values()])
        result = {
            name: part.reshape(design.n_repeats, design.n_folds)
            for (name, design), part in zip(
                self.designs.items(), np.split(differences, ends[:-1]), strict=True
            )
        }
        result["halves"] = result["halves"].reshape(N_ROUNDS, 2, FOLDS_PER_HALF)
        last = slice(-2 * N_ROUNDS, None)
        rows = self._row_values(first[:, last], second[:, last], splits.fit[last])
        means = _running_mean(result["guarded"].mean(axis=1))
        by_round = [
            replace(
                rows, deviations=np.vstack([overall, rows.deviations[N_ROUNDS:][: done + 1]])
            ).row_variance(means[done])
            for done, overall in enumerate(_running_mean(rows.deviations[:N_ROUNDS]))
        ]
        return result | {"row_variance": np.array(by_round)}

    def _row_values(self, first: Array, second: Array, fit: Array) -> RowValues:
        """Return how the difference varies between rows in each partition."""
        metric, target, fit = self.scoring.metric, self.target, fit - fit.min()
        if metric.row_values(self._stacked(first[:, :1], fit[:1])) is not None:
            rows = self._difference(metric.row_values, first, second, fit)
            return RowValues.of_rows(target, self.scoring, rows.reshape(fit.shape))
        blocks = row_blocks(target, self.scoring, self.seed)
        first, second = (np.repeat(scores, blocks.n_repeats, axis=1) for scores in (first, second))
        block_of = Splits.of([blocks] * len(fit)).fit
        values = self._difference(metric.fold_values, first, second, block_of)
        shape = (len(fit), blocks.n_repeats, blocks.n_folds)
        return RowValues.of_blocks(target, self.scoring, values.reshape(shape))

    def _difference(
        self, score: Callable[[Repeat], Array | None], first: Array, second: Array, fit: Array
    ) -> Array:
        values = [score(self._stacked(scores, fit)) for scores in (first, second)]
        return self.scoring.sign * np.subtract(*values)

    def _stacked(self, scores: Array, fit: Array) -> Repeat:
        """Lay all partitions end to end, so that the library's metric scores them in one call."""
        target, copies = self.target, len(fit)
        weights = None if target.weights is None else np.tile(target.weights, copies)
        target = replace(target, codes=np.tile(target.codes, copies), weights=weights, groups=None)
        scores = scores.reshape(len(scores), -1)
        # For two classes a comparison is many times faster than argmax.
        labels = (scores[1] > scores[0]).astype(np.intp) if len(scores) == 2 else scores.argmax(0)
        return Repeat(target, fit.ravel(), int(fit.max()) + 1, labels, scores.T, True, None, None)


def simulate(cell: Cell, n_trials: int) -> Trials:
    """Run one cell. Its seed comes from its description, so other cells do not affect it."""
    rng = np.random.default_rng(zlib.crc32(str(cell).encode()))
    collected = defaultdict(list)
    for _ in range(n_trials):
        for name, values in Trial.draw(cell, rng).run(cell).items():
            collected[name].append(values)
    return {name: np.stack(values) for name, values in collected.items()}


def _running_mean(values: Array) -> Array:
    return (np.cumsum(values, axis=0).T / np.arange(1, len(values) + 1)).T
