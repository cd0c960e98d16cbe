"""Turn the user's names, positions and masks into positions of columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from foldwise.data.containers import column_names, is_pandas, n_columns, n_rows
from foldwise.data.labels import listing


def select_columns(X: Any, selector: Any, argument: str) -> list[int]:
    """Return the positions that a list of names, positions or a boolean mask picks from `X`."""
    width, names = n_columns(X), column_names(X) or []
    if width is None:
        raise ValueError(f"{argument} picks columns, but the features are not a table.")
    entries = [selector] if isinstance(selector, str | int | np.integer) else list(selector)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if not is_labelled_mask(selector, X):
            if len(entries) != width:
                raise ValueError(
                    f"{argument} is a mask of {len(entries)} entries, for {width} columns."
                )
            return [position for position, chosen in enumerate(entries) if chosen]
        entries = [name for name in names if selector.get(name, False)]
    numbers = [entry for entry in entries if isinstance(entry, int | np.integer)]
    if len({number in names for number in numbers}) > 1:
        raise ValueError(
            f"{argument} is ambiguous: of {listing(numbers)}, only some are column names "
            f"({listing(names)}). Give names only, or a boolean mask."
        )
    return list(dict.fromkeys(position_of(X, entry, argument) for entry in entries))


def is_labelled_mask(selector: Any, X: Any) -> bool:
    """Return whether `selector` is a series indexed by column names of `X`."""
    return is_pandas(selector) and set(selector.index) <= set(column_names(X) or ())


def is_column_list(source: Any, X: Any) -> bool:
    """Return whether `source` picks columns of `X`, rather than holding features of its own."""
    flat = isinstance(source, list | tuple | range) or getattr(source, "ndim", None) == 1
    width = n_columns(X) if flat else None
    if width is None or not all(isinstance(it, str | int | np.integer | np.bool_) for it in source):
        return False
    if len(source) != n_rows(X):
        return True
    # As long as X is tall, it holds texts or one feature, unless each entry is another column.
    distinct = set(source)
    return len(distinct) == len(source) and distinct <= {*(column_names(X) or ()), *range(width)}


def is_column_name(value: Any, X: Any) -> bool:
    """Return whether `value` stands for a column of `X`, rather than holding values itself."""
    is_number = isinstance(value, int | np.integer)
    return isinstance(value, str) or (is_number and value in (column_names(X) or ()))


def position_of(X: Any, column: Any, argument: str) -> int:
    """Return the position of a column given by name or, failing that, by position."""
    names = column_names(X)
    if names is not None and column in names:
        if names.count(column) > 1:
            raise ValueError(f"{argument} names {column!r}, but several columns have that name.")
        return names.index(column)
    width = n_columns(X) or 0
    if isinstance(column, int | np.integer):
        if not -width <= column < width:
            raise ValueError(
                f"{argument} has position {column}, but the columns run from 0 to {width - 1}."
            )
        return int(column) % width
    known = (
        "the features have no column names"
        if names is None
        else f"the columns are {listing(names)}"
    )
    raise ValueError(f"{argument} names the column {column!r}, but {known}.")
