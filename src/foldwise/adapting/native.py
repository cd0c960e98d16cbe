"""Present categorical columns to a model that splits on categories itself."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from foldwise.data.categorical import (
    Levels,
    as_table,
    categorical_columns,
    read_column,
    read_numbers,
)
from foldwise.data.containers import column_names, is_frame, is_pandas
from foldwise.data.labels import MISSING, listing


class CodedColumns:
    """Replace each categorical column by level numbers learned on the training fold.

    Missing values, and levels that the training rows lack, become NaN.

    Parameters
    ----------
    positions
        The columns to encode. All others must be numeric, and pass through.
    max_levels
        The most levels that the model takes. Beyond it the rarest count as missing, with a warning.

    Attributes
    ----------
    levels
        After `fit`, the `Levels` of each of `positions`.
    """

    def __init__(self, positions: Iterable[int], *, max_levels: int | None = None) -> None:
        self.positions = tuple(positions)
        self.max_levels = max_levels

    def fit(self, X: Any) -> Self:
        """Learn the levels of each categorical column from `X`."""
        table = as_table(X)
        self.levels = {position: Levels(table, position) for position in self.positions}
        for levels in self.levels.values():
            if self.max_levels is not None and len(levels) > self.max_levels:
                levels.keep_commonest(self.max_levels, table)
        return self

    def transform(self, X: Any) -> Any:
        """Return `X` as a float64 array or, for sparse data, a CSR matrix."""
        table = as_table(X)
        if not sparse.issparse(table):
            return np.column_stack([self._column(table, at) for at in range(table.shape[1])])
        rest = table.tocoo()
        kept = ~np.isin(rest.col, self.positions)
        # Level 0 is stored too, because XGBoost reads an absent entry as missing.
        n_rows = table.shape[0]
        values = np.concatenate([rest.data[kept], *(self._column(table, at) for at in self.levels)])
        rows = np.r_[rest.row[kept], np.tile(np.arange(n_rows), len(self.levels))]
        columns = np.r_[rest.col[kept], np.repeat(list(self.levels), n_rows)]
        return sparse.csr_matrix((values, (rows, columns)), shape=table.shape, dtype=np.float64)

    def _column(self, table: Any, position: int) -> NDArray[np.float64]:
        if position not in self.levels:
            return read_numbers(table, position)
        codes = self.levels[position].codes(table)
        return np.where(codes == MISSING, np.nan, codes)


class BoosterColumns:
    """Turn any table into one that XGBoost and LightGBM read without complaint.

    A frame becomes a pandas frame with plain column names, numeric columns and category
    columns. Anything else becomes a numeric matrix, with level numbers in categorical columns.

    Parameters
    ----------
    declared
        Positions of the columns that are categorical whatever their dtype.

    Attributes
    ----------
    categorical
        After `fit`, the positions of all categorical columns.
    names
        After `fit`, the user's column names, or None if `X` was no frame.
    """

    def __init__(self, declared: Iterable[int] = ()) -> None:
        self.declared = tuple(declared)

    def fit(self, X: Any) -> Self:
        """Learn the column names and the levels of each categorical column from `X`."""
        self.names = column_names(X)
        self.categorical = categorical_columns(X, self.declared)
        # A category dtype keeps its own level numbers, as it would outside foldwise.
        dtypes = enumerate(X.dtypes) if self.categorical and is_pandas(X) else ()
        self._dtypes = {at: dtype for at, dtype in dtypes if dtype.name == "category"}
        learned = [position for position in self.categorical if position not in self._dtypes]
        self._coded = CodedColumns(learned).fit(X) if learned else None
        return self

    def transform(self, X: Any) -> Any:
        """Return `X` in the form described above."""
        if self.names is not None:
            return self._frame(X)
        if self._coded is not None:
            return self._coded.transform(X)
        if sparse.issparse(X):
            # LightGBM refuses sparse integers, such as word counts.
            return sparse.csr_matrix(X, dtype=X.dtype if X.dtype == np.float32 else np.float64)
        return np.asarray(X)

    def rename(self, name: Any) -> Any:
        """Return what `transform` calls the user's column `name`; anything else is unchanged."""
        if self.names is None or name not in self.names:
            return name
        return _plain_name(self.names.index(name))

    def _frame(self, X: Any) -> Any:
        import pandas as pd

        names = column_names(X) if is_frame(X) else None
        if names is None or names != self.names:
            raise ValueError(
                f"X must be a frame with the columns seen in fit ({listing(self.names or ())}), "
                f"in that order, but it has {listing(names) if names else 'no column names'}."
            )
        plain_names = [_plain_name(position) for position in range(len(names))]
        if is_pandas(X) and not self.categorical and all(map(_is_plain_number, X.dtypes)):
            return X.set_axis(plain_names, axis=1)
        return pd.DataFrame({name: self._column(X, at) for at, name in enumerate(plain_names)})

    def _column(self, X: Any, position: int) -> Any:
        import pandas as pd

        ordered = False
        if position in self._dtypes:
            dtype = self._dtypes[position]
            codes = dtype.categories.get_indexer(X.iloc[:, position])
            count = len(dtype.categories)
            ordered = dtype.ordered and position not in self.declared
        elif self._coded is not None and position in self._coded.levels:
            levels = self._coded.levels[position]
            codes, count = levels.codes(X), len(levels)
        else:
            values = read_column(X, position)
            return values if _is_plain_number(values.dtype) else read_numbers(X, position)
        # Integer levels, because XGBoost refuses several other types.
        return pd.Categorical.from_codes(codes, np.arange(max(count, 1)), ordered=ordered)


def column_positions(columns: Iterable[Any], X: Any, setting: str) -> list[int]:
    """Return the positions in `X` of the columns that a model's own `setting` lists."""
    names = column_names(X) or []
    positions = []
    for column in columns:
        if isinstance(column, int | np.integer):
            positions.append(int(column))
        elif column in names:
            positions.append(names.index(column))
        else:
            raise ValueError(
                f"The model's {setting} must list columns of X, but X has no column {column!r}. "
                "Remove the setting and pass categorical= instead."
            )
    return positions


def _plain_name(position: int) -> str:
    return f"f{position}"


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"
