"""Spot feature columns that would silently spoil a comparison."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.data.categorical import categorical_columns
from foldwise.data.containers import column_names, get_column, n_rows, take_rows
from foldwise.data.labels import MISSING, as_vector, factorize, listing

_SAMPLED_ROWS = 2000
_MANY_LEVELS = 20
_NUMERIC_SHARE = 0.9


def require_no_label_column(table: Any, y: Any, argument: str) -> None:
    """Refuse a table that holds, under the name of `y`, the column that `y` was made from."""
    own_names = column_names(y) or [getattr(y, "name", None)]
    name, names = own_names[0], column_names(table) or []
    if name is None or name not in names:
        return
    labels = factorize(y, "y")[1]
    levels, values = factorize(get_column(table, names.index(name)), argument)
    known = (labels != MISSING) & (values != MISSING)
    labels, values = labels[known], values[known]
    label_of_level = np.full(len(levels), MISSING)
    label_of_level[values] = labels
    if not known.any() or (label_of_level[values] != labels).any():
        return
    # Distinct numbers determine any labels, so they count only if thresholds on them do.
    in_order = label_of_level[label_of_level != MISSING]
    if len(levels) <= len(labels) / 2 or np.count_nonzero(np.diff(in_order)) <= labels.max():
        raise ValueError(
            f"{argument} still holds the labels, or what they were made from, in its column "
            f"{name!r}, so models would see the answers. Drop that column, or pass y={name!r}."
        )


def numbers_read_as_text(table: Any, declared: tuple[int, ...] | None) -> Iterator[str]:
    """Describe each undeclared text column that seems to be numbers with a few stray marks."""
    names = column_names(table)
    if names is None:
        return
    sample = take_rows(table, np.arange(0, n_rows(table), 1 + n_rows(table) // _SAMPLED_ROWS))
    for position in sorted(set(categorical_columns(sample)) - set(declared or ())):
        column = get_column(sample, position)
        if (
            str(column.dtype if hasattr(column, "dtype") else "")
            .lower()
            .startswith(("cat", "enum"))
        ):
            continue
        values = as_vector(column, "X").tolist()
        levels = {value for value in values if isinstance(value, str | int | float)}
        stray = sorted(str(level) for level in levels if not _is_number(level))
        if len(levels) > _MANY_LEVELS and len(stray) <= (1 - _NUMERIC_SHARE) * len(levels):
            cause = f" because of {listing(stray, 3)}" if stray else ""
            yield (
                f"The column {names[position]!r} looks numeric but is stored as text{cause}, so "
                "models treat each number as a category. Convert it to numbers, or list it in "
                "categorical= if they are codes."
            )


def _is_number(value: Any) -> bool:
    try:
        float(value.replace(",", "") if isinstance(value, str) else value)
    except ValueError:
        return False
    return True
