"""Deal rows, or whole groups of rows, into parts with balanced classes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.labels import MISSING, factorize
from foldwise.data.target import require_complete, require_length

Codes = NDArray[np.intp]

# Groups are ordered by size times a random factor within this ratio. A strict order would
# balance slightly better, but gives the same partition in every repeat.
_SIZE_JITTER = 4.0


def read_strata(y: Any, groups: Any) -> tuple[Codes, Codes | None]:
    """Return labels and groups as integer codes. Missing labels are a stratum of their own."""
    classes, codes = factorize(y, "y")
    codes = np.where(codes == MISSING, len(classes), codes)
    if groups is None:
        return codes, None
    group_codes = require_complete(factorize(groups, "groups")[1], "groups")
    require_length(len(group_codes), len(codes), "groups")
    return codes, group_codes


def require_enough(codes: Codes, groups: Codes | None, n_parts: int, purpose: str) -> None:
    """Refuse data that cannot fill `n_parts` non-empty parts."""
    count, unit = (len(codes), "rows") if groups is None else (len(np.unique(groups)), "groups")
    if count < n_parts:
        raise ValueError(
            f"{purpose} needs at least {n_parts} {unit}, but there are {count}. Use fewer folds."
        )


def deal(codes: Codes, groups: Codes | None, n_parts: int, rng: np.random.Generator) -> Codes:
    """Return a random part number for each row, stratified by class, with groups kept whole.

    The result depends on which rows share a class or group, never on what these are called.
    """
    codes = _by_first_appearance(codes)
    if groups is None:
        return _deal_rows(codes, n_parts, rng)
    return _deal_groups(codes, _by_first_appearance(groups), n_parts, rng)


def validation_split(
    y: Any, fraction: float, *, groups: Any = None, seed: int = 0
) -> tuple[Codes, Codes]:
    """Split a training fold into rows to fit on and rows to validate on, for early stopping.

    The split is stratified and keeps groups whole. Every class stays in the rows to fit on.

    Returns
    -------
    fit_rows, validation_rows
        Sorted positions in `y`.
    """
    if not 0 < fraction < 1:
        raise ValueError(f"The validation fraction must lie between 0 and 1, but it is {fraction}.")
    codes, group_codes = read_strata(y, groups)
    rng = np.random.default_rng(seed)
    units = np.arange(len(codes)) if group_codes is None else group_codes
    if group_codes is None:
        held = _hold_out_rows(_by_first_appearance(codes), fraction, rng)
    else:
        n_parts = min(round(1 / min(fraction, 1 - fraction)), int(units.max()) + 1)
        held = (deal(codes, group_codes, n_parts, rng) == 0) == (fraction <= 0.5)
    for lost in np.setdiff1d(codes, codes[~held]):
        held &= ~np.isin(units, units[codes == lost])
    if not held.any():
        raise ValueError(
            "The training fold has too few rows or groups to set any aside for early stopping. "
            "Turn early stopping off."
        )
    return np.flatnonzero(~held), np.flatnonzero(held)


def _hold_out_rows(codes: Codes, fraction: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    quotas = np.maximum(1, np.round(np.bincount(codes) * fraction))
    order = _shuffled_within_classes(codes, rng)
    sorted_codes = codes[order]
    place_in_class = np.arange(len(codes)) - np.searchsorted(sorted_codes, sorted_codes)
    held = np.empty(len(codes), dtype=bool)
    held[order] = place_in_class < quotas[sorted_codes]
    return held


def _by_first_appearance(codes: Codes) -> Codes:
    first = np.full(int(codes.max()) + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.argsort(np.argsort(first))[codes]


def _shuffled_within_classes(codes: Codes, rng: np.random.Generator) -> Codes:
    shuffled = rng.permutation(len(codes))
    # NumPy's stable sort is a linear-time radix sort on narrow integers.
    narrow = codes.astype(np.min_scalar_type(int(codes.max())))
    return shuffled[np.argsort(narrow[shuffled], kind="stable")]


def _deal_rows(codes: Codes, n_parts: int, rng: np.random.Generator) -> Codes:
    parts = np.empty(len(codes), dtype=np.intp)
    turns = np.arange(len(codes)) % n_parts
    parts[_shuffled_within_classes(codes, rng)] = rng.permutation(n_parts)[turns]
    return parts


def _deal_groups(codes: Codes, groups: Codes, n_parts: int, rng: np.random.Generator) -> Codes:
    """Give each group, roughly largest first, to the part that most lacks its classes."""
    n_groups, n_classes = int(groups.max()) + 1, int(codes.max()) + 1
    counts = np.bincount(groups * n_classes + codes, minlength=n_groups * n_classes)
    shares = counts.reshape(n_groups, n_classes) / np.bincount(codes).clip(min=1)
    order = np.argsort(-shares.max(axis=1) * _SIZE_JITTER ** rng.random(n_groups))
    part_of = np.empty(n_groups, dtype=np.intp)
    load = np.zeros((n_parts, n_classes))
    # The largest groups decide the balance. The many small ones after them are dealt like
    # rows, which keeps the loop short.
    placed_singly, rest = order[: 200 * n_parts], order[200 * n_parts :]
    if len(rest):
        rest = rng.permutation(rest)
        part_of[rest] = _deal_rows(shares[rest].argmax(axis=1), n_parts, rng)
        np.add.at(load, part_of[rest], shares[rest])
    for group in placed_singly:
        # Overlap is what the group would add to the squared imbalance. The total load breaks
        # ties, so that no part stays empty.
        part = np.argmin(load @ (shares[group] + 1e-9))
        part_of[group] = part
        load[part] += shares[group]
    return rng.permutation(n_parts)[part_of[groups]]
