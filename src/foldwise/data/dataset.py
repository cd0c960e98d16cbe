"""Resolve column names and feature sets into one checked data set."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.data.alignment import require_aligned
from foldwise.data.columns import (
    is_column_list,
    is_column_name,
    is_labelled_mask,
    position_of,
    select_columns,
)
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
from foldwise.data.suspects import numbers_read_as_text, require_no_label_column
from foldwise.data.target import Target, read_target, require_length
from foldwise.errors import warn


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
    roles = {role: value for role, value in given.items() if is_column_name(value, X)}
    columns = given | {
        role: get_column(X, position_of(X, name, role)) for role, name in roles.items()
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
            require_no_label_column(features, columns["y"], argument)
            complete = target.n_rows == target.n_input_rows
            prepared[key] = features if complete else take_rows(features, target.rows)
        declared = _categorical_positions(choice, X, table, list(roles.values()))
        feature_sets.append(FeatureSet(prepared[key], declared))
    distinct = {(id(it.X), it.categorical): it for it in feature_sets}.values()
    doubts = (text for it in distinct for text in numbers_read_as_text(it.X, it.categorical))
    for doubt in dict.fromkeys(doubts):
        warn(doubt)
    return target, feature_sets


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
    if mask.dtype == bool and mask.shape == (len(kept),) and not is_labelled_mask(selector, table):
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
