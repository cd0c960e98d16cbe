"""LightGBM's native training API as a classifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import lightgbm

from foldwise.adapting import Rows, fresh_callbacks, is_plain_data, native_settings, warn
from foldwise_lightgbm.base import LightGBMClassifier


class NativeClassifier(LightGBMClassifier):
    """A classifier that calls `lightgbm.train` on each fold.

    Parameters
    ----------
    params
        As for `lightgbm.train`, in any spelling. Without an objective it is `binary` or
        `multiclass`, as the labels require; with a function the scores are margins. `num_class`
        is set for each fold, and so is the seed unless one is given.
    rounds
        The number of boosting rounds; with early stopping, the most. It replaces any
        `num_iterations` in `params`.
    feval
        A custom metric, as for `lightgbm.train`.
    early_stopping_rounds
        Stop after this many rounds without improvement on validation rows, which come from the
        training fold. The same setting in `params`, or a `lightgbm.early_stopping` callback,
        works too. Predictions use the best round.
    callbacks
        A list of callbacks, copied for each fold, or a function that returns a new list.
    validation_fraction
        The share of the training fold that early stopping sets aside.

    Examples
    --------
    >>> model = NativeClassifier({"min_data_in_leaf": 1, "min_data_in_bin": 1}, 20)
    >>> model.fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"]).predict([[3]]).tolist()
    ['yes']
    """

    name = "LightGBM"

    def __init__(
        self,
        params: Mapping[str, Any],
        rounds: int,
        *,
        feval: Callable[..., Any] | None = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[Any] | Callable[[], Sequence[Any]] | None = None,
        validation_fraction: float = 0.1,
    ) -> None:
        given = native_settings(params, rounds, validation_fraction)
        if early_stopping_rounds is not None:
            given["early_stopping_round"] = early_stopping_rounds
        super().__init__(given)
        self.rounds = int(rounds)
        in_params = self.params.pop("num_iterations", rounds)
        if in_params != rounds:
            warn(f"params asks for {in_params} rounds, but rounds={rounds} is used. Remove one.")
        if self.params.get("class_weight") is not None:
            raise ValueError(
                "params must not hold class_weight, which lightgbm.train ignores. Pass an "
                "LGBMClassifier, or use is_unbalance or scale_pos_weight."
            )
        self.feval = feval
        self.callbacks = callbacks if callable(callbacks) else fresh_callbacks(callbacks)
        self.validation_fraction = validation_fraction
        self.stops_early |= any(map(_stops_early, fresh_callbacks(self.callbacks)))
        is_ours = type(self).__module__.startswith("foldwise_lightgbm.")
        self.releases_gil = is_ours and is_plain_data(vars(self))

    def train(self, rows: Rows, validation: Rows | None) -> Any:
        """Return a `Booster` trained on `rows`."""
        params = self._fold_params()
        callbacks = fresh_callbacks(self.callbacks)
        for callback in filter(_stops_early, callbacks):
            callback.verbose = params["verbosity"] > 0
        data = lightgbm.Dataset(
            rows.X, rows.y, weight=rows.weights, categorical_feature=self._categorical_feature()
        )
        held = []
        if validation is not None:
            held.append(data.create_valid(validation.X, validation.y, validation.weights))
        return lightgbm.train(
            params, data, self.rounds, valid_sets=held, feval=self.feval, callbacks=callbacks
        )

    def output(self, X: Any) -> Any:
        """Return the booster's scores at its best round."""
        return self._booster_output(self.model_, X)


def _stops_early(callback: Any) -> bool:
    return bool(getattr(callback, "stopping_rounds", 0) > 0)
