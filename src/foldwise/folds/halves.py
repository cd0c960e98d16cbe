"""Disjoint half-samples, each with folds of its own, for the guarded test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.folds.dealing import Codes, deal, read_strata, require_enough
from foldwise.folds.seeds import Seed, Stream, generator, root_seed

# Enough for a fit on one fold to see every class a few times.
_RESERVED_PER_FOLD = 3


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
        """Draw halvings that keep groups whole and give every fold a few rows of each class.

        Only those few are stratified. Class shares otherwise vary between folds as they do between
        samples, since their effect on a fit is part of what the halves must measure.
        """
        codes, group_codes = read_strata(y, groups)
        n_folds = 2 * folds_per_half
        require_enough(codes, group_codes, n_folds, "The guarded test")
        root = root_seed(rng)
        assignment = np.empty((n_repeats, len(codes)), dtype=np.min_scalar_type(-n_folds))
        for repeat in range(n_repeats):
            random = generator(root, Stream.HALVES, repeat)
            strata = _reserve(codes, group_codes, _RESERVED_PER_FOLD * n_folds, random)
            assignment[repeat] = deal(strata, group_codes, n_folds, random)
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


def _reserve(codes: Codes, groups: Codes | None, count: int, rng: np.random.Generator) -> Codes:
    """Keep the class of `count` random rows of each class, and put all others in one stratum."""
    n_classes = int(codes.max()) + 1
    rows = rng.permutation(len(codes))
    if groups is not None:
        # Rows of one group would all land in the same fold.
        rows = rows[np.sort(np.unique((groups * n_classes + codes)[rows], return_index=True)[1])]
    rows = rows[np.argsort(codes[rows].astype(np.min_scalar_type(n_classes)), kind="stable")]
    starts = np.searchsorted(codes[rows], np.arange(n_classes))
    reserved = rows[np.arange(len(rows)) - starts[codes[rows]] < count]
    strata = np.full(len(codes), n_classes)
    strata[reserved] = codes[reserved]
    return strata
