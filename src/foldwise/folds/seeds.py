"""Derive every random stream of a run from one root seed."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

Seed = int | np.integer | np.random.Generator | np.random.RandomState | None


class Stream(IntEnum):
    """The independent uses of the root seed. The values are part of every saved result."""

    FOLDS = 0
    HALVES = 1
    FOLD_FITS = 2
    HALF_FITS = 3


def root_seed(rng: Seed) -> int:
    """Return `rng` as a plain int that reproduces the run; None draws a new one."""
    if isinstance(rng, np.random.RandomState):
        return int(rng.randint(2**31 - 1))
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31 - 1))
    if isinstance(rng, int | np.integer) and rng >= 0:
        return int(rng)
    raise ValueError(
        f"rng must be a non-negative integer, a NumPy generator or None, but it is {rng!r}."
    )


def generator(root: int, stream: Stream, repeat: int) -> np.random.Generator:
    """Return one repeat's generator, which does not depend on how many repeats there are."""
    return np.random.default_rng(np.random.SeedSequence(root, spawn_key=(int(stream), repeat)))


def fit_seeds(root: int, stream: Stream, repeat: int, n_folds: int) -> list[int]:
    """Return a seed for each fold of one repeat, small enough for every framework."""
    return [int(seed) for seed in generator(root, stream, repeat).integers(2**31 - 1, size=n_folds)]
