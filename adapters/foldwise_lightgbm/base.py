"""What LightGBM's scikit-learn class and its native API have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from foldwise.adapting import BoostedClassifier, column_positions, require_two_classes
from foldwise_lightgbm import settings


class LightGBMClassifier(BoostedClassifier):
    """A LightGBM model that is described by `params`."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self.params = settings.canonical(params)
        settings.warn_of_unknown(self.params)
        self.score_kind = settings.score_kind_for(self.params.get("objective"))
        self.stops_early = self.params.get("early_stopping_round", 0) > 0

    def own_categorical(self, X: Any) -> list[int]:
        """Return the positions that `categorical_feature` lists."""
        listed = settings.listed_columns(self.params.get("categorical_feature"))
        return column_positions(listed, X, "categorical_feature")

    def _fold_params(self) -> dict[str, Any]:
        params = settings.for_training(self.params, self.context.seed, len(self.classes_))
        params.setdefault("objective", "binary" if len(self.classes_) == 2 else "multiclass")
        if params["objective"] in settings.BINARY:
            require_two_classes(params["objective"], self.classes_)
        return params

    def _categorical_feature(self) -> Any:
        from_dtypes = self.columns_.names is not None or not self.columns_.categorical
        return "auto" if from_dtypes else list(self.columns_.categorical)

    def _booster_output(self, booster: Any, X: Any) -> Any:
        options = {name: value for name, value in self.params.items() if name.startswith("pred_")}
        scores = booster.predict(X, num_threads=1, **options)
        if self.params.get("objective") in settings.ONE_AGAINST_ALL:
            # Each class has its own sigmoid, so the rows do not sum to 1.
            return scores / scores.sum(axis=1, keepdims=True)
        return scores
