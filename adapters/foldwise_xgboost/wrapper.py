"""XGBoost's scikit-learn style classifiers."""

from __future__ import annotations

import copy
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xgboost import XGBClassifier, XGBRFClassifier

from foldwise.adapting import (
    BoostedClassifier,
    Rows,
    fresh_callbacks,
    is_plain_data,
    n_columns,
    plain_seed,
    warn,
)
from foldwise_xgboost import settings
from foldwise_xgboost.callbacks import unused_callbacks

_STOCK = (XGBClassifier, XGBRFClassifier)
_BINARY_METRICS = {"mlogloss": "logloss", "merror": "error"}


class WrappedClassifier(BoostedClassifier):
    """An `XGBClassifier` behind the protocol. `estimator` is its untrained copy."""

    def __init__(self, model: XGBClassifier) -> None:
        self.estimator = _untrained(model)
        self.name = type(model).__name__
        self.response_name = getattr(model, "response_name", None)
        self.score_kind = settings.score_kind_for(model.objective)
        self.stops_early = settings.stops_early(model.early_stopping_rounds, model.callbacks or ())
        self.releases_gil = type(model) in _STOCK and is_plain_data(vars(self.estimator))

    def cache_identity(self) -> object:
        return type(self.estimator), vars(self.estimator)

    def own_categorical(self, X: Any) -> list[int]:
        types = self.estimator.feature_types or ()
        positions = [position for position, kind in enumerate(types) if kind == "c"]
        if positions and len(types) != n_columns(X):
            raise ValueError(
                f"The model's feature_types must have one entry for each of the {n_columns(X)} "
                f"columns, but has {len(types)}. Remove it and pass categorical= instead."
            )
        return positions

    def train(self, rows: Rows, validation: Rows | None) -> Any:
        model = copy.copy(self.estimator)
        model.kwargs = dict(model.kwargs)
        model.callbacks = fresh_callbacks(model.callbacks) or None
        if model.random_state is None:
            model.random_state = self.context.seed
        if self.columns_.categorical:
            model.enable_categorical = True
        model.feature_types = settings.feature_types(rows.X, self.columns_)
        vars(model).update(settings.renamed_constraints(vars(model), self.columns_))
        _match_objective(model, len(self.classes_))
        options: dict[str, Any] = {} if rows.weights is None else {"sample_weight": rows.weights}
        if validation is not None:
            options.update(eval_set=[(validation.X, validation.y)], verbose=False)
            if validation.weights is not None:
                options["sample_weight_eval_set"] = [validation.weights]
        model.fit(rows.X, rows.y, **options)
        # With more than two classes the wrapper replaces a binary objective.
        self.score_kind = settings.score_kind_for(model.objective)
        return model

    def output(self, X: Any) -> Any:
        if self.score_kind == "margin":
            return self.model_.predict(X, output_margin=True)
        return self.model_.predict_proba(X)

    def decide(self, X: Any, scores: NDArray[Any]) -> NDArray[np.intp]:
        stock = all(
            getattr(type(self.model_), method) is getattr(XGBClassifier, method)
            for method in ("predict", "predict_proba")
        )
        if stock and self.score_kind == "probability":
            return super().decide(X, scores)
        labels = np.asarray(self.model_.predict(X))
        # A multiclass objective on two classes makes `predict` return an indicator matrix.
        return labels.astype(np.intp) if labels.ndim == 1 else super().decide(X, scores)


def _untrained(model: XGBClassifier) -> Any:
    """Copy the settings from the attributes, since `get_params` would draw from a generator."""
    trained = model.__sklearn_is_fitted__()
    new: Any = copy.copy(model)
    kept = {
        key: value for key, value in vars(model).items() if key != "_Booster" and key[-1] != "_"
    }
    new.__dict__ = copy.deepcopy(kept)
    new.kwargs = getattr(new, "kwargs", None) or {}
    seed = settings.take_seed_and_threads(new.kwargs)
    new.random_state = plain_seed(new.random_state if seed is None else seed)
    # One thread whatever the budget: XGBoost does not promise the same trees with more.
    new.n_jobs = 1
    new.callbacks = unused_callbacks(model.callbacks, trained=trained) or None
    if _has_learned_base_score(model, trained):
        new.base_score = new.feature_types = None
        warn(
            f"This {type(model).__name__} comes from a saved model. Its base_score was learned "
            "from the old labels and is ignored. A model file holds no training settings, so any "
            "that are not set on the object (max_depth, n_estimators, ...) are XGBoost's defaults. "
            "To compare the saved model's recipe, pass an XGBClassifier with those settings."
        )
    return new


def _has_learned_base_score(model: XGBClassifier, trained: bool) -> bool:
    """Return whether `load_model` put its estimate among the settings. It also sets `booster`."""
    if model.base_score is None or model.booster is None:
        return False
    if not trained:
        # A clone of a loaded model has no booster to ask, but keeps the loaded value's type.
        return isinstance(model.base_score, list | str)
    config = json.loads(model.get_booster().save_config())
    return bool(config["learner"]["learner_model_param"]["boost_from_average"] == "1")


def _match_objective(model: Any, n_classes: int) -> None:
    """Undo what a fit on another number of classes wrote into the settings."""
    if model.kwargs.get("num_class"):
        if settings.is_multiclass(model.objective) or callable(model.objective):
            model.kwargs["num_class"] = n_classes
            return
        del model.kwargs["num_class"]
    if n_classes == 2 and settings.is_multiclass(model.objective):
        model.objective = "binary:logistic"
        metric = model.eval_metric
        if isinstance(metric, list | tuple):
            model.eval_metric = [_BINARY_METRICS.get(name, name) for name in metric]
        else:
            model.eval_metric = _BINARY_METRICS.get(metric, metric)
