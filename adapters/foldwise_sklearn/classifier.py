"""A scikit-learn estimator behind the `Classifier` protocol."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.utils import get_tags

from foldwise.adapting import Adapter, ScoreKind, as_vector, encode_labels
from foldwise_sklearn import outputs, sharing, shortcuts
from foldwise_sklearn.blueprint import blueprint_of
from foldwise_sklearn.columns import encoder_for
from foldwise_sklearn.metadata import fit_arguments, takes_weights
from foldwise_sklearn.structure import (
    estimator_type,
    final_name,
    flat_steps,
    is_search,
    is_stock,
    stock_classes,
    variants,
    walk,
)
from foldwise_sklearn.untrained import untrained_estimator

_SEMI_SUPERVISED = {"SelfTrainingClassifier", "BaseLabelPropagation"}

# libsvm and liblinear each keep one random generator for the whole process, so fits in the
# threads of an executor would draw each other's numbers.
_C_GENERATOR = threading.RLock()


class SklearnAdapter(Adapter):
    """A scikit-learn classifier, pipeline, search or ensemble. `estimator` is its untrained copy.

    A plain pipeline is run step by step, so that steps can be shared and test rows pass through
    them once.
    """

    def __init__(self, model: Any) -> None:
        self.estimator = untrained_estimator(model)
        _require_classifier(self.estimator)
        self.name = final_name(self.estimator)
        self.response_name = getattr(model, "response_name", None)
        self.accepts_weights = takes_weights(self.estimator)
        steps = flat_steps(self.estimator)
        self.score_kind = outputs.kind_of_scores(steps[-1])
        self._config: dict[str, Any] = get_config()
        slots = itertools.count()
        self._blueprints = [blueprint_of(step, slots) for step in steps]
        keys = [blueprint.key for blueprint in self._blueprints[:-1]]
        self._prefixes = [(repr(self._config), *keys[: at + 1]) for at in range(len(keys))]
        parts = list(walk(self.estimator))
        self._same_in_every_fold = all(is_stock(part) and not is_search(part) for part in parts)
        self._searches = is_search(steps[-1]) or not is_stock(steps[-1]) or len(parts) > len(steps)
        # These read the label -1 as "unlabelled", so they get numbered labels.
        self._semi_supervised = any(stock_classes(part) & _SEMI_SUPERVISED for part in parts)
        self._draws_in_c = any(map(_draws_in_c, parts))
        # Fold models share this set, so that the first fit can vouch for the later ones.
        self._checked: set[str] = set()

    def cache_identity(self) -> object:
        return self.estimator, self._config

    def sharing_key(self) -> Hashable | None:
        return self._prefixes[0] if self._prefixes else None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        context = self.context
        steps = [blueprint.build(context.seed) for blueprint in self._blueprints]
        if context.absent_classes:
            _drop_class_weights(steps, context.absent_classes)
        y = self._labels_for_fit(y)
        with config_context(**self._fit_config()), self._turn_at_the_c_generator():
            self.encoder_ = self._encoder(steps, X)
            if self.encoder_ is not None:
                X = self.encoder_.fit(X).transform(X)
            self.steps_: list[sharing.FittedStep] = []
            if len(steps) > 1:
                setting = (sample_weight is None, self.encoder_ is None)
                self.steps_, X = sharing.fit_steps(
                    steps[:-1],
                    [(setting, prefix) for prefix in self._prefixes],
                    X,
                    context.shared,
                    lambda step, X: self._fit_transform(step, X, y, sample_weight),
                )
            self._fit_final(steps[-1], X, y, sample_weight)
        self._checked.add("parameters")
        self.model_ = outputs.decider(steps[-1])
        if self._searches:
            *inner, self.model_ = flat_steps(self.model_)
            self.steps_ += map(sharing.FittedStep, inner)
            self.score_kind = outputs.kind_of_scores(self.model_)
        self._read_classes(y)
        return self

    def prepare(self, X: Any) -> Any:
        """Return `X` as `model_`, the final step, takes it."""
        self.require_fitted()
        X = X if self.encoder_ is None else self.encoder_.transform(X)
        return sharing.transform(self.steps_, X) if self.steps_ else X

    def predict(self, X: Any) -> NDArray[Any]:
        with config_context(**self._config):
            X = self.prepare(X)
            return self._decoded(self.model_.predict(X))

    def predict_scores(self, X: Any) -> NDArray[Any]:
        with config_context(**self._config):
            X = self.prepare(X)
            return self._sorted(outputs.scores_of(self.model_, X, self._required_kind()))

    def predict_with_scores(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        with config_context(**self._config):
            X = self.prepare(X)
            labels, scores = outputs.labels_and_scores(self.model_, X, self._required_kind())
        return self._decoded(labels), self._sorted(scores)

    def _turn_at_the_c_generator(self) -> AbstractContextManager[object]:
        return _C_GENERATOR if self._draws_in_c else nullcontext()

    def _fit_config(self) -> dict[str, Any]:
        if self._same_in_every_fold and self._checked:
            return {**self._config, "skip_parameter_validation": True}
        return self._config

    def _labels_for_fit(self, y: Any) -> NDArray[Any]:
        """Keep the user's labels, which `class_weight` refers to, where scikit-learn can."""
        labels = as_vector(y, "y")
        self.originals_ = None
        plain = labels.dtype.kind in "biuU" or (labels.dtype.kind == "f" and not (labels % 1).any())
        if plain and not self._semi_supervised:
            return labels
        classes, codes = encode_labels(labels)
        if classes.dtype.kind in "biuU" and not self._semi_supervised:
            return classes[codes]
        self.originals_ = classes
        return codes

    def _encoder(self, steps: list[Any], X: Any) -> Any:
        declared = self.context.categorical or ()
        if not declared and (len(steps) > 1 or isinstance(X, np.ndarray)):
            return None
        return encoder_for(steps[0] if len(steps) == 1 else self.estimator, X, declared)

    def _fit_transform(self, step: Any, X: Any, y: Any, weights: Any) -> Any:
        with fit_arguments(step, X, y, weights, self.context.groups) as arguments:
            if hasattr(step, "fit_transform"):
                return step.fit_transform(X, y, **arguments)
            return step.fit(X, y, **arguments).transform(X)

    def _fit_final(self, model: Any, X: Any, y: Any, weights: Any) -> None:
        if weights is not None and not self.accepts_weights:
            raise TypeError(f"{self.name} takes no sample_weight. Fit it without weights.")
        with fit_arguments(model, X, y, weights, self.context.groups) as arguments:
            shortcuts.fit(model, X, y, arguments, self.context.n_threads)

    def _read_classes(self, y: NDArray[Any]) -> None:
        own = getattr(self.model_, "classes_", None)
        own = np.unique(y) if own is None else np.asarray(own)
        self.order_ = np.argsort(own)
        self.classes_ = self._decoded(own[self.order_])

    def _decoded(self, labels: Any) -> NDArray[Any]:
        labels = np.asarray(labels)
        return labels if self.originals_ is None else np.asarray(self.originals_[labels])

    def _sorted(self, scores: NDArray[Any]) -> NDArray[Any]:
        if scores.shape[1] != len(self.order_):
            raise ValueError(
                f"{self.name} must give a score for each of the {len(self.order_)} classes it was "
                f"fitted on, but gave {scores.shape[1]}."
            )
        return scores[:, self.order_]

    def _required_kind(self) -> ScoreKind:
        if self.score_kind is None:
            raise TypeError(
                f"{self.name} has neither predict_proba nor decision_function, so it gives only "
                "labels. Use predict."
            )
        return self.score_kind


