"""Decide how categorical columns reach a scikit-learn model."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from foldwise.adapting import (
    CodedColumns,
    OneHot,
    as_classifier,
    categorical_columns,
    column_names,
    column_positions,
    is_pandas,
)
from foldwise_sklearn.embedded import Embedded
from foldwise_sklearn.structure import (
    active_steps,
    grids_of,
    is_estimator,
    is_search,
    is_stock,
    stock_classes,
    variants,
    walk,
)

# These hand X as it is to the model or models inside.
_WRAPPERS = {"CalibratedClassifierCV", "BaseThresholdClassifier", "OneVsRestClassifier"}
_COMMITTEES = {"VotingClassifier", "StackingClassifier"}
# With one of these in it, a pipeline deals with its columns itself.
_READ_COLUMNS = {"ColumnTransformer", "FunctionTransformer", "_BaseEncoder", "_VectorizerMixin"}
_NATIVE = {"HistGradientBoostingClassifier", "CategoricalNB"}


def encoder_for(estimator: Any, X: Any, declared: tuple[int, ...]) -> Any:
    """Return an unfitted encoder for `X`, or None, and tell a new `estimator` what it needs."""
    found = categorical_columns(X, declared)
    return _encoder(estimator, X, declared, found) if found else None


def _encoder(estimator: Any, X: Any, declared: tuple[int, ...], found: tuple[int, ...]) -> Any:
    classes = stock_classes(estimator)
    if isinstance(estimator, Embedded):
        if getattr(estimator.template, "handles_categorical", False):
            estimator.declare(declared)
            return None
        return OneHot(found) if declared else None
    if "DummyClassifier" in classes:
        return None
    if "HistGradientBoostingClassifier" in classes:
        return _for_histogram_boosting(estimator, X, found)
    if "CategoricalNB" in classes:
        return _CategoryCounts(estimator, found)
    if isinstance(estimator.estimator if is_search(estimator) else estimator, Pipeline):
        return _for_pipeline(estimator, X, declared, found)
    if (is_search(estimator) or classes & _WRAPPERS) and estimator.estimator is not None:
        return _encoder(estimator.estimator, X, declared, found)
    if classes & _COMMITTEES and any(map(_has_own_way, walk(estimator.estimators))):
        estimator.estimators = [(n, _embed(member, declared)) for n, member in estimator.estimators]
        return None
    if not _derives_from_stock_model(estimator):
        # Nothing says that it needs numbers, so only the user's word changes its input.
        return OneHot(found) if declared else None
    if any(isinstance(part, Pipeline) and _reads_columns(part) for part in walk(estimator)):
        return None
    tags = get_tags(estimator).input_tags
    # The models that take missing values refuse them in sparse input.
    return OneHot(found, allow_sparse=tags.sparse and not tags.allow_nan)


def _derives_from_stock_model(estimator: Any) -> bool:
    stock = (cls for cls in type(estimator).__mro__ if cls.__module__.startswith("sklearn."))
    return any("fit" in vars(cls) for cls in stock)


def _for_pipeline(model: Any, X: Any, declared: tuple[int, ...], found: tuple[int, ...]) -> Any:
    """Leave the columns to a pipeline, or a search over one, unless it could not act on them."""
    if any(len(active_steps(pipeline)) > 1 for pipeline in variants(model)):
        return OneHot(found) if declared and not _reads_columns(model) else None
    if not is_search(model):
        return _encoder(active_steps(model)[0], X, declared, found)
    # A pipeline of one step is how a search tries models of several types.
    model.estimator.steps = [(name, _embed(step, declared)) for name, step in model.estimator.steps]
    for grid in grids_of(model):
        for name in grid.keys() & model.estimator.named_steps.keys():
            grid[name] = [_embed(candidate, declared) for candidate in grid[name]]
    return None


def _reads_columns(estimator: Any) -> bool:
    return any(
        stock_classes(part) & _READ_COLUMNS or (hasattr(part, "transform") and not is_stock(part))
        for part in walk(estimator)
    )


def _has_own_way(estimator: Any) -> bool:
    return isinstance(estimator, Embedded | Pipeline) or bool(stock_classes(estimator) & _NATIVE)


def _embed(member: Any, declared: tuple[int, ...]) -> Any:
    """Let one of several models encode the columns for itself."""
    if not is_estimator(member):
        return member
    embedded = member if isinstance(member, Embedded) else Embedded(as_classifier(member))
    return embedded.declare(declared)


def _for_histogram_boosting(estimator: Any, X: Any, found: tuple[int, ...]) -> Any:
    own = estimator.categorical_features
    if isinstance(own, str) and is_pandas(X):
        dtypes = [X.dtypes.iloc[position] for position in found]
        if all(d.name == "category" and len(d.categories) <= estimator.max_bins for d in dtypes):
            return None
    if own is not None and not isinstance(own, str):
        listed = np.flatnonzero(own) if np.asarray(own).dtype == bool else own
        found = tuple(sorted({*found, *column_positions(listed, X, "categorical_features")}))
    estimator.categorical_features = list(found)
    if isinstance(estimator.monotonic_cst, dict):
        # The encoded matrix has no column names.
        column_positions(estimator.monotonic_cst, X, "monotonic_cst")
        names = column_names(X) or []
        estimator.monotonic_cst = [estimator.monotonic_cst.get(name, 0) for name in names]
    return CodedColumns(found, max_levels=estimator.max_bins)


class _CategoryCounts(CodedColumns):
    """Level numbers for `CategoricalNB`, with one level more for unseen and missing values."""

    def __init__(self, estimator: Any, positions: tuple[int, ...]) -> None:
        super().__init__(positions)
        self._estimator = estimator

    def fit(self, X: Any) -> Self:
        super().fit(X)
        counts = np.ones(super().transform(X).shape[1], dtype=np.intp)
        counts[list(self.levels)] = [len(levels) + 1 for levels in self.levels.values()]
        own = self._estimator.min_categories
        self._estimator.min_categories = counts if own is None else np.maximum(counts, own)
        return self

    def transform(self, X: Any) -> Any:
        codes = super().transform(X)
        for position, levels in self.levels.items():
            codes[np.isnan(codes[:, position]), position] = len(levels)
        return codes
