"""Many train and test splits of one sample, laid out so that all can be fitted at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.folds import Folds, Halves

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Splits:
    """Partitions of n rows. A row is predicted by a fit on the other folds of its own side.

    Attributes
    ----------
    fold, side
        Shape (partitions, n). `side` is the half-sample, or zero where there are no halves.
    n_folds
        The number of folds, and so of fits, in each partition.
    """

    fold: Array
    side: Array
    n_folds: Array

    @classmethod
    def of(cls, designs: Sequence[Folds | Halves]) -> Splits:
        """Stack the repeats of several of the library's designs."""
        sides = [
            design.assignment // (design.n_folds // (2 if isinstance(design, Halves) else 1))
            for design in designs
        ]
        return cls(
            np.concatenate([design.assignment for design in designs]),
            np.concatenate(sides),
            np.concatenate([np.full(design.n_repeats, design.n_folds) for design in designs]),
        )

    @cached_property
    def fit(self) -> Array:
        """Shape (partitions, n): the number of the fit that predicts each row."""
        return self.fold + (np.cumsum(self.n_folds) - self.n_folds)[:, None]

    @cached_property
    def train(self) -> Array:
        """Shape (fits, n): 1 where a fit trains on a row, 0 elsewhere."""
        partition = np.repeat(np.arange(len(self.fold)), self.n_folds)
        side_of_fit = np.zeros(len(partition), dtype=self.side.dtype)
        side_of_fit[self.fit] = self.side
        train = (self.side[partition] == side_of_fit[:, None]).astype(np.float32)
        train[self.fit, np.arange(self.fold.shape[1])] = 0
        return train

    def out_of_fold(self, values: Array) -> Array:
        """From every fit's value for every row, (..., fits, n), keep (..., partitions, n)."""
        n = self.fold.shape[1]
        return values.reshape(*values.shape[:-2], -1).take(self.fit * n + np.arange(n), axis=-1)
