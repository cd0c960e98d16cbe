"""The Bayesian signed-rank test, for two models on many data sets."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.stats.inference import Posterior
from foldwise.stats.inputs import Floats, check_margin
from foldwise.stats.signed_rank import data_set_differences

_PRIOR_WEIGHT = 0.5
# Draws are made in blocks of this many weights, so memory does not grow with their number.
_BLOCK = 1 << 16


def bayes_signed_rank(
    l1: ArrayLike,
    l2: ArrayLike,
    margin: float = 0.01,
    rng: int | np.random.Generator | None = 0,
    *,
    n_samples: int = 50_000,
) -> Posterior:
    """Run the Bayesian signed-rank test (Benavoli et al. 2017).

    The prior is a Dirichlet process with one pseudo-observation at zero, of weight 0.5.

    Parameters
    ----------
    l1, l2 : array_like, shape (N,)
        Each model's loss on each data set.
    margin : float
        The largest difference in loss that does not matter in practice.
    rng : int, Generator or None
        The seed for the posterior draws.
    n_samples : int
        The number of draws. The default leaves a Monte Carlo standard error of at most 0.0023.

    Returns
    -------
    Posterior
        The share of draws in which "better", "equivalent" and "worse" is the most probable.
    """
    check_margin(margin)
    if not isinstance(n_samples, Integral) or n_samples < 1:
        raise ValueError(f"n_samples must be a positive integer, but it is {n_samples!r}.")
    d, error = data_set_differences(l1, l2)
    if d.ndim != 1:
        raise ValueError(f"l1 and l2 must be flat, one loss for each data set, not {d.shape}.")
    tolerance = max(2 * float(error.max()), float(np.finfo(float).tiny))
    points = np.sort(np.append(d, 0.0))
    # A pair and its mirror image use the same draws, so swapping the models swaps the answer.
    lopsided = points + points[::-1]
    lopsided = lopsided[np.abs(lopsided) > tolerance]
    mirrored = len(lopsided) > 0 and lopsided[0] < 0
    if mirrored:
        points = -points[::-1]
    shares = _winning_shares(points, margin, tolerance, np.random.default_rng(rng), n_samples)
    if len(lopsided) == 0:
        shares = (shares + shares[::-1]) / 2
    return Posterior(*(shares[::-1] if mirrored else shares).tolist())


def _winning_shares(
    points: Floats, margin: float, tolerance: float, rng: np.random.Generator, n_samples: int
) -> Floats:
    """Return how often the pairwise means of `points` mostly fall below, within or above margin."""
    n, prior = len(points), np.searchsorted(points, 0.0)
    # The points are sorted, so the partners that keep a point's pair sum under a bound are a
    # prefix, and a draw costs O(n) rather than O(n^2). A sum on the bound counts half.
    low, high = (
        [np.searchsorted(points, bound - points + slack) for slack in (-tolerance, tolerance)]
        for bound in (-2 * margin, 2 * margin)
    )
    wins, step = np.zeros(3), max(16, _BLOCK // n)
    for start in range(0, n_samples, step):
        size = min(step, n_samples - start)
        weights = rng.standard_exponential((n, size))
        weights[prior] = rng.standard_gamma(_PRIOR_WEIGHT, size)
        running = np.zeros((n + 1, size))
        np.cumsum(weights, axis=0, out=running[1:])
        total = running[-1] ** 2
        below, not_above = (_mass_under(weights, running, ends) / total for ends in (low, high))
        masses = np.stack([below, not_above - below, 1 - not_above])
        top = masses >= masses.max(axis=0) - 1e-12
        wins += (top / top.sum(axis=0)).sum(axis=1)
    return wins / n_samples


def _mass_under(weights: Floats, running: Floats, ends: list[NDArray[np.intp]]) -> Floats:
    strict, loose = ends
    partners = running[strict]
    if (strict != loose).any():
        partners = (partners + running[loose]) / 2
    return np.asarray(np.einsum("ij,ij->j", weights, partners))
