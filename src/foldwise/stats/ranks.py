"""Rank values, taking those that are equal up to rounding error as tied."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.stats.inputs import Floats, finite_numbers, rounding_error


def sorted_ranks(values: Floats, error: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Sort each row of a matrix, and rank it from 1 with ties sharing their mean rank.

    Returns the positions in the flattened matrix that sort each row, and the ranks in that order.
    """
    rows, n = values.shape
    order = np.argsort(values, axis=1)
    order += np.arange(0, rows * n, n)[:, None]
    ordered, slack = values.take(order), error.take(order)
    opens_run = np.ones(rows * n + 1, dtype=bool)
    opens_run[:-1].reshape(rows, n)[:, 1:] = ordered[:, 1:] - ordered[:, :-1] > np.maximum(
        slack[:, 1:], slack[:, :-1]
    )
    edges = np.flatnonzero(opens_run)
    middles = np.repeat((edges[1:] + edges[:-1] + 1) / 2, edges[1:] - edges[:-1]).reshape(rows, n)
    middles -= np.arange(0, rows * n, n)[:, None]
    return order, middles


def rank_rows(values: NDArray[np.floating]) -> Floats:
    """Return each value's rank within its row; the smallest has rank 1."""
    order, ordered = sorted_ranks(np.asarray(values, dtype=np.float64), rounding_error(values))
    ranks = np.empty(values.shape)
    ranks.put(order, ordered)
    return ranks


def rank_losses(losses: ArrayLike) -> Floats:
    """Check a table of data sets by models, and rank the models on each data set."""
    table = finite_numbers(losses, "losses")
    if table.ndim != 2 or min(table.shape) < 2:
        raise ValueError(
            "losses must have a row for each of at least 2 data sets and a column for each of at "
            f"least 2 models, but it has shape {table.shape}."
        )
    return rank_rows(table)
