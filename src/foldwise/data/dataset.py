"""Resolve column names and feature sets into one checked data set."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.data.alignment import require_aligned
from foldwise.data.containers import (
    as_features,
    column_names,
    get_column,
    is_pandas,
    n_columns,
    n_rows,
    take_columns,
    take_rows,
)
from foldwise.data.labels import listing, same_labels
from foldwise.data.target import Target, read_target, require_length


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """A model's features, in the user's container, and the columns declared categorical."""

    X: Any
    categorical: tuple[int, ...] | None = None


@dataclass(frozen=True)
class FeatureChoice:
    """What the user gave for one model's features, and which arguments errors should name.

    `inherits` holds the categorical columns of `X`, for a choice that declares none itself.
    """

    source: Any = None
    categorical: Any = None
    argument: str = "X"
    categorical_argument: str = "categorical"
    inherits: Any = None


def read_dataset(
    X: Any,
    y: Any,
    choices: Sequence[FeatureChoice],
    *,
    weights: Any = None,
    groups: Any = None,
    classes: Any = None,
    prior: Any = None,
) -> tuple[Target, list[FeatureSet]]:
    """Return the target and one feature set for each choice.

    Choices with the same source share one container, so that it is held and sent only once.
    """
    X = as_features(X, "X")
    given = {"y": y, "weights": weights, "groups": groups}
    roles = {role: value for role, value in given.items() if _is_column_name(value, X)}
    columns = given | {
        role: get_column(X, _position(X, name, role)) for role, name in roles.items()
    }
    tables = {id(None): ("X", X)} | {
        id(choice.source): (choice.argument, _own_table(choice, X))
        for choice in choices
        if choice.source is not None and choice.source is not X
    }
    indexed = [
        (name, part) for name, part in [*tables.values(), *columns.items()] if is_pandas(part)
    ]
    for argument, part in indexed[1:]:
        require_aligned(indexed[0][1], part, argument)

    target = read_target(
        columns["y"],
        classes=classes,
        weights=columns["weights"],
        prior=prior,
        groups=columns["groups"],
    )
    for argument, table in tables.values():
        require_length(n_rows(table), target.n_input_rows, argument)

    prepared: dict[int, Any] = {}
    feature_sets = []
    for choice in choices:
        key = id(None if choice.source is X else choice.source)
        argument, table = tables[key]
        if key not in prepared:
            features = _without(table, list(roles.values()), argument)
            _require_no_label_column(features, columns["y"], argument)
            complete = target.n_rows == target.n_input_rows
            prepared[key] = features if complete else take_rows(features, target.rows)
        declared = _categorical_positions(choice, X, table, list(roles.values()))
        feature_sets.append(FeatureSet(prepared[key], declared))
    return target, feature_sets


def select_columns(X: Any, selector: Any, argument: str) -> list[int]:
    """Return the positions that a list of names, positions or a boolean mask picks from `X`."""
    width = n_columns(X)
    if width is None:
        raise ValueError(f"{argument} picks columns, but the features are not a table.")
    single = isinstance(selector, str | int | np.integer)
    entries = [selector] if single else list(selector)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != width:
            raise ValueError(
                f"{argument} is a mask of {len(entries)} entries, but there are {width} columns."
            )
        return [position for position, chosen in enumerate(entries) if chosen]
    return list(dict.fromkeys(_position(X, entry, argument) for entry in entries))


def is_column_list(source: Any, X: Any) -> bool:
    """Return whether `source` picks columns of `X`, rather than holding features of its own."""
    flat = isinstance(source, list | tuple | range) or getattr(source, "ndim", None) == 1
    width = n_columns(X) if flat else None
    if width is None:
        return False
    if len(source) != n_rows(X):
        return all(isinstance(entry, str | int | np.integer | np.bool_) for entry in source)
    # As long as X is tall, it is more likely a list of texts, unless they all name columns.
    return all(isinstance(entry, str) for entry in source) and set(source) <= set(
        column_names(X) or ()
    )


def _is_column_name(value: Any, X: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, int) and value in (column_names(X) or ()))


def _position(X: Any, column: Any, argument: str) -> int:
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


def _own_table(choice: FeatureChoice, X: Any) -> Any:
    if not is_column_list(choice.source, X):
        return as_features(choice.source, choice.argument)
    return take_columns(X, select_columns(X, choice.source, choice.argument))


def _without(table: Any, dropped: list[Hashable], argument: str) -> Any:
    if any(name in dropped for name in column_names(table) or ()):
        table = take_columns(table, _kept_columns(table, dropped))
    if getattr(table, "shape", ())[1:] == (0,):
        raise ValueError(f"{argument} has no feature columns.")
    return table


def _require_no_label_column(table: Any, y: Any, argument: str) -> None:
    name, names = getattr(y, "name", None), column_names(table) or []
    if name is None or name not in names:
        return
    if same_labels(get_column(table, names.index(name)), y):
        raise ValueError(
            f"{argument} still holds the labels, in its column {name!r}, so models would see the "
            f"answers. Drop that column, or pass y={name!r}."
        )


def _categorical_positions(
    choice: FeatureChoice, X: Any, table: Any, dropped: list[Hashable]
) -> tuple[int, ...] | None:
    """Read positions against the table as the user sees it, then allow for dropped columns."""
    if choice.categorical is not None:
        chosen = _declared(table, choice.categorical, choice.categorical_argument, dropped)
    elif choice.inherits is None:
        return None
    else:
        chosen = _declared(X, choice.inherits, "categorical", dropped)
        if table is not X:
            chosen = _same_columns(chosen, X, table, choice)
    kept = _kept_columns(table, dropped) if chosen else []
    return tuple(new for new, old in enumerate(kept) if old in chosen) or None


def _declared(table: Any, selector: Any, argument: str, dropped: list[Hashable]) -> set[int]:
    kept = _kept_columns(table, dropped)
    if isinstance(selector, str) and selector == "all" and kept:
        return set(kept)
    mask = np.asarray(selector)
    if mask.dtype == bool and mask.shape == (len(kept),):
        return {position for position, chosen in zip(kept, mask, strict=True) if chosen}
    return set(select_columns(table, selector, argument))


def _same_columns(positions: set[int], X: Any, table: Any, choice: FeatureChoice) -> set[int]:
    """Find columns of `X` in a table that was picked from it or that shares its column names."""
    if is_column_list(choice.source, X):
        picked = select_columns(X, choice.source, choice.argument)
        return {new for new, old in enumerate(picked) if old in positions}
    names = [name for position, name in enumerate(column_names(X) or []) if position in positions]
    shared = [name for name in names if isinstance(name, str)]
    return {position for position, name in enumerate(column_names(table) or []) if name in shared}


def _kept_columns(table: Any, dropped: list[Hashable]) -> list[int]:
    names = column_names(table)
    if names is None:
        return list(range(n_columns(table) or 0))
    return [position for position, name in enumerate(names) if name not in dropped]
