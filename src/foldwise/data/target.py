"""The checked labels, weights and groups of one data set."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.costs import non_negative, read_prior
from foldwise.data.labels import MISSING, as_vector, encode, factorize, listing
from foldwise.errors import warn

_FEWEST_LABELS_OF_AN_ID_COLUMN = 10


@dataclass(frozen=True, eq=False)
class Target:
    """Everything about the rows except their features.

    Attributes
    ----------
    classes
        The labels, in the order used for costs, priors and score columns.
    codes
        Each kept row's position in `classes`.
    weights
        Each kept row's weight, with the prior applied, or None.
    groups
        Each kept row's group number, or None.
    rows
        The input positions that were kept.
    n_input_rows
        How many rows there were before missing labels and other classes were dropped.
    all_classes
        Every label in the input, including those outside a class subset.
    """

    classes: NDArray[Any]
    codes: NDArray[np.intp]
    weights: NDArray[np.float64] | None
    groups: NDArray[np.intp] | None
    rows: NDArray[np.intp]
    n_input_rows: int
    all_classes: NDArray[Any]

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.classes)

    @property
    def n_rows(self) -> int:
        """The number of rows kept."""
        return len(self.codes)

    def label(self, code: int | np.integer[Any]) -> Any:
        """Return one class as a plain Python value."""
        return self.classes.tolist()[code]

    def units_per_class(self, *, weighted: bool = True) -> NDArray[np.intp]:
        """Count each class's rows, or the groups that hold any; `weighted` skips zero weights."""
        counted = self.weights > 0 if weighted and self.weights is not None else slice(None)
        codes = self.codes[counted]
        if self.groups is not None:
            codes = np.unique(self.groups[counted] * self.n_classes + codes) % self.n_classes
        return np.bincount(codes, minlength=self.n_classes)


def read_target(
    y: Any, *, classes: Any = None, weights: Any = None, prior: Any = None, groups: Any = None
) -> Target:
    """Check the labels and what goes with them, and drop the rows that take no part."""
    all_classes, codes = factorize(y, "y")
    n_input_rows, n_missing = len(codes), int((codes == MISSING).sum())
    _require_class_labels(all_classes, n_input_rows - n_missing)
    chosen = all_classes
    if classes is not None:
        positions = _read_classes(classes, all_classes)
        chosen = all_classes[positions]
        # The spare last entry takes the code of missing labels to itself.
        renumber = np.full(len(all_classes) + 1, MISSING)
        renumber[positions] = np.arange(len(positions))
        codes = renumber[codes]
    if len(chosen) < 2:
        raise ValueError(
            f"A comparison needs at least two classes, but {'y' if classes is None else 'classes'} "
            f"has {f'only one class, {listing(chosen)}' if len(chosen) else 'none'}."
        )
    rows = np.flatnonzero(codes != MISSING)
    codes = codes[rows]
    row_weights = None if weights is None else _read_weights(weights, rows, n_input_rows)
    shares = read_prior(prior, chosen, all_classes)
    if shares is not None:
        row_weights = _apply_prior(row_weights, shares, codes, chosen)
    group_codes = None if groups is None else _read_groups(groups, rows, n_input_rows)
    if n_missing:
        warn(f"Dropped {n_missing} of {n_input_rows} rows because their label is missing.")
    return Target(chosen, codes, row_weights, group_codes, rows, n_input_rows, all_classes)


def require_length(length: int, expected: int, argument: str) -> None:
    """Refuse an input that does not have one entry for each label."""
    if length != expected:
        raise ValueError(
            f"{argument} has {length} rows, but y has {expected}. Their lengths must be the same."
        )


def _require_class_labels(classes: NDArray[Any], n_labelled: int) -> None:
    if classes.dtype.kind in "fc":
        fractional = classes[~np.isfinite(classes) | (classes != np.round(classes))]
        if len(fractional):
            raise ValueError(
                f"y must hold class labels, but it looks continuous: it has values such as "
                f"{listing(fractional[:3])}. If these are classes, convert them to strings."
            )
    if len(classes) >= _FEWEST_LABELS_OF_AN_ID_COLUMN and len(classes) > n_labelled / 2:
        raise ValueError(
            f"y has {len(classes)} distinct labels in {n_labelled} rows, like an id column or a "
            "continuous target. Classes need at least two rows each on average."
        )
    if classes.dtype.kind == "U":
        spellings: dict[str, str] = {}
        for label in classes.tolist():
            if (twin := spellings.setdefault(label.strip(), label)) != label:
                raise ValueError(
                    f"y has the labels {twin!r} and {label!r}, which differ only in surrounding "
                    "spaces. Strip them, or rename one if they are different classes."
                )


def _read_classes(classes: Any, all_classes: NDArray[Any]) -> NDArray[np.intp]:
    wanted = as_vector(classes, "classes")
    positions = encode(wanted, all_classes)
    if (positions == MISSING).any():
        raise ValueError(
            f"classes names {listing(wanted[positions == MISSING])}, but y holds only "
            f"{listing(all_classes)}."
        )
    if len(set(positions.tolist())) < len(positions):
        raise ValueError(f"classes must name each class once, but it is {listing(wanted)}.")
    return positions


def _read_weights(weights: Any, rows: NDArray[np.intp], n_input_rows: int) -> NDArray[np.float64]:
    vector = as_vector(weights, "weights")
    require_length(len(vector), n_input_rows, "weights")
    # Dropped rows may have any weight. They stay in place so that errors give input positions.
    dropped = np.ones(n_input_rows, dtype=bool)
    dropped[rows] = False
    cleaned = vector.copy()
    cleaned[dropped] = 0
    kept = non_negative(cleaned, "weights")[rows]
    if not kept.any():
        raise ValueError("weights must be positive for some rows, but they are all zero.")
    return kept


def _read_groups(groups: Any, rows: NDArray[np.intp], n_input_rows: int) -> NDArray[np.intp]:
    codes = factorize(groups, "groups")[1]
    require_length(len(codes), n_input_rows, "groups")
    require_complete(codes[rows], "groups", rows)
    return np.unique(codes[rows], return_inverse=True)[1]


def require_complete(
    codes: NDArray[np.intp], argument: str, rows: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """Return `codes` if none is missing; `rows` gives their input positions."""
    missing = np.flatnonzero(codes == MISSING)
    if len(missing):
        raise ValueError(
            f"{argument} is missing in {len(missing)} rows, first at position "
            f"{missing[0] if rows is None else rows[missing[0]]}. Fill in or drop those rows."
        )
    return codes


def _apply_prior(
    weights: NDArray[np.float64] | None,
    shares: NDArray[np.float64],
    codes: NDArray[np.intp],
    classes: NDArray[Any],
) -> NDArray[np.float64]:
    weights = np.ones(len(codes)) if weights is None else weights
    totals = np.bincount(codes, weights, len(shares))
    if (starved := (totals == 0) & (shares > 0)).any():
        raise ValueError(
            f"prior gives a share to {listing(classes[starved])}, but all weights of those rows "
            "are zero."
        )
    scale = np.divide(shares * len(codes), totals, out=np.zeros(len(shares)), where=totals > 0)
    return np.asarray(weights * scale[codes])
