"""Rid XGBoost callbacks of the state that they keep from an earlier training run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from xgboost.callback import EarlyStopping

from foldwise.adapting import fresh_callbacks, rebuilt


def unused_callbacks(callbacks: Iterable[Any] | None, *, trained: bool) -> list[Any]:
    """Return copies of `callbacks` as they were before any training.

    `trained` says that they are known to have been used, so that a plain copy will not do.
    """
    return [_unused(callback, trained) for callback in fresh_callbacks(callbacks)]


def _unused(callback: Any, trained: bool) -> Any:
    new = rebuilt(callback)
    if isinstance(callback, EarlyStopping):
        new = new or callback
        blank = vars(EarlyStopping(rounds=callback.rounds))
        # `data` goes too: it names one of the user's evaluation sets, and a fold has only one.
        for name in ("data", "stopping_history", "current_rounds", "best_scores", "starting_round"):
            setattr(new, name, blank[name])
    if new is not None:
        return new
    if trained and vars(callback) and not type(callback).__module__.startswith("xgboost."):
        raise ValueError(
            f"The callback {type(callback).__name__} may hold state from the model's earlier "
            "training, and cannot be rebuilt from its attributes. Pass an untrained model with a "
            "new callback, or a function of no arguments that builds both."
        )
    return callback
