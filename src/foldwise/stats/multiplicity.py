"""Adjust p-values for the number of comparisons made."""

from __future__ import annotations

from math import comb, isqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.stats.inputs import Floats, check_choice, finite_numbers

ADJUSTMENTS = ("holm", "bonferroni", "hochberg", "shaffer", "benjamini-hochberg", "none")
_ALIASES = {"bh": "benjamini-hochberg", "fdr_bh": "benjamini-hochberg"}


def adjust(pvalues: ArrayLike, method: str = "holm") -> Floats:
    """Adjust a family of p-values, so that each can be compared with alpha.

    Parameters
    ----------
    pvalues : array_like, shape (..., m)
        One p-value for each comparison. Leading axes are separate families.
    method : {"holm", "bonferroni", "hochberg", "shaffer", "benjamini-hochberg", "none"}
        The first four bound the chance of any false rejection. "hochberg" assumes that the tests
        are not negatively dependent; "shaffer" needs the two-sided p-values of all pairs of some
        models. "benjamini-hochberg", or "bh", bounds only the expected share of false rejections.

    Returns
    -------
    ndarray, shape (..., m)
        The adjusted p-values, in the order given.

    Examples
    --------
    >>> adjust([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    method = adjustment_name(method, "method")
    p = np.array(finite_numbers(pvalues, "pvalues"), dtype=np.float64, ndmin=1)
    if p.size and (p.min() < 0 or p.max() > 1):
        raise ValueError(f"pvalues must lie in [0, 1], but they run from {p.min()} to {p.max()}.")
    m = p.shape[-1]
    if method == "none" or m == 0:
        return p
    if method == "bonferroni":
        return np.asarray(np.minimum(m * p, 1.0))
    order = np.argsort(p, axis=-1)
    scaled = np.sort(p, axis=-1) * _multipliers(method, m)
    if method in ("holm", "shaffer"):
        monotone = np.maximum.accumulate(scaled, axis=-1)
    else:
        monotone = np.minimum.accumulate(scaled[..., ::-1], axis=-1)[..., ::-1]
    np.put_along_axis(p, order, np.minimum(monotone, 1.0), axis=-1)
    return p


def adjustment_name(method: str | None, argument: str) -> str:
    """Return the entry of `ADJUSTMENTS` that `method` stands for, or refuse it."""
    name = "none" if method is None else _ALIASES.get(str(method).lower(), str(method).lower())
    check_choice(name, argument, ADJUSTMENTS)
    return name


def _multipliers(method: str, m: int) -> NDArray[np.number]:
    """Return the factor for each p-value, from the smallest to the largest."""
    remaining = np.arange(m, 0, -1)
    if method == "benjamini-hochberg":
        return m / remaining[::-1]
    if method == "shaffer":
        possible = _possible_true_counts(m)
        return possible[np.searchsorted(possible, remaining, side="right") - 1]
    return remaining


def _possible_true_counts(m: int) -> NDArray[np.intp]:
    """Return how many of `m` pairwise equalities can hold at once (Shaffer 1986)."""
    k = (1 + isqrt(1 + 8 * m)) // 2
    if comb(k, 2) != m:
        raise ValueError(
            f'"shaffer" needs a p-value for every pair of models (1, 3, 6, 10, ... values), but '
            f'there are {m}. Use "holm".'
        )
    # Bit c of reachable[n] says that n models can fall into classes with c equal pairs in all.
    reachable = [1]
    for n in range(1, k + 1):
        bits = 0
        for size in range(1, n + 1):
            bits |= reachable[n - size] << comb(size, 2)
        reachable.append(bits)
    return np.flatnonzero([digit == "1" for digit in reversed(f"{reachable[k]:b}")])
