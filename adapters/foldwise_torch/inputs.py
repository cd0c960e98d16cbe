"""Turn the user's features into tensors, with statistics from the training fold alone."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn

from foldwise.adapting import OneHot, categorical_columns, column_names
from foldwise_torch.recipe import Recipe


class Numbers:
    """Reads any container as a numeric array or CSR matrix, with categories one-hot encoded."""

    def __init__(self, X: Any, declared: Iterable[int] | None) -> None:
        self._names = column_names(X)
        positions = categorical_columns(X, declared)
        self._one_hot = OneHot(positions).fit(X) if positions else None

    @property
    def has_indicators(self) -> bool:
        """Whether any column is one-hot encoded."""
        return self._one_hot is not None

    def read(self, X: Any) -> Any:
        """Return `X` as numbers, possibly in the caller's own memory."""
        names = column_names(X)
        if names is not None and self._names is not None and names != self._names:
            raise ValueError(f"X must have the columns seen in fit, {self._names}, not {names}.")
        if self._one_hot is not None:
            return self._one_hot.transform(X)
        if sparse.issparse(X):
            return X.tocsr()
        if isinstance(X, Tensor):
            X = X.detach().cpu()
        try:
            values = np.asarray(X)
        except ValueError:
            raise ValueError(
                "Every row of X must have the same shape, but they differ. Pad them to one length."
            ) from None
        if values.dtype.kind in "biuf":
            return values[:, np.newaxis] if values.ndim == 1 else values
        if values.ndim != 2:
            raise TypeError(
                f"A network needs numbers, but X has dtype {values.dtype} and shape "
                f"{values.shape}. Turn texts into token numbers or features first."
            )
        # Column by column, which reads nullable dtypes and names a column that is not numeric.
        return OneHot(()).fit(X).transform(X)


class Scaling:
    """Brings numbers to the scale and dtype that a module expects."""

    def __init__(self, values: Any, module: nn.Module, recipe: Recipe, one_hot: bool) -> None:
        embeds = any(isinstance(each, nn.Embedding | nn.EmbeddingBag) for each in module.modules())
        if embeds and one_hot and recipe.standardize is None:
            raise ValueError(
                "The module has an embedding, which reads codes, but the categorical columns of X "
                "would reach it one-hot encoded. Pass them as integer codes, without categorical=. "
                "If the module does expect indicators, set standardize to True or False."
            )
        parameters = list(module.parameters())
        floats = (each.dtype for each in parameters if each.is_floating_point())
        self.float_dtype = next(floats, recipe.default_dtype)
        tokens = embeds and values.dtype.kind in "iu"
        self._dtype = recipe.input_dtype or (torch.int64 if tokens else self.float_dtype)
        self._device = recipe.device
        self._row_shape = values.shape[1:]
        can_scale = self._dtype.is_floating_point and not sparse.issparse(values)
        if recipe.standardize and not can_scale:
            raise ValueError(
                "standardize=True needs dense input that reaches the module as floats, but X is "
                f"{'sparse' if sparse.issparse(values) else self._dtype}. Leave standardize unset."
            )
        # Embeddings read their input as codes, and frozen layers were trained on their own scale.
        wants_raw = embeds or not all(each.requires_grad for each in parameters)
        scale = can_scale and not wants_raw if recipe.standardize is None else recipe.standardize
        self._moments = _moments(values) if scale else None

    def apply(self, values: Any) -> Features:
        """Return `values` ready for the module, in memory of their own."""
        if values.shape[1:] != self._row_shape:
            raise ValueError(
                f"Rows of X must have the shape seen in fit, {self._row_shape}, but they have "
                f"{values.shape[1:]}."
            )
        if sparse.issparse(values):
            self._require_usable(values.data)
            return Features(values, self._dtype, self._device)
        if self._moments is None:
            values = np.array(values, order="C")
        else:
            mean, spread = self._moments
            values = np.subtract(values, mean, order="C")
            values /= spread
            values[np.isnan(values)] = 0
        self._require_usable(values)
        tensor = torch.from_numpy(values).to(self._dtype)
        return Features(tensor, self._dtype, self._device)

    def _require_usable(self, values: NDArray[Any]) -> None:
        if values.dtype.kind != "f":
            return
        if not np.isfinite(values).all():
            _refuse_infinite(values)
            raise ValueError(
                f"X has {np.isnan(values).sum()} missing values, which are filled in only when "
                "the input is standardized. Impute them, or pass standardize=True."
            )
        if not self._dtype.is_floating_point and (values % 1).any():
            raise ValueError(
                f"input_dtype={self._dtype} needs whole numbers, but X holds fractions such as "
                f"{values[values % 1 != 0][0]}. Leave input_dtype unset."
            )


class Features:
    """Prepared rows in main memory. Only a batch at a time is made dense and moved."""

    def __init__(self, values: Any, dtype: torch.dtype, device: torch.device) -> None:
        self.values = values
        self._dtype = dtype
        self._device = device

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: NDArray[np.intp]) -> Tensor:
        """Return a copy of these rows, which a module is free to change in place."""
        if isinstance(self.values, Tensor):
            batch = self.values.index_select(0, torch.from_numpy(rows))
        else:
            batch = torch.from_numpy(self.values[rows].toarray())
        return batch.to(self._device, self._dtype)


def _moments(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a mean and a spread for each column of a table, or one of each for other shapes."""
    table = values if values.ndim == 2 else values.reshape(-1, 1)
    low, high = table.min(axis=0), table.max(axis=0)
    present: Any = True
    if not np.isfinite([low, high]).all():
        _refuse_infinite(table)
        # A column with no values at all becomes a column of zeros.
        table = np.where(np.isnan(table).all(axis=0), 0, table)
        present = ~np.isnan(table)
        low, high = np.nanmin(table, axis=0), np.nanmax(table, axis=0)
    mean = table.mean(axis=0, dtype=np.float64, where=present)
    spread = table.std(axis=0, dtype=np.float64, where=present)
    spread[(low == high) | (spread == 0)] = 1
    # Scaling a rare indicator would make it by far the largest input, so indicators are only
    # centred.
    for column in np.flatnonzero((low == 0) & (high == 1)):
        if not (table[:, column] % 1 > 0).any():
            spread[column] = 1
    precision = np.result_type(values.dtype, np.float32)
    return mean.astype(precision), spread.astype(precision)


def _refuse_infinite(values: NDArray[Any]) -> None:
    if np.isinf(values).any():
        raise ValueError(
            f"X must be finite for a network, but it has {np.isinf(values).sum()} infinite "
            "values. Clip them, or replace them with NaN."
        )
