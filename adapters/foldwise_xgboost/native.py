"""XGBoost's native training API as a classifier."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import xgboost

from foldwise.adapting import (
    BoostedClassifier,
    Rows,
    fresh_callbacks,
    is_plain_data,
    native_settings,
    plain_seed,
    pop_aliases,
    require_two_classes,
)
from foldwise_xgboost import settings
from foldwise_xgboost.callbacks import unused_callbacks


class NativeClassifier(BoostedClassifier):
    """A classifier that calls `xgboost.train` on each fold.

    Parameters
    ----------
    params
        As for `xgboost.train`. Without an objective it is `binary:logistic` or
        `multi:softprob`, as the labels require. `num_class` is set for each fold, and so is
        the seed unless one is given.
    rounds
        The number of boosting rounds; with early stopping, the most.
    obj
        A custom objective `obj(margins, dtrain)`, which may also be given as
        `params["objective"]`. The scores are then margins.
    custom_metric, maximize
        As for `xgboost.train`.
    early_stopping_rounds
        Stop after this many rounds without improvement on validation rows, which come from the
        training fold. Predictions use the best round.
    callbacks
        A list of callbacks, copied for each fold, or a function that returns a new list.
    validation_fraction
        The share of the training fold that early stopping sets aside.

    Examples
    --------
    >>> model = NativeClassifier({"max_depth": 2, "min_child_weight": 0}, 20)
    >>> model.fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"]).predict([[3]]).tolist()
    ['yes']
    """

    name = "XGBoost"

    def __init__(
        self,
        params: Mapping[str, Any],
        rounds: int,
        *,
        obj: Callable[..., Any] | None = None,
        custom_metric: Callable[..., Any] | None = None,
        maximize: bool | None = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[Any] | Callable[[], Sequence[Any]] | None = None,
        validation_fraction: float = 0.1,
    ) -> None:
        self.params = copy.deepcopy(native_settings(params, rounds, validation_fraction))
        if pop_aliases(self.params, "n_estimators", "num_boost_round") not in (None, rounds):
            raise ValueError(
                f"params must not hold a number of rounds other than rounds={rounds}: "
                "xgboost.train would ignore it. Remove n_estimators or num_boost_round."
            )
        self.rounds = int(rounds)
        self.seed = plain_seed(settings.take_seed_and_threads(self.params))
        self.obj = self.params.pop("objective") if callable(params.get("objective")) else obj
        self.custom_metric = custom_metric
        self.maximize = maximize
        patience = self.params.pop("early_stopping_rounds", None)
        self.early_stopping_rounds = early_stopping_rounds or patience
        self.callbacks = (
            callbacks if callable(callbacks) else unused_callbacks(callbacks, trained=False)
        )
        self.validation_fraction = validation_fraction
        self.score_kind = settings.score_kind_for(self.obj or self.params.get("objective"))
        self.stops_early = settings.stops_early(
            self.early_stopping_rounds, fresh_callbacks(self.callbacks)
        )
        self.releases_gil = type(self) is NativeClassifier and is_plain_data(vars(self))

    def train(self, rows: Rows, validation: Rows | None) -> Any:
        """Return a `Booster` trained on `rows`."""
        params = self.params | self._objective()
        params |= settings.renamed_constraints(params, self.columns_)
        params |= {"nthread": 1, "seed": self.context.seed if self.seed is None else self.seed}
        return xgboost.train(
            params,
            self._matrix(rows.X, rows),
            self.rounds,
            evals=[(self._matrix(validation.X, validation), "validation")] if validation else None,
            obj=self.obj,
            custom_metric=self.custom_metric,
            maximize=self.maximize,
            early_stopping_rounds=self.early_stopping_rounds,
            callbacks=fresh_callbacks(self.callbacks),
            verbose_eval=False,
        )

    def output(self, X: Any) -> Any:
        """Return the booster's scores at its best round."""
        best = self.model_.attr("best_iteration")
        return self.model_.predict(
            self._matrix(X),
            output_margin=self.score_kind == "margin",
            iteration_range=(0, 0 if best is None else int(best) + 1),
        )

    def _objective(self) -> dict[str, Any]:
        objective, n_classes = self.params.get("objective"), len(self.classes_)
        if objective is None and self.obj is not None:
            per_class = n_classes > 2 or self.params.get("num_class", 0) > 1
            return {"objective": "multi:softprob", "num_class": n_classes} if per_class else {}
        if settings.is_multiclass(objective) or (objective is None and n_classes > 2):
            # multi:softmax trains the same trees, but returns labels in place of probabilities.
            return {"objective": "multi:softprob", "num_class": n_classes}
        objective = objective or "binary:logistic"
        require_two_classes(objective, self.classes_)
        return {"objective": objective, "num_class": 0}

    def _matrix(self, X: Any, rows: Rows | None = None) -> xgboost.DMatrix:
        return xgboost.DMatrix(
            X,
            label=None if rows is None else rows.y,
            weight=None if rows is None else rows.weights,
            feature_types=settings.feature_types(X, self.columns_),
            enable_categorical=True,
            nthread=1,
        )
