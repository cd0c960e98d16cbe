"""Binomial tails, and intervals for one error rate."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foldwise.errors import warn
from foldwise.stats.inference import Interval, tail_area
from foldwise.stats.inputs import Floats, check_choice, check_fraction, finite_numbers, plain


def coin_cdf(heads: ArrayLike, tails: ArrayLike) -> Floats:
    """Return the chance of at most `heads` heads in ``heads + tails`` tosses of a fair coin."""
    # special.bdtr loses digits once there are millions of tosses; betainc does not.
    inside = special.betainc(np.maximum(tails, 1), np.maximum(heads, 0) + 1, 0.5)
    return np.where(np.less(heads, 0), 0.0, np.where(np.less_equal(tails, 0), 1.0, inside))


def error_interval(
    errors: ArrayLike,
    n: ArrayLike,
    level: float = 0.95,
    method: str = "wilson",
    side: str = "two-sided",
) -> Interval:
    """Return a confidence interval for one model's error rate on an independent test set.

    Parameters
    ----------
    errors, n : int or array_like
        The number of wrong predictions, and the number of rows.
    level : float
        The confidence level.
    method : {"wilson", "exact", "wald"}
        Wilson's score interval; Clopper and Pearson's, which never covers less than `level`; or
        the normal approximation, which warns when n < 30 or n e (1 - e) < 5.
    side : {"two-sided", "upper", "lower"}
        "upper" bounds the error rate from above, and "lower" from below. One end of a two-sided
        95% interval is a one-sided 97.5% bound.

    Returns
    -------
    Interval
        Its ends `low` and `high`, within [0, 1].

    Examples
    --------
    >>> [round(end, 3) for end in error_interval(12, 40)]
    [0.181, 0.454]
    """
    check_fraction(level, "level", 0.95)
    check_choice(method, "method", ("wilson", "exact", "wald"))
    check_choice(side, "side", ("two-sided", "upper", "lower"))
    wrong, total = _counts(errors, n)
    area = tail_area(1 - level, side)
    low, high = {"wilson": _wilson, "exact": _exact, "wald": _wald}[method](wrong, total, area)
    low = np.where((wrong == 0) | (side == "upper"), 0.0, np.maximum(low, 0.0))
    high = np.where((wrong == total) | (side == "lower"), 1.0, np.minimum(high, 1.0))
    return Interval(plain(low), plain(high))


def _counts(errors: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    # Indexing by () turns a single count into a scalar, whose arithmetic is several times faster.
    given = finite_numbers(errors, "errors").astype(np.float64)[()]
    total = finite_numbers(n, "n").astype(np.float64)[()]
    wrong = np.rint(given)
    # A count recovered as rate * n is whole only up to rounding.
    whole = (abs(given - wrong) < 1e-6) & (total == np.rint(total))
    if not (whole & (wrong >= 0) & (wrong <= total) & (total > 0)).all():
        raise ValueError(
            "errors and n must be whole numbers with 0 <= errors <= n and n > 0, but they are "
            f"{errors!r} and {n!r}. Pass the number of wrong rows, not the error rate."
        )
    return wrong, total


def _wilson(wrong: Floats, total: Floats, area: float) -> tuple[Floats, Floats]:
    z = -special.ndtri(area)
    centre, reach = wrong + z * z / 2, z * np.sqrt(wrong * (total - wrong) / total + z * z / 4)
    return (centre - reach) / (total + z * z), (centre + reach) / (total + z * z)


def _exact(wrong: Floats, total: Floats, area: float) -> tuple[Floats, Floats]:
    right = total - wrong
    return special.betaincinv(wrong, right + 1, area), special.betainccinv(wrong + 1, right, area)


def _wald(wrong: Floats, total: Floats, area: float) -> tuple[Floats, Floats]:
    rate = wrong / total
    variance = wrong * (total - wrong) / total
    if ((total < 30) | (variance < 5)).any():
        warn(
            'method="wald" covers too little when n < 30 or n e (1 - e) < 5, as here. '
            'Use method="wilson" or "exact".'
        )
    reach = -special.ndtri(area) * np.sqrt(variance) / total
    return rate - reach, rate + reach
