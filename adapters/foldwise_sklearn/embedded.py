"""Put a foldwise classifier back inside scikit-learn, as a step or a member of an ensemble."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from foldwise.adapting import (
    FitContext,
    accepts_weights,
    as_classifier,
    as_vector,
    fresh_classifier,
    score_kind_of,
)


def _has_probabilities(embedded: Embedded) -> bool:
    return score_kind_of(embedded.template) == "probability"


def _has_margins(embedded: Embedded) -> bool:
    own = hasattr(embedded.settings(), "decision_function")
    return own or score_kind_of(embedded.template) == "margin"


class Embedded(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that fits `template` with the care that its own adapter takes.

    It has the parameters of the framework's model, so a search can tune them by their names.
    That needs the template to keep an untrained model as `estimator`; one that also has
    `model_` and `prepare(X)` after a fit lends its importances and margins.
    """

    def __init__(self, template: Any, context: FitContext | None = None) -> None:
        self.template = template
        self.context = context

    def settings(self) -> Any:
        """Return the object that holds the model's parameters."""
        return getattr(self.template, "estimator", self.template)

    def declare(self, categorical: tuple[int, ...]) -> Self:
        """Pass on the positions of the columns that the user declared categorical."""
        self.context = replace(self.context or FitContext(), categorical=categorical or None)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        settings = self.settings()
        return dict(settings.get_params(deep=deep)) if hasattr(settings, "get_params") else {}

    def set_params(self, **params: Any) -> Self:
        if not params:
            return self
        settings = copy.deepcopy(self.settings())
        if not hasattr(settings, "set_params"):
            raise ValueError(
                f"{type(settings).__name__} has no set_params, so a search cannot set "
                f"{', '.join(params)}. List whole models as the candidates for its step."
            )
        settings.set_params(**params)
        self.template = as_classifier(settings)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if sample_weight is not None and not accepts_weights(self.template):
            raise TypeError(f"{self!r} takes no sample_weight, but its ensemble needs that.")
        labels = as_vector(y, "y")
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        context = replace(self.context or FitContext(), groups=groups)
        self.fitted_: Any = fresh_classifier(self.template, context)
        self.fitted_.fit(X, labels, **weights)
        self.classes_ = np.unique(labels)
        return self

    def predict(self, X: Any) -> Any:
        return np.asarray(self.fitted_.predict(X))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return np.asarray(self.fitted_.predict_scores(X))

    @available_if(_has_margins)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        if score_kind_of(self.template) != "margin":
            return self.fitted_.model_.decision_function(self.fitted_.prepare(X))
        scores = np.asarray(self.fitted_.predict_scores(X))
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    @property
    def feature_importances_(self) -> Any:
        return self.fitted_.model_.feature_importances_

    @property
    def coef_(self) -> Any:
        return self.fitted_.model_.coef_

    def __sklearn_clone__(self) -> Embedded:
        new = Embedded(self.template, self.context)
        if hasattr(self, "_metadata_request"):
            new._metadata_request = copy.deepcopy(self._metadata_request)
        return new

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The model inside does its own checking.
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self.settings()).__name__}(...)"
