"""Reduce frames, sparse matrices and tensors to plain arrays.

Their pickles will not do: those vary with block layout, cached flags and memory addresses.
"""

from __future__ import annotations

import sys
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies
from scipy import sparse

from foldwise.data.containers import is_frame


def describe_table(value: Any) -> object | None:
    """Return the names, types and values in a data container, or None for any other object."""
    # A library that is not loaded can have made no object.
    pandas, torch = dependencies.get_pandas(), sys.modules.get("torch")
    if sparse.issparse(value) and value.format in ("csr", "csc"):
        return value.shape, value.data, value.indices, value.indptr
    if torch is not None and isinstance(value, torch.Tensor):
        return _tensor(value, torch)
    if pandas is not None and isinstance(value, pandas.Index):
        return list(value.names), _pandas_column(value)
    if dependencies.is_pandas_series(value):
        return value.name, value.index, value.attrs, _pandas_column(value)
    if dependencies.is_pandas_dataframe(value):
        columns = [_pandas_column(column) for _, column in value.items()]
        return value.columns, value.index, value.attrs, columns
    if is_frame(value):
        return [_column(column) for column in nw.from_native(value, eager_only=True).iter_columns()]
    if dependencies.is_into_series(value):
        return _column(nw.from_native(value, series_only=True))
    return None


def _pandas_column(column: Any) -> object:
    dtype = column.dtype
    if dtype.name == "category":
        return dtype.categories, dtype.ordered, column.array.codes
    if isinstance(dtype, np.dtype):
        return column.to_numpy()
    # Times with a zone and nullable numbers would take far longer as Python objects.
    if hasattr(column.array, "asi8"):
        return repr(dtype), column.array.asi8
    plain = getattr(dtype, "numpy_dtype", object) if dtype.kind in "biufmM" else object
    return repr(dtype), np.asarray(column.isna()), column.dropna().to_numpy(dtype=plain)


def _column(column: nw.Series[Any]) -> object:
    native, dtype = column.to_native(), column.dtype
    # The levels of a polars Categorical are left out: they belong to the process.
    levels = list(dtype.categories) if isinstance(dtype, nw.Enum) else None
    if dtype == nw.Categorical and dependencies.is_pyarrow_chunked_array(native):
        levels = native.combine_chunks().dictionary.to_pylist()
    # With nulls among them, integers would be rounded to floats.
    present = column.drop_nulls()
    values = present.to_numpy() if dtype.is_numeric() or dtype.is_temporal() else present.to_list()
    native_dtype = native.dtype if hasattr(native, "dtype") else native.type
    return column.name, str(native_dtype), levels, column.is_null().to_numpy(), values


def _tensor(tensor: Any, torch: Any) -> object:
    settings = str(tensor.dtype), str(tensor.device), str(tensor.layout), tensor.requires_grad
    if torch.nn.parameter.is_lazy(tensor):
        return settings
    values = tensor.detach().cpu()
    if values.layout != torch.strided:
        values = values.to_sparse_coo().coalesce()
        return settings, tuple(values.shape), values.indices(), values.values()
    # As bytes, since NumPy has no bfloat16.
    memory = values.resolve_conj().contiguous().reshape(-1).view(torch.uint8).numpy()
    return settings, tuple(values.shape), memory, vars(tensor)
