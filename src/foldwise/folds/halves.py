"""Disjoint half-samples, each with folds of its own, for the guarded test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.folds.dealing import Codes, deal, read_strata, require_enough
from foldwise.folds.seeds import Seed, Stream, generator, root_seed


@dataclass(frozen=True, eq=False)
class Halves:
    """Random halvings of the rows, with a cross-validation inside each half.

    Attributes
    ----------
    assignment
        Shape (halvings, n). With K folds in a half, the first half holds the folds 0 to K - 1
        and the second K to 2K - 1.
    n_folds
        2K: the number of fits in one halving.
    """

    assignment: NDArray[np.integer[Any]]
    n_folds: int

    @classmethod
    def stratified(
        cls, y: Any, n_repeats: int, folds_per_half: int, groups: Any = None, rng: Seed = 0
    ) -> Halves:
        """Draw halvings with balanced classes and whole groups."""
        codes, group_codes = read_strata(y, groups)
        n_folds = 2 * folds_per_half
        require_enough(codes, group_codes, n_folds, "The guarded test")
        root = root_seed(rng)
        assignment = np.empty((n_repeats, len(codes)), dtype=np.min_scalar_type(-n_folds))
        for repeat in range(n_repeats):
            random = generator(root, Stream.HALVES, repeat)
            half_of = deal(codes, group_codes, 2, random)
            for half in (0, 1):
                rows = np.flatnonzero(half_of == half)
                inside = None if group_codes is None else group_codes[rows]
                folds = deal(codes[rows], inside, folds_per_half, random)
                assignment[repeat, rows] = half * folds_per_half + folds
            if not np.bincount(assignment[repeat], minlength=n_folds).all():
                # Very uneven groups can leave a half with fewer groups than folds.
                assignment[repeat] = deal(codes, group_codes, n_folds, random)
        return cls(assignment, n_folds)

    @property
    def n_repeats(self) -> int:
        """The number of halvings."""
        return int(self.assignment.shape[0])

    def rows(self, repeat: int, fold: int) -> tuple[Codes, Codes]:
        """Return the training and test positions of one fold, both inside one half."""
        folds, per_half = self.assignment[repeat], self.n_folds // 2
        tested = folds == fold
        same_half = folds // per_half == fold // per_half
        return np.flatnonzero(same_half & ~tested), np.flatnonzero(tested)
