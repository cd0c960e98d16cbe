"""Check the true and predicted labels of one test set."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def label_vectors(y: ArrayLike, predictions: Mapping[str, ArrayLike]) -> list[NDArray[Any]]:
    """Return `y` and then each named prediction as flat arrays that can be compared row by row."""
    truth, truth_kind = _label_vector(y, "y")
    vectors = [truth]
    for argument, values in predictions.items():
        vector, kind = _label_vector(values, argument)
        require_same_rows(truth, vector, argument)
        if kind != truth_kind:
            raise ValueError(
                f"{argument} must hold labels like those of y, but it holds {kind} and y holds "
                f"{truth_kind}. Pass predicted labels, not scores or encoded classes."
            )
        vectors.append(vector)
    return vectors


def comparable_labels(y: Any, predictions: Mapping[str, Any]) -> list[Any]:
    """Return what `label_vectors` does, but leave alike pandas columns in their own arrays.

    Categories and Arrow strings compare far faster there than as Python objects.
    """
    arrays: list[Any] = [getattr(values, "array", None) for values in (y, *predictions.values())]
    for array in arrays:
        if array is None or array.dtype.name not in ("category", "str", "string"):
            return label_vectors(y, predictions)
        alike = array.dtype == arrays[0].dtype and len(array) == len(arrays[0]) > 0
        if not alike or array.isna().any() or (array == "").any():
            return label_vectors(y, predictions)
    return arrays


def require_same_rows(y: NDArray[Any], values: NDArray[Any], argument: str) -> None:
    """Refuse `values` unless it has one entry for each row of `y`."""
    if values.shape != y.shape:
        raise ValueError(
            f"{argument} must hold one value for each of the {len(y)} rows of y, but it has shape "
            f"{values.shape}."
        )


def _label_vector(values: ArrayLike, argument: str) -> tuple[NDArray[Any], str]:
    """Return the labels, and in words what kind they are."""
    vector = np.asarray(values)
    if vector.dtype.kind == "U" and isinstance(values, list | tuple):
        # NumPy has turned any NaN among the strings into the text "nan".
        vector = np.array(values, dtype=object)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1 or len(vector) == 0:
        raise ValueError(
            f"{argument} must hold one label for each row, but it has shape {vector.shape}."
        )
    kind = None if np.ma.is_masked(values) else _kind(vector)
    if kind is None:
        raise ValueError(
            f"{argument} must hold a label in every row, but some are missing. "
            "Leave those rows out for every model."
        )
    return vector, kind


def _kind(vector: NDArray[Any]) -> str | None:
    """Describe the labels, or return None if any is missing."""
    if vector.dtype.kind in "biu":
        return "whole numbers"
    if vector.dtype.kind == "f":
        if (vector == np.rint(vector)).all():
            return "whole numbers"
        return None if np.isnan(vector).any() else "fractions"
    if vector.dtype.kind == "U":
        return None if (vector == "").any() else "text"
    distinct = list(set(vector.tolist()))
    if any(map(_is_missing, distinct)):
        return None
    if all(isinstance(label, int | float | np.number | np.bool_) for label in distinct):
        return _kind(np.array(distinct, dtype=np.float64))
    if all(isinstance(label, bytes) for label in distinct):
        return "bytes"
    return "text" if all(isinstance(label, str) for label in distinct) else "other objects"


def _is_missing(label: Any) -> bool:
    try:
        return bool(label is None or label != label or label == "")
    except TypeError:
        # pandas' NA refuses to be true or false.
        return True
