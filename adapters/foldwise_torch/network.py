"""One fold's module with the preprocessing that belongs to it: what a fit leaves behind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from foldwise_torch.inputs import Numbers, Scaling
from foldwise_torch.objective import Objective

# Without gradients a batch needs a small part of the memory that it needs in training.
_BATCHES_PER_PASS = 8


@dataclass(frozen=True, eq=False)
class Network:
    """Everything that is needed to predict."""

    classes: NDArray[Any]
    numbers: Numbers
    scaling: Scaling
    objective: Objective

    def probabilities(self, X: Any, batch_size: int) -> NDArray[np.float64]:
        """Return float64 class probabilities for the rows of `X`."""
        features = self.scaling.apply(self.numbers.read(X))
        if not len(features):
            return np.empty((0, len(self.classes)))
        self.objective.eval()
        with torch.no_grad():
            passes = in_passes(np.arange(len(features)), batch_size)
            logits = torch.cat([self.objective.logits(features.take(rows)) for rows in passes])
        scores: NDArray[np.float64] = logits.softmax(1).numpy()
        if np.isnan(scores).any():
            raise FloatingPointError(
                f"The module returned NaN or infinity for {np.isnan(scores).any(axis=1).sum()} "
                f"of {len(scores)} rows. Lower lr, or check X for extreme values."
            )
        return scores


def in_passes(rows: NDArray[np.intp], batch_size: int) -> Iterator[NDArray[np.intp]]:
    """Split rows into the pieces that go through a module when no gradient is needed."""
    for start, stop in batches(len(rows), batch_size * _BATCHES_PER_PASS):
        yield rows[start:stop]


def batches(n_rows: int, batch_size: int) -> list[tuple[int, int]]:
    """Return the bounds of each batch. A single last row joins the batch before it."""
    starts = list(range(0, n_rows, batch_size))
    # Batch norm cannot train on one row, and dropping the row would be unfair to the model.
    if batch_size > 1 and n_rows > 1 and starts[-1] == n_rows - 1:
        starts.pop()
    return list(zip(starts, [*starts[1:], n_rows], strict=True))
