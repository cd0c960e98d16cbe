"""A skorch net behind the `Classifier` protocol."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
import skorch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from skorch.callbacks import Checkpoint, LoadInitState, TrainEndCheckpoint
from skorch.dataset import ValidSplit
from torch.utils.data import Dataset, Subset

from foldwise.adapting import (
    Adapter,
    OneHot,
    categorical_columns,
    encode_labels,
    is_frame,
    score_columns,
    validation_split,
    warn,
)
from foldwise_sklearn.untrained import is_module
from foldwise_torch import fresh_copy, seeded

_NETS = (skorch.NeuralNetClassifier, skorch.NeuralNetBinaryClassifier)


class SkorchAdapter(Adapter):
    """A skorch classifier, seeded, silent, and with new weights for each fit."""

    accepts_weights = False
    score_kind = "probability"

    def __init__(self, net: Any) -> None:
        if not isinstance(net, _NETS):
            raise TypeError(
                f"The model must be a classifier, but it is skorch's {type(net).__name__}. Pass a "
                "NeuralNetClassifier or a NeuralNetBinaryClassifier."
            )
        self.name = type(net).__name__
        self.response_name = getattr(net, "response_name", None)
        _refuse_outside_state(net)
        try:
            with seeded(0):
                self.estimator = _untrained(net)
        except TypeError as error:
            raise ValueError(
                "The skorch net holds a built module, whose weights would carry over into every "
                f"fold. Give it the module's class instead. {error}"
            ) from None
        if any(not p.requires_grad for m in _modules(net).values() for p in m.parameters()):
            warn(
                "The skorch net has frozen weights, which are kept in every fold. The result is "
                "valid only if they were learned on other data than these."
            )

    def cache_identity(self) -> object:
        return self.estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if sample_weight is not None:
            raise TypeError(f"{self.name} takes no sample_weight. Fit it without weights.")
        self.classes_, codes = encode_labels(y)
        categorical = categorical_columns(X, self.context.categorical)
        self.encoder_ = OneHot(categorical).fit(X) if categorical or is_frame(X) else None
        binary = isinstance(self.estimator, skorch.NeuralNetBinaryClassifier)
        if binary and len(self.classes_) > 2:
            raise ValueError(
                f"{self.name} needs two classes, but y has {len(self.classes_)}. Use a "
                "NeuralNetClassifier."
            )
        with seeded(self.context.seed), _private_checkpoints(_untrained(self.estimator)) as net:
            self._split_by_group(net, codes)
            net.fit(self.prepare(X), codes.astype(np.float32 if binary else np.int64))
        self.model_ = net
        if len(net.history) and not np.isfinite(net.history[-1, "train_loss"]):
            raise ValueError(
                "The skorch net's training loss is not finite. Its default criterion needs "
                "probabilities: if the module returns logits, set "
                "criterion=torch.nn.CrossEntropyLoss. Otherwise lower lr or scale the features."
            )
        return self

    def prepare(self, X: Any) -> Any:
        """Return `X` as the net takes it: real numbers as float32, token numbers as they are."""
        X = X if self.encoder_ is None else self.encoder_.transform(X)
        if sparse.issparse(X):
            return X.tocsr().astype(np.float32)
        array = np.asarray(X)
        return np.array(array, dtype=None if array.dtype.kind in "iu" else np.float32, order="C")

    def predict_with_scores(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        self.require_fitted()
        net, X = self.model_, self.prepare(X)
        with seeded(self.context.seed):
            scores = score_columns(net.predict_proba(X), "probability").astype(np.float64)
            if scores.shape[1] > len(self.classes_):
                # The module has outputs for classes that this fold lacks.
                scores = scores[:, : len(self.classes_)]
                scores = scores / scores.sum(axis=1, keepdims=True)
            elif type(net).predict is not skorch.NeuralNetClassifier.predict:
                return self.classes_[np.ravel(net.predict(X)).astype(np.intp)], scores
        return self.classes_[scores.argmax(axis=1)], scores

    def _split_by_group(self, net: Any, codes: NDArray[np.intp]) -> None:
        """Keep groups whole in the net's own validation split, which knows nothing of them."""
        split, groups = net.train_split, self.context.groups
        if (
            groups is not None
            and isinstance(split, ValidSplit)
            and isinstance(split.cv, int | float)
        ):
            fraction = split.cv if split.cv < 1 else 1 / split.cv
            parts = validation_split(codes, fraction, groups=groups, seed=self.context.seed)
            net.train_split = partial(_subsets, parts)


def _subsets(parts: tuple[NDArray[np.intp], ...], dataset: Any, y: Any = None) -> Any:
    return tuple(Subset(dataset, rows.tolist()) for rows in parts)


def _modules(net: Any) -> dict[str, Any]:
    return {name: value for name, value in net.get_params(deep=False).items() if is_module(value)}


def _untrained(net: Any) -> Any:
    """Return a silent copy of `net` in which any built module has new weights."""
    new = clone(net).get_params(deep=False)
    new |= {name: fresh_copy(module) for name, module in _modules(net).items()}
    return type(net)(**new).set_params(verbose=0)


def _callbacks(net: Any) -> list[Any]:
    listed = net.callbacks if isinstance(net.callbacks, list | tuple) else ()
    return [entry[1] if isinstance(entry, tuple) else entry for entry in listed]


def _refuse_outside_state(net: Any) -> None:
    if any(isinstance(callback, LoadInitState) for callback in _callbacks(net)):
        raise ValueError(
            "The skorch net has a LoadInitState callback, so every fold would resume from saved "
            "weights, which may have seen the test rows. Remove the callback."
        )
    fixed = getattr(net.train_split, "keywords", {}).values()
    if any(isinstance(value, Dataset) for value in fixed):
        raise ValueError(
            "The skorch net validates on a predefined data set, which may hold test rows. Use "
            "train_split=skorch.dataset.ValidSplit(...) or None."
        )


@contextmanager
def _private_checkpoints(net: Any) -> Iterator[Any]:
    """Send checkpoints to a folder of this fit's own, so that no fold loads another's."""
    with ExitStack() as cleanup:
        for callback in _callbacks(net):
            if isinstance(callback, Checkpoint | TrainEndCheckpoint):
                callback.dirname = cleanup.enter_context(tempfile.TemporaryDirectory())
        yield net
