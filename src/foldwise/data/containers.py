"""Take rows and columns from the user's own container, by position, with dtypes intact."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray
from scipy import sparse


def is_pandas(X: Any) -> bool:
    """Return whether `X` is a pandas frame or series, without importing pandas."""
    return dependencies.is_pandas_dataframe(X) or dependencies.is_pandas_series(X)


def is_frame(X: Any) -> bool:
    """Return whether `X` is a pandas, polars, Arrow or similar table."""
    return not isinstance(X, np.ndarray) and dependencies.is_into_dataframe(X)


def as_features(X: Any, argument: str) -> Any:
    """Return `X` in a form whose rows can be taken: itself, for nearly every container."""
    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    if dependencies.is_polars_lazyframe(X):
        raise TypeError(f"{argument} is a lazy frame. Pass {argument}.collect().")
    has_rows = hasattr(X, "__len__") and hasattr(X, "__getitem__") and getattr(X, "ndim", 1) > 0
    if isinstance(X, str | bytes | Mapping) or not has_rows:
        raise TypeError(
            f"{argument} must be an array, a sparse matrix, a frame or a list with one entry for "
            f"each row, but it is a {type(X).__name__}."
        )
    return X


def n_rows(X: Any) -> int:
    """Return the number of rows of `X`."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def n_columns(X: Any) -> int | None:
    """Return the number of columns of `X`, or None if it is no table."""
    if hasattr(X, "shape"):
        return int(X.shape[1]) if len(X.shape) == 2 else None
    return len(X[0]) if len(X) and isinstance(X[0], list | tuple | np.ndarray) else None


def column_names(X: Any) -> list[Hashable] | None:
    """Return the column names of a frame, or None for any other container."""
    if dependencies.is_pandas_dataframe(X):
        return list(X.columns)
    return list(nw.from_native(X, eager_only=True).columns) if is_frame(X) else None


def non_numeric_columns(X: Any) -> list[Hashable]:
    """Return the names of a frame's columns that hold neither numbers nor booleans."""
    if dependencies.is_pandas_dataframe(X):
        return [name for name, dtype in X.dtypes.items() if dtype.kind not in "biuf"]
    schema = nw.from_native(X, eager_only=True).schema.items() if is_frame(X) else ()
    return [name for name, dtype in schema if not (dtype.is_numeric() or dtype == nw.Boolean)]


def take_rows(X: Any, rows: NDArray[np.integer[Any]]) -> Any:
    """Return a copy of the given rows of `X`, in the same kind of container."""
    if type(X) is np.ndarray and X.flags.c_contiguous:
        # The same array as indexing gives, copied a whole row at a time.
        return X.take(rows, axis=0)
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[rows]
    if is_pandas(X):
        return X.take(rows)
    if is_frame(X) or dependencies.is_into_series(X):
        return nw.from_native(X, eager_only=True, allow_series=True)[rows].to_native()
    if hasattr(X, "shape"):
        return X[rows]
    # A model may overwrite its input, so rows that can change are copied too.
    taken = (X[row] for row in rows.tolist())
    return [row.copy() if isinstance(row, list | dict | np.ndarray) else row for row in taken]


def take_columns(X: Any, positions: Sequence[int]) -> Any:
    """Return the columns of `X` at `positions`, in the same kind of container."""
    positions = list(positions)
    if is_pandas(X):
        return X.iloc[:, positions]
    if is_frame(X):
        return nw.from_native(X, eager_only=True)[:, positions].to_native()
    if hasattr(X, "shape"):
        return X[:, positions]
    return [[row[position] for position in positions] for row in X]


def get_column(X: Any, position: int) -> Any:
    """Return one column of a frame as that library's own series."""
    if is_pandas(X):
        return X.iloc[:, position]
    return nw.from_native(X, eager_only=True)[:, position].to_native()
