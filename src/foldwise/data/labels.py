"""Read a column of labels or group names as sorted distinct values and integer codes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray
from scipy import sparse

from foldwise.data.containers import is_frame, is_pandas

MISSING = -1

# If a sample of this many rows has this few values, comparing with each beats a sort.
_SAMPLE, _FEW = 2000, 8


def as_vector(values: Any, argument: str) -> NDArray[Any]:
    """Return a list, series or one-column table as a flat array, keeping each value's type."""
    if type(values) is np.ndarray:
        vector = values
    elif sparse.issparse(values):
        raise TypeError(f"{argument} must hold one value for each row, not a sparse matrix.")
    elif is_pandas(values):
        vector = _pandas_values(values)
    elif dependencies.is_into_series(values):
        series = nw.from_native(values, series_only=True)
        vector = np.array(series.to_list(), object) if series.null_count() else series.to_numpy()
    elif is_frame(values):
        vector = nw.from_native(values, eager_only=True).to_numpy()
    elif isinstance(values, list | tuple):
        # Left to itself, NumPy would turn ["a", nan] into the strings "a" and "nan".
        vector = np.array(values, dtype=object)
    elif np.ma.is_masked(values):
        vector = np.where(values.mask, np.array(None), values.data.astype(object))
    else:
        vector = np.asarray(values)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        received = f"has shape {vector.shape}" if vector.ndim else f"is {values!r}"
        raise ValueError(f"{argument} must hold one value for each row, but it {received}.")
    return np.asarray(vector)


def factorize(values: Any, argument: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted distinct values, and each row's position among them.

    NaN, NaT, None, NA and blank strings are missing, and get the code `MISSING`.
    """
    distinct, codes = _distinct_and_codes(values, argument)
    present = np.flatnonzero(~_is_missing(distinct))
    kept = distinct[present]
    if kept.dtype == object:
        kept = _narrow(kept.tolist(), argument)
    order = np.argsort(kept, kind="stable")
    # The spare last entry takes a code of MISSING to itself.
    renumber = np.full(len(distinct) + 1, MISSING, dtype=np.intp)
    renumber[present[order]] = np.arange(len(order))
    unchanged = np.array_equal(renumber[:-1], np.arange(len(distinct)))
    return kept[order], codes if unchanged else renumber[codes]


def encode(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """Return each label's position in `classes`, in any order, or `MISSING` if it is not there."""
    kinds = {labels.dtype.kind, classes.dtype.kind}
    if kinds <= set("biuf") or kinds == {"U"}:
        order = np.argsort(classes)
        codes = order[np.searchsorted(classes, labels, sorter=order).clip(max=len(classes) - 1)]
        return np.where(classes[codes] == labels, codes, MISSING)
    position = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([position.get(label, MISSING) for label in labels.tolist()], dtype=np.intp)


def same_labels(first: Any, second: Any) -> bool:
    """Return whether two columns agree row by row, whatever their dtypes and missing markers."""
    (values1, codes1), (values2, codes2) = factorize(first, "y"), factorize(second, "y")
    return values1.tolist() == values2.tolist() and np.array_equal(codes1, codes2)


def listing(values: Iterable[Any], limit: int = 8) -> str:
    """Return the first few values as text for a message."""
    items = [value.item() if isinstance(value, np.generic) else value for value in values]
    shown = ", ".join(repr(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def _distinct_and_codes(values: Any, argument: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Find the distinct values, in any order, and for the usual labels without sorting rows."""
    if dependencies.is_pandas_series(values) and not isinstance(values.dtype, np.dtype):
        codes, distinct = values.factorize()
        return np.asarray(distinct), codes
    vector = as_vector(values, argument)
    if vector.dtype.kind in "OT":
        return _factorize_objects(vector.tolist(), argument)
    if (
        vector.dtype.kind in "biu"
        and len(vector)
        and 0 <= vector.min() <= vector.max() < len(vector)
    ):
        numbers = vector.astype(np.intp)
        present = np.bincount(numbers) > 0
        codes = numbers if present.all() else (np.cumsum(present) - 1)[numbers]
        return np.flatnonzero(present).astype(vector.dtype), codes
    if (
        len(vector) > _SAMPLE
        and len(common := np.unique(vector[:: len(vector) // _SAMPLE])) <= _FEW
    ):
        codes = np.full(len(vector), MISSING, dtype=np.int8)
        for code, value in enumerate(common, 1):
            codes += (vector == value) * np.int8(code)
        if codes.min() != MISSING:
            return common, codes.astype(np.intp)
    return np.unique(vector, return_inverse=True)


def _pandas_values(values: Any) -> NDArray[Any]:
    # Nullable and categorical integers would come out as floats if any were missing.
    plain = isinstance(getattr(values, "dtype", None), np.dtype)
    keep_types = not plain and values.isna().to_numpy().any()
    return np.asarray((values.astype(object) if keep_types else values).to_numpy())


def _factorize_objects(items: list[Any], argument: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    try:
        position = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError:
        raise TypeError(
            f"{argument} must hold one string, number or boolean for each row, not lists or arrays."
        ) from None
    codes = np.fromiter(map(position.__getitem__, items), np.intp, len(items))
    return np.fromiter(position, object, len(position)), codes


def _is_missing(distinct: NDArray[Any]) -> NDArray[np.bool_]:
    if distinct.dtype.kind in "OUS":
        return np.array([_is_missing_value(value) for value in distinct.tolist()], dtype=bool)
    return np.asarray(distinct != distinct)


def _is_missing_value(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    pandas = dependencies.get_pandas()
    return value is None or (pandas is not None and value is pandas.NA) or bool(value != value)


def _narrow(items: list[Any], argument: str) -> NDArray[Any]:
    """Give Python objects the plain dtype that frameworks expect of labels."""
    plain = (str, int, float, np.str_, np.number, np.bool_)
    try:
        sorted(items)
    except TypeError:
        examples = {type(item): item for item in items}.values()
        raise TypeError(
            f"{argument} mixes values that cannot be sorted together, such as "
            f"{listing(examples)}. Convert them to one type."
        ) from None
    if all(isinstance(item, plain) for item in items):
        # str.__str__ gives the value of a string enum, where str() gives its name.
        return np.array([str.__str__(item) if isinstance(item, str) else item for item in items])
    return np.fromiter(items, object, len(items))
