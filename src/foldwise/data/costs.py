"""Read per-class options, a cost matrix or a prior, in the order of the classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from foldwise.data.containers import is_frame, is_pandas
from foldwise.data.labels import listing


def read_cost(
    cost: Any, classes: NDArray[Any], known: NDArray[Any] | None = None
) -> NDArray[np.float64]:
    """Return `cost[true, predicted]` from a matrix, a labelled frame or a nested mapping.

    A labelled cost may cover further classes; if `known` is given, only those in it.
    """
    labels = classes.tolist()
    nested = _as_nested(cost, labels) if is_frame(cost) else cost
    if isinstance(nested, Mapping):
        rows = _in_class_order(nested, labels, known, "cost")
        nested = [
            _in_class_order(row, labels, known, f"cost[{label!r}]", free=label)
            if isinstance(row, Mapping)
            else row
            for label, row in zip(labels, rows, strict=True)
        ]
    matrix = non_negative(nested, "cost")
    if matrix.shape != (len(labels), len(labels)):
        raise ValueError(
            f"cost must be a {len(labels)} x {len(labels)} matrix, with a row for each true class "
            f"and a column for each predicted class ({listing(labels)}), but it has shape "
            f"{matrix.shape}."
        )
    return matrix


def read_prior(
    prior: Any, classes: NDArray[Any], known: NDArray[Any] | None = None
) -> NDArray[np.float64] | None:
    """Return the class shares, summing to 1, or None to leave them as the data give them."""
    labels = classes.tolist()
    if prior is None or (isinstance(prior, str) and prior == "empirical"):
        return None
    if isinstance(prior, str):
        if prior != "uniform":
            raise ValueError(
                f'prior must be "empirical", "uniform", a vector or a mapping, but it is {prior!r}.'
            )
        prior = np.ones(len(labels))
    if is_pandas(prior) and not _is_positional(list(prior.index), labels):
        prior = prior.to_dict()
    if isinstance(prior, Mapping):
        prior = _in_class_order(prior, labels, known, "prior")
    shares = non_negative(prior, "prior")
    if shares.shape != (len(labels),):
        raise ValueError(
            f"prior must hold one number for each of the {len(labels)} classes "
            f"({listing(labels)}), but it has shape {shares.shape}."
        )
    if not shares.any():
        raise ValueError("prior must be positive for some class, but it is all zeros.")
    return np.asarray(shares / shares.sum())


def non_negative(values: Any, argument: str) -> NDArray[np.float64]:
    """Return `values` as floats, refusing any that are negative, missing or infinite."""
    try:
        numbers = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} must be a regular array of numbers: {error}") from None
    bad = ~(np.isfinite(numbers) & (numbers >= 0))
    if bad.any():
        first = tuple(np.argwhere(np.atleast_1d(bad))[0].tolist())
        raise ValueError(
            f"{argument} must be finite and non-negative, but it is "
            f"{np.atleast_1d(numbers)[first]} at position {listing(first)}."
        )
    return numbers


def _as_nested(frame: Any, labels: list[Any]) -> Any:
    """Return a frame as a nested mapping, or as a plain matrix if it carries no class names."""
    if is_pandas(frame):
        columns, cells, rows = list(frame.columns), frame.to_numpy().tolist(), list(frame.index)
    else:
        table = nw.from_native(frame, eager_only=True)
        columns, cells, rows = table.columns, table.rows(), list(range(len(table)))
    if _is_positional(columns, labels) and _is_positional(rows, labels):
        return cells
    if len(columns) == len(rows) + 1 and rows == list(range(len(rows))):
        # The true classes stand in the first column, as in a file read without an index.
        rows, columns, cells = [row[0] for row in cells], columns[1:], [row[1:] for row in cells]
    elif len(columns) == len(rows) and rows == list(range(len(rows))):
        rows = (
            rows if set(map(str, rows)) == set(map(str, columns)) and is_pandas(frame) else columns
        )
    if len(set(rows)) < len(rows) or len(set(columns)) < len(columns):
        raise ValueError("cost names a class more than once in its rows or columns.")
    return {
        row: dict(zip(columns, values, strict=True))
        for row, values in zip(rows, cells, strict=True)
    }


def _is_positional(index: Sequence[Any], labels: list[Any]) -> bool:
    return list(index) == list(range(len(index))) and not set(labels) <= set(index)


def _in_class_order(
    by_class: Mapping[Any, Any],
    labels: list[Any],
    known: NDArray[Any] | None,
    argument: str,
    free: Any = None,
) -> list[Any]:
    """Look up each label, also by its text, since file headers and JSON keys are strings."""
    everything = labels if known is None else known.tolist()
    label_of = {str(label): label for label in everything} | {label: label for label in everything}
    unknown = [key for key in by_class if key not in label_of]
    values = {free: 0.0} | {label_of[key]: by_class[key] for key in by_class if key in label_of}
    if unknown and known is not None:
        raise ValueError(
            f"{argument} names {listing(unknown)}, but the classes are {listing(everything)}."
        )
    if absent := [label for label in labels if label not in values]:
        raise ValueError(
            f"{argument} must cover every class, but it lacks {listing(absent)}; it names "
            f"{listing(by_class)}."
        )
    return [values[label] for label in labels]
