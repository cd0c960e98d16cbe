"""LightGBM's scikit-learn style classifier."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray

from foldwise.adapting import Rows, class_weights_by_code, is_plain_data
from foldwise_lightgbm.base import LightGBMClassifier

_WRAPPER_NAMES = {"num_iterations": "n_estimators", "seed": "random_state", "num_threads": "n_jobs"}
_OBJECTIVE_ALIASES = ("objective_type", "app", "application", "loss")


class WrappedClassifier(LightGBMClassifier):
    """An `LGBMClassifier` behind the protocol."""

    def __init__(self, model: LGBMClassifier) -> None:
        self._class = type(model)
        self._arguments = copy.deepcopy(model.get_params(deep=False))
        params = dict(self._arguments)
        if any(params.get(alias) is not None for alias in _OBJECTIVE_ALIASES):
            # In the wrapper, unlike the native API, an alias beats `objective`.
            params.pop("objective", None)
        own = set(inspect.signature(self._class).parameters)
        own -= set(inspect.signature(LGBMClassifier).parameters)
        super().__init__({name: value for name, value in params.items() if name not in own})
        self._own = {name: value for name, value in params.items() if name in own}
        self._stock = all(
            getattr(self._class, method) is getattr(LGBMClassifier, method)
            for method in ("predict", "predict_proba")
        )
        self.releases_gil = self._class is LGBMClassifier and is_plain_data(self.params)
        self.name = self._class.__name__
        self.response_name = getattr(model, "response_name", None)

    @property
    def estimator(self) -> Any:
        """An untrained copy of the user's model."""
        return self._class(**copy.deepcopy(self._arguments))

    def cache_identity(self) -> object:
        return self._class, self._own, self.params

    def train(self, rows: Rows, validation: Rows | None) -> Any:
        params = {_WRAPPER_NAMES.get(name, name): v for name, v in self._fold_params().items()}
        if isinstance(params.get("class_weight"), Mapping):
            params["class_weight"] = class_weights_by_code(
                params["class_weight"], self.classes_, self.context
            )
        if self._class is LGBMClassifier:
            model = LGBMClassifier(**params)
        else:
            model = self._class(**copy.deepcopy(self._own)).set_params(**params)
        options: dict[str, Any] = {} if rows.weights is None else {"sample_weight": rows.weights}
        if self._categorical_feature() != "auto":
            options["categorical_feature"] = self._categorical_feature()
        if validation is not None:
            if "eval_X" in inspect.signature(LGBMClassifier.fit).parameters:
                options.update(eval_X=validation.X, eval_y=validation.y)
            else:
                options["eval_set"] = [(validation.X, validation.y)]
            if validation.weights is not None:
                options["eval_sample_weight"] = [validation.weights]
            if params.get("class_weight") is not None:
                options["eval_class_weight"] = [params["class_weight"]]
        model.fit(rows.X, rows.y, **options)
        return model

    def output(self, X: Any) -> Any:
        if self._stock:
            return self._booster_output(self.model_.booster_, X)
        return self.model_.predict_proba(X)

    def decide(self, X: Any, scores: NDArray[Any]) -> NDArray[np.intp]:
        # With a custom objective LightGBM's `predict` returns margins, not labels.
        if self._stock or self.score_kind == "margin":
            return super().decide(X, scores)
        return np.asarray(self.model_.predict(X), dtype=np.intp)
