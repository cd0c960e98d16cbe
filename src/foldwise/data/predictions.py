"""One model's stored out-of-fold predictions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Predictions:
    """What one model predicted for each row, in each repeat of one design.

    Attributes
    ----------
    labels
        Shape (repeats, rows): positions in the target's classes.
    scores
        Shape (repeats, rows, classes), or None for a model without scores.
    score_kind
        "probability", "margin", None, or "mixed" when a search chose models of both kinds.
    seconds
        Shape (repeats, folds): the time taken to fit and predict.
    """

    labels: NDArray[np.integer[Any]]
    scores: NDArray[np.floating[Any]] | None
    score_kind: str | None
    seconds: NDArray[np.float64]
