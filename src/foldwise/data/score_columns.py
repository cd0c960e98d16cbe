"""Split a frame or a list of records into named columns, and read their cells."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.containers import column_names, get_column, is_pandas
from foldwise.data.labels import MISSING, as_vector, factorize

# What pandas and polars call a column whose header cell is empty.
_NO_HEADER = re.compile(r"(Unnamed: \d+(\.\d+)?|_duplicated_\d+)?")
# A score in some spelling that `float` may not take, such as "0,91", "91%" or "0.91 (0.02)".
_NUMERIC_TEXT = re.compile("[-+.,%()/ \u00b1\u2212]*\\d[-+.,%()/ \u00b1\u2212\\deE]*")


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table; `in_index` marks a level of a pandas index."""

    name: str
    cells: NDArray[Any]
    in_index: bool = False

    @property
    def has_header(self) -> bool:
        """Whether the column was given a name."""
        return not _NO_HEADER.fullmatch(self.name)

    @property
    def key(self) -> str:
        """The name without case, spaces or punctuation, for recognising it."""
        return re.sub(r"[\W_]", "", self.name.lower())

    def blank(self) -> NDArray[np.bool_]:
        """Return which cells are empty."""
        if self.cells.dtype.kind in "biuf":
            return np.asarray(self.cells != self.cells)
        # Numbers and text cannot be sorted together, and only whether a cell is empty matters.
        cells = [str(c) if isinstance(c, Number) and c == c else c for c in self.cells.tolist()]
        return np.asarray(factorize(cells, self.name)[1] == MISSING)

    def holds_names(self) -> bool:
        """Return whether the cells are text, none of which looks like a score."""
        if self.cells.dtype.kind in "biuf":
            return False
        cells = self.cells[~self.blank()].tolist()
        return bool(cells) and not any(
            isinstance(cell, Number) or _NUMERIC_TEXT.fullmatch(str(cell).strip()) for cell in cells
        )

    def labels(self) -> list[str]:
        """Return the cells as names, refusing an empty one."""
        if (blank := self.blank()).any():
            raise ValueError(
                f"table must name every row in its column {self.name!r}, but row "
                f"{int(blank.argmax())} (counting from 0) has no name there."
            )
        # One empty line in a file is enough to turn a column of integer ids into floats.
        return [
            str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
            for cell in self.cells.tolist()
        ]


def split_columns(table: Any) -> list[Column]:
    """Return the columns of a frame, series or list of records, less empty rows and padding."""
    columns = _records(table) if isinstance(table, list | tuple) else _frame(table)
    blanks = [column.blank() for column in columns]
    telling = [
        blank
        for column, blank in zip(columns, blanks, strict=True)
        if column.has_header or not column.in_index or column.holds_names()
    ]
    filled = ~np.all(telling, axis=0) if telling else slice(None)
    return [
        Column(column.name, column.cells[filled], column.in_index)
        for column, blank in zip(columns, blanks, strict=True)
        if column.has_header or not blank.all()
    ]


def _records(records: list[Mapping[Any, Any]] | tuple[Mapping[Any, Any], ...]) -> list[Column]:
    keys = dict.fromkeys(key for record in records for key in record)
    return [
        Column(str(key).strip(), as_vector([record.get(key) for record in records], str(key)))
        for key in keys
    ]


def _frame(table: Any) -> list[Column]:
    columns = []
    if is_pandas(table):
        if table.ndim == 1:
            table = table.to_frame("score" if table.name is None else table.name)
        for level, name in enumerate(table.index.names):
            cells = as_vector(table.index.get_level_values(level).to_series(), "table.index")
            columns.append(Column("" if name is None else str(name).strip(), cells, in_index=True))
    header: list[Any] = column_names(table) or []
    if header and all(isinstance(name, tuple) for name in header):
        # pivot_table leaves the name of the score as a header level that every model shares.
        levels = [level for level in zip(*header, strict=True) if len(set(level) - {""}) > 1]
        header = [" ".join(map(str, parts)) for parts in zip(*levels, strict=True)] or header
    for position, name in enumerate(header):
        columns.append(Column(str(name).strip(), as_vector(get_column(table, position), "table")))
    return columns
