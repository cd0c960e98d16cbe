"""Read the true labels of one test set, and what fixed models predicted for it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.alignment import require_aligned
from foldwise.data.containers import is_pandas, take_columns
from foldwise.data.labels import MISSING, as_vector, encode, factorize, listing
from foldwise.data.target import require_complete, require_length
from foldwise.errors import warn


@dataclass(frozen=True, eq=False)
class FixedPredictions:
    """The labelled rows of a test set.

    Attributes
    ----------
    classes
        The labels that the codes stand for.
    truth
        Each row's position in `classes`.
    outputs
        For each model, the positions of its predicted labels, or its scores for class 1.
    notes
        What was odd about the input. Each was also issued as a warning.
    """

    classes: NDArray[Any]
    truth: NDArray[np.intp]
    outputs: list[NDArray[Any]]
    notes: tuple[str, ...]


def read_labels(y: Any, predictions: Mapping[str, Any], classes: Any = None) -> FixedPredictions:
    """Code `y` and each argument's predicted labels by one list of classes."""
    labels, codes, rows, notes = _read_truth(y, predictions)
    columns = [(labels, codes[rows])]
    for argument, values in predictions.items():
        predicted, predicted_codes = factorize(values, argument)
        require_length(len(predicted_codes), len(codes), argument)
        kept = None if isinstance(rows, slice) else rows
        columns.append((predicted, require_complete(predicted_codes[rows], argument, kept)))
        notes += _foreign_label_notes(predicted, labels, argument, expected=classes is not None)
    seen = [label for distinct, _ in columns for label in distinct.tolist()]
    order = factorize(seen, "y with the predictions")[0]
    if classes is not None:
        wanted = as_vector(classes, "classes")
        if len(set(wanted.tolist())) < len(wanted) or (encode(order, wanted) == MISSING).any():
            raise ValueError(
                f"classes must list each label in y and the predictions once ({listing(order)}), "
                f"but it is {listing(wanted)}."
            )
        order = wanted
    truth, *outputs = (_recode(distinct, found, order) for distinct, found in columns)
    return FixedPredictions(order, truth, outputs, _announce(notes))


def read_scores(y: Any, scores: Mapping[str, Any], positive: Any = None) -> FixedPredictions:
    """Code the positive class of `y` as 1, and take each argument's scores for that class."""
    labels, codes, rows, notes = _read_truth(y, scores)
    if len(labels) != 2:
        raise ValueError(
            f'metric="auc" needs exactly two classes, but y has {len(labels)}: {listing(labels)}. '
            "Compare error rates instead, or pass y == label to test one class against the rest."
        )
    if positive is not None and positive not in labels.tolist():
        raise ValueError(f"positive must be one of {listing(labels)}, but it is {positive!r}.")
    column = 1 if positive is None else labels.tolist().index(positive)
    outputs = []
    for argument, values in scores.items():
        if np.shape(values)[1:] == (2,):
            values = take_columns(values, [column])
        vector = as_vector(values, argument)
        require_length(len(vector), len(codes), argument)
        outputs.append(vector[rows])
    truth = (codes[rows] == column).astype(np.intp)
    return FixedPredictions(labels[[1 - column, column]], truth, outputs, _announce(notes))


def _read_truth(
    y: Any, others: Mapping[str, Any]
) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp] | slice, list[str]]:
    """Return the labels of `y`, its codes, the rows that have a label, and notes."""
    reference = next((values for values in (y, *others.values()) if is_pandas(values)), None)
    for argument, values in others.items():
        require_aligned(reference, values, argument)
    labels, codes = factorize(y, "y")
    if len(labels) == 0:
        raise ValueError("y must hold the true labels, but it has none.")
    if _has_fractions(labels):
        raise ValueError(
            f"y must hold class labels, but it has values such as {listing(labels[:3])}. The true "
            "labels come first, then the predictions."
        )
    if codes.min() != MISSING:
        return labels, codes, slice(None), []
    rows = np.flatnonzero(codes != MISSING)
    dropped = f"Dropped {len(codes) - len(rows)} of {len(codes)} rows as their label is missing."
    return labels, codes, rows, [dropped]


def _recode(
    distinct: NDArray[Any], codes: NDArray[np.intp], classes: NDArray[Any]
) -> NDArray[np.intp]:
    positions = encode(distinct, classes)
    return codes if np.array_equal(positions, np.arange(len(positions))) else positions[codes]


def _foreign_label_notes(
    predicted: NDArray[Any], labels: NDArray[Any], argument: str, expected: bool
) -> list[str]:
    """Refuse predictions that cannot be labels of `y`, and remark on any that `y` lacks."""
    foreign = predicted[encode(predicted, labels) == MISSING]
    if len(foreign) == 0:
        return []
    if _has_fractions(foreign):
        raise ValueError(
            f"{argument} must hold predicted labels, but it has values such as "
            f'{listing(foreign[:3])}. To compare scores, pass metric="auc".'
        )
    if expected:
        return []
    if len(foreign) == len(predicted) and len(labels) > 1:
        raise ValueError(
            f"{argument} must use the labels of y ({listing(labels)}), but it has only "
            f"{listing(predicted)}. Decode the predictions, or list every label in classes."
        )
    return [
        f"{argument} has labels that never occur in y ({listing(foreign)}), and those rows count "
        "as wrong. Check that both code the classes in the same way."
    ]


def _has_fractions(labels: NDArray[Any]) -> bool:
    return labels.dtype.kind == "f" and bool((labels != np.rint(labels)).any())


def _announce(notes: list[str]) -> tuple[str, ...]:
    for note in notes:
        warn(note)
    return tuple(notes)
