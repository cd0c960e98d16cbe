"""Catch pandas inputs whose rows would be paired wrongly when taken by position."""

from __future__ import annotations

from typing import Any

from foldwise.data.containers import is_pandas


def require_aligned(reference: Any, other: Any, argument: str) -> None:
    """Refuse `other` if its index holds the labels of `reference`'s index in another order."""
    if not (is_pandas(reference) and is_pandas(other)) or len(reference) != len(other):
        return
    ours, theirs = reference.index, other.index
    if ours.equals(theirs) or ours.nlevels != theirs.nlevels:
        return
    if theirs.isin(ours).all() and ours.isin(theirs).all():
        raise ValueError(
            f"{argument} has the same index labels as the other inputs, but in another order, and "
            "rows are paired by position. Put it in the same order with .reindex(...), or pass "
            "its .to_numpy() if the order is already right."
        )
