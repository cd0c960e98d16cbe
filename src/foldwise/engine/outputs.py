"""Check what a fitted model predicts, and align it with the full list of classes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.labels import MISSING, encode, listing
from foldwise.protocol import Classifier, score_kind_of

Output = tuple[NDArray[np.integer[Any]], NDArray[np.floating[Any]] | None, str | None]


def read_output(
    model: Classifier, X: Any, n_rows: int, classes: NDArray[Any], seen: NDArray[np.intp]
) -> Output:
    """Return label codes, scores for all `classes`, and the kind of those scores.

    `seen` holds the positions of the training fold's classes, in sorted label order.
    """
    kind = score_kind_of(model)
    one_pass = getattr(model, "predict_with_scores", None)
    if kind is not None and one_pass is not None:
        labels, scores = one_pass(X)
    else:
        labels, scores = model.predict(X), None if kind is None else _scores_if_any(model, X)
    codes = _label_codes(np.asarray(labels), n_rows, classes)
    if scores is None:
        return codes, None, None
    return (
        codes,
        _widen(_score_matrix(scores, n_rows, len(seen), kind), seen, len(classes), kind),
        kind,
    )


def constant_output(
    n_rows: int, n_classes: int, seen: NDArray[np.intp], kind: str | None
) -> Output:
    """Return the only prediction that a training fold with one class supports."""
    codes = np.full(n_rows, seen[0], dtype=code_dtype(n_classes))
    if kind is None:
        return codes, None, None
    return codes, _widen(np.ones((n_rows, 1), np.float32), seen, n_classes, kind), kind


def code_dtype(n_classes: int) -> np.dtype[Any]:
    """Return the narrowest integer type that holds every class position."""
    return np.min_scalar_type(-n_classes)


def _scores_if_any(model: Classifier, X: Any) -> Any:
    try:
        return model.predict_scores(X)
    except NotImplementedError:
        return None


def _label_codes(labels: NDArray[Any], n_rows: int, classes: NDArray[Any]) -> NDArray[Any]:
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"predict must return one label for each of the {n_rows} rows, but it returned shape "
            f"{labels.shape}."
        )
    labels = labels.reshape(n_rows)
    codes = encode(labels, classes)
    if codes.min() == MISSING:
        raise ValueError(
            f"predict must return the labels that fit was given ({listing(classes)}), but it "
            f"returned {listing(dict.fromkeys(labels[codes == MISSING].tolist()), 3)}."
        )
    return codes.astype(code_dtype(len(classes)))


def _score_matrix(scores: Any, n_rows: int, n_seen: int, kind: str | None) -> NDArray[Any]:
    matrix = np.asarray(scores)
    # Always a copy: a model may reuse its output buffer for the next fold.
    matrix = matrix.astype(np.float32 if matrix.dtype == np.float32 else np.float64)
    if matrix.shape == (n_rows,) and n_seen == 2:
        matrix = np.column_stack([-matrix if kind == "margin" else 1 - matrix, matrix])
    if matrix.shape != (n_rows, n_seen):
        raise ValueError(
            f"predict_scores must return shape {(n_rows, n_seen)}, with a column for each class "
            f"seen in fit, but it returned shape {matrix.shape}."
        )
    if np.isnan(matrix).any():
        raise ValueError(
            f"predict_scores returned NaN for {np.isnan(matrix).any(axis=1).sum()} of {n_rows} "
            "rows. The fit may have diverged, or met missing or constant features."
        )
    return matrix


def _widen(
    scores: NDArray[Any], seen: NDArray[np.intp], n_classes: int, kind: str | None
) -> NDArray[Any]:
    if np.array_equal(seen, np.arange(n_classes)):
        return scores
    # A class that the fit never saw must rank last, and a margin loss on it must stay finite.
    unseen = min(scores.min(), -1.0) if kind == "margin" and len(seen) < n_classes else 0.0
    full = np.full((len(scores), n_classes), unseen, dtype=scores.dtype)
    full[:, seen] = scores
    return full
