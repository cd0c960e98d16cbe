"""Find the categorical columns of a table, and encode them from the training fold alone."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from foldwise.data.containers import column_names, get_column, is_frame, is_pandas, n_columns
from foldwise.data.labels import MISSING, as_vector, encode, factorize
from foldwise.errors import warn

# A column gets an indicator for every level while either bound holds, so memory stays linear
# in the rows even when each row has a level of its own.
_DENSE_LEVELS = 256
_DENSE_CELLS = 2**22


def categorical_columns(X: Any, declared: Iterable[int] | None = None) -> tuple[int, ...]:
    """Return the sorted positions of the categorical columns of `X`.

    Parameters
    ----------
    X
        Features in any container. Only frames have dtypes to read.
    declared
        Positions that the user declared categorical.

    Returns
    -------
    tuple of int
        `declared`, plus the frame columns of category, string or object dtype. An object
        column of numbers or dates, as a database query gives, is not categorical.
    """
    found = set(declared or ())
    if is_pandas(X) and X.ndim == 2:
        for position, dtype in enumerate(X.dtypes):
            if dtype.kind in "OUS" and not _holds_quantities(X.iloc[:, position]):
                found.add(position)
    elif not isinstance(X, np.ndarray) and is_frame(X):
        kinds = (nw.Categorical, nw.Enum, nw.String, nw.Object)
        dtypes = nw.from_native(X, eager_only=True).schema.values()
        found.update(position for position, dtype in enumerate(dtypes) if dtype in kinds)
    return tuple(sorted(found))


def as_table(X: Any) -> Any:
    """Return `X` in a form whose columns can be read one by one: frame, CSC matrix or array."""
    if sparse.issparse(X):
        return X.tocsc()
    if is_frame(X):
        return X
    table = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if table.ndim != 2:
        raise ValueError(
            f"Categorical columns need a table of rows and columns, but X has shape {table.shape}."
        )
    return table


def read_column(table: Any, position: int) -> NDArray[Any]:
    """Return one column of `as_table(X)` as a flat array that keeps each value's type."""
    if sparse.issparse(table):
        return np.asarray(table[:, [position]].toarray()[:, 0])
    if isinstance(table, np.ndarray):
        return table[:, position]
    return as_vector(get_column(table, position), "X")


def read_numbers(table: Any, position: int) -> NDArray[np.float64]:
    """Return one column of `as_table(X)` as floats, with NaN where a value is missing."""
    values = read_column(table, position)
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    try:
        if values.dtype.kind in "mM":
            raise TypeError(f"its dtype is {values.dtype}")
        distinct, codes = factorize(values, "it")
        return np.append(distinct.astype(np.float64), np.nan)[codes]
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {_title(table, position)} of X must be numeric or categorical ({error}). "
            "Convert it to numbers, list it in categorical=, or drop it."
        ) from None


class Levels:
    """The values that one column takes in a training fold.

    Attributes
    ----------
    values
        The distinct values, sorted, without missing ones.
    counts
        The number of training rows with each value.
    has_missing
        Whether any training row lacks a value.
    """

    def __init__(self, table: Any, position: int) -> None:
        self.position = position
        self.values, codes = _factorize(read_column(table, position))
        present = codes[codes != MISSING]
        self.counts = np.bincount(present, minlength=len(self.values))
        self.has_missing = len(present) < len(codes)

    def __len__(self) -> int:
        return len(self.values)

    def keep_commonest(self, limit: int, table: Any) -> None:
        """Keep at most `limit` levels, all seen more than once, and warn of the others."""
        kept = np.sort(np.argsort(-self.counts, kind="stable")[:limit])
        kept = kept[self.counts[kept] > 1]
        self.values, self.counts = self.values[kept], self.counts[kept]
        warn(
            f"Column {_title(table, self.position)} of X has too many levels for this model, so "
            "its rarest levels are pooled. Drop the column if it is an identifier, or encode it "
            "in a pipeline of your own."
        )

    def codes(self, table: Any, *, missing: int = MISSING) -> NDArray[np.intp]:
        """Return each row's position in `values`: -1 if unseen, and `missing` if it has none."""
        distinct, codes = _factorize(read_column(table, self.position))
        known = encode(distinct, self.values) if len(self) else np.full(len(distinct), MISSING)
        return np.append(known, missing).astype(np.intp)[codes]


