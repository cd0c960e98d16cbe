"""CatBoost behind the `Classifier` protocol."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, Self

import catboost
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from foldwise.adapting import (
    BoostedClassifier,
    OneHot,
    Rows,
    as_table,
    categorical_columns,
    class_weights_by_code,
    column_names,
    column_positions,
    factorize,
    pop_aliases,
    read_column,
    read_numbers,
)

_VERBOSITY = ("verbose", "silent", "logging_level", "verbose_eval")
_EARLY_STOPPING = ("early_stopping_rounds", "od_wait", "od_pval", "use_best_model")
_NOT_NUMERIC = ("text_features", "embedding_features")
# A snapshot would resume one fold from another's trees.
_CONTAINED = {"thread_count": 1, "allow_writing_files": False, "save_snapshot": False}


class CatBoostAdapter(BoostedClassifier):
    """A `CatBoostClassifier` that writes no files and is silent unless asked not to be."""

    def __init__(self, model: Any) -> None:
        if not isinstance(model, catboost.CatBoostClassifier):
            raise TypeError(
                f"The model must be a classifier, but it is a {type(model).__name__}. Pass a "
                "CatBoostClassifier."
            )
        self._class = type(model)
        self.params = copy.deepcopy(model.get_params())
        self.name = self._class.__name__
        self.response_name = getattr(model, "response_name", None)
        self.stops_early = any(self.params.get(name) for name in _EARLY_STOPPING)

    @property
    def estimator(self) -> Any:
        """An untrained copy of the user's model."""
        return self._class(**copy.deepcopy(self.params))

    def cache_identity(self) -> object:
        return self._class, self.params

    def column_encoder(self, X: Any) -> Any:
        own = column_positions(self.params.get("cat_features") or (), X, "cat_features")
        raw = [
            position
            for name in _NOT_NUMERIC
            for position in column_positions(self.params.get(name) or (), X, name)
        ]
        found = categorical_columns(X, [*(self.context.categorical or ()), *own])
        categorical = [position for position in found if position not in raw]
        if sparse.issparse(X) and categorical:
            return OneHot(categorical)
        return _TextLevels(categorical, raw)

    def train(self, rows: Rows, validation: Rows | None) -> Any:
        params = copy.deepcopy(self.params) | _CONTAINED
        seed = pop_aliases(params, "random_seed", "random_state")
        params["random_seed"] = self.context.seed if seed is None else seed
        params["cat_features"] = getattr(self.columns_, "categorical", None) or None
        if not any(name in params for name in _VERBOSITY):
            params["verbose"] = False
        self._number_classes(params)
        held = None
        if validation is not None:
            columns = {name: params.get(name) for name in ("cat_features", *_NOT_NUMERIC)}
            held = catboost.Pool(
                validation.X, validation.y, weight=validation.weights, thread_count=1, **columns
            )
        return self._class(**params).fit(rows.X, rows.y, sample_weight=rows.weights, eval_set=held)

    def output(self, X: Any) -> Any:
        return self.model_.predict_proba(X, thread_count=1)

    def _number_classes(self, params: dict[str, Any]) -> None:
        """Restate the settings that name classes for labels numbered from 0."""
        params.pop("classes_count", None)
        names, weights = params.pop("class_names", None), params.get("class_weights")
        if params.get("auto_class_weights") not in (None, "None"):
            # A loaded model lists the weights that it worked out from its old labels.
            params.pop("class_weights", None)
        elif isinstance(weights, Mapping) or (weights is not None and names):
            keyed = (
                weights if isinstance(weights, Mapping) else dict(zip(names, weights, strict=True))
            )
            params["class_weights"] = list(
                class_weights_by_code(keyed, self.classes_, self.context).values()
            )


class _TextLevels:
    """Write categorical columns as text, since CatBoost refuses floats and missing values there."""

    def __init__(self, categorical: list[int], raw: list[int]) -> None:
        self.categorical = categorical
        self._raw = raw

    def fit(self, X: Any) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        import pandas as pd

        names = column_names(X)
        if names is None and not self.categorical:
            return X if sparse.issparse(X) or self._raw else np.asarray(X)
        table = as_table(X)
        frame = pd.DataFrame({at: self._column(table, at) for at in range(table.shape[1])})
        return frame if names is None else frame.set_axis(list(map(str, names)), axis=1)

    def _column(self, table: Any, position: int) -> NDArray[Any]:
        if position in self._raw:
            return read_column(table, position)
        if position not in self.categorical:
            return read_numbers(table, position)
        levels, codes = factorize(read_column(table, position), "A categorical column")
        # 1 and 1.0 are one level: integers become floats wherever one of them is missing.
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in levels.tolist())
        return np.array([*map(str, whole), ""], dtype=object)[codes]