def _draws_in_c(estimator: Any) -> bool:
    in_svm = any(cls.__module__.startswith("sklearn.svm") for cls in type(estimator).__mro__)
    solvers = [getattr(estimator, name, None) for name in ("solver", "param_grid")]
    return in_svm or "liblinear" in repr(solvers)


def _drop_class_weights(steps: list[Any], absent: tuple[Any, ...]) -> None:
    """Forget the weights of classes that a fold lacks, which scikit-learn takes for typos."""
    for part in walk(steps):
        weights = part.get_params(deep=False).get("class_weight")
        if isinstance(weights, dict):
            part.set_params(class_weight={c: w for c, w in weights.items() if c not in absent})


def _require_classifier(estimator: Any) -> None:
    if is_search(estimator) and not estimator.refit:
        raise ValueError(
            f"{type(estimator).__name__} has refit=False, so it makes no predictions. Set "
            "refit=True, or to the name of the score that picks the best candidate."
        )
    for candidate in variants(estimator):
        kind = estimator_type(candidate)
        if kind not in ("classifier", None) or not hasattr(candidate, "predict"):
            found = f"is a {kind.replace('_', ' ')}" if kind else "has no predict method"
            raise TypeError(
                f"The model must be a classifier, but {final_name(candidate)} {found}. Pass a "
                "classifier, or a pipeline that ends in one."
            )
        first = flat_steps(candidate)[0]
        if is_stock(first) and get_tags(first).input_tags.pairwise:
            raise ValueError(
                f"{type(first).__name__} expects a precomputed kernel or distance matrix, but "
                "folds split only the rows of X. Pass the features, and the kernel or metric as "
                "a name or a function."
            )