class OneHot:
    """Replace each categorical column, in place, by one indicator column for each level.

    Levels are learned in `fit` and sorted. Missing values are one more level if the training
    rows have any. A level that the training rows lack has no indicator: its row is all zeros.

    Parameters
    ----------
    positions
        The columns to encode. All others must be numeric, and pass through.
    allow_sparse
        What to do about a column with too many levels for a dense matrix. True makes the result
        sparse; False pools the rarest levels, with a warning.

    Examples
    --------
    >>> OneHot([0]).fit([["b", 1.5], ["a", 2.5]]).transform([["a", 0.5], ["new", 3.0]])
    array([[1. , 0. , 0.5],
           [0. , 0. , 3. ]])
    """

    def __init__(self, positions: Iterable[int], *, allow_sparse: bool = False) -> None:
        self.positions = tuple(positions)
        self.allow_sparse = allow_sparse

    def fit(self, X: Any) -> Self:
        """Learn the levels of each categorical column from `X`."""
        table = as_table(X)
        self._n_columns = table.shape[1]
        self._levels = {position: Levels(table, position) for position in self.positions}
        limit = max(_DENSE_LEVELS, _DENSE_CELLS // max(table.shape[0], 1))
        too_wide = [levels for levels in self._levels.values() if len(levels) > limit]
        self._sparse = sparse.issparse(X) or (self.allow_sparse and bool(too_wide))
        if not self._sparse:
            for levels in too_wide:
                levels.keep_commonest(limit, table)
        return self

    def transform(self, X: Any) -> Any:
        """Return `X` encoded, as a float64 array or, for sparse data, a CSR matrix."""
        table = as_table(X)
        if n_columns(table) != self._n_columns:
            raise ValueError(
                f"X must have the {self._n_columns} columns seen in fit, but has {table.shape[1]}."
            )
        widths = np.ones(self._n_columns, dtype=np.intp)
        for position, levels in self._levels.items():
            widths[position] = len(levels) + levels.has_missing
        starts = np.cumsum(widths) - widths
        shape = (table.shape[0], int(widths.sum()))
        rows, columns = self._ones(table, starts)
        numeric = [position for position in range(self._n_columns) if position not in self._levels]
        if not self._sparse:
            encoded = np.zeros(shape)
            encoded[rows, columns] = 1.0
            for position in numeric:
                encoded[:, starts[position]] = read_numbers(table, position)
            return encoded
        rest = _sparse_numbers(table, numeric)
        values = np.r_[np.ones(len(rows)), rest.data]
        places = (np.r_[rows, rest.row], np.r_[columns, starts[numeric][rest.col]])
        return sparse.csr_matrix((values, places), shape=shape)

    def _ones(self, table: Any, starts: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the row and column of every indicator that is set."""
        rows, columns = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for position, levels in self._levels.items():
            codes = levels.codes(table, missing=len(levels) if levels.has_missing else MISSING)
            rows.append(np.flatnonzero(codes != MISSING))
            columns.append(starts[position] + codes[rows[-1]])
        return np.concatenate(rows), np.concatenate(columns)


def _sparse_numbers(table: Any, positions: list[int]) -> Any:
    if sparse.issparse(table):
        return table[:, positions].tocoo()
    numbers = np.array([read_numbers(table, position) for position in positions])
    return sparse.coo_matrix(numbers.reshape(len(positions), table.shape[0]).T)


def _factorize(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    try:
        return factorize(values, "A categorical column")
    except TypeError:
        # Mixed types have no order, so their levels are sorted by how they print.
        items = values.tolist()
        if any(getattr(item, "__hash__", None) is None for item in items):
            raise
        distinct = [item for item in dict.fromkeys(items) if len(factorize([item], "X")[0])]
        levels = np.fromiter(sorted(distinct, key=repr), object, len(distinct))
        return levels, encode(values, levels)


def _holds_quantities(column: Any) -> bool:
    """Return whether a pandas column that is not of a numeric dtype holds numbers or times."""
    if column.dtype.name == "category":
        return False
    types = {column.dtype.type}
    if column.dtype == object:
        types = set(map(type, column.dropna().tolist()))
    quantities = (int, float, np.number, Decimal, date, timedelta)
    return bool(types) and all(
        kind is not bool and (issubclass(kind, quantities) or kind.__name__ == "Period")
        for kind in types
    )


def _title(table: Any, position: int) -> str:
    names = column_names(table)
    return str(position) if names is None else repr(names[position])
