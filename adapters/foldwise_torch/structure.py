"""Describe all of a module but the values of its parameters and buffers.

A stack runs one fold's Python code on every fold's tensors. That is right only if the modules
differ in nothing else, and if running them changes nothing else.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_ATOMS = (
    *(NoneType, bool, int, float, str, bytes, range, Enum, np.generic),
    *(type, ModuleType, BuiltinFunctionType, torch.dtype, torch.device),
)
_MAX_DEPTH = 8


class _UnknownError(Exception):
    """A part of the module whose equality between folds cannot be established."""


def structure(module: nn.Module) -> Hashable | None:
    """Return a value that is equal for modules that can share a stack, or None if unsure."""
    first_seen: dict[int, int] = {}
    layers: list[Any] = []
    try:
        for name, layer in module.named_modules(remove_duplicate=False):
            attributes = dict(vars(layer))
            del attributes["_modules"]
            tensors = [
                (key, first_seen.setdefault(id(tensor), len(first_seen)), _layout(tensor))
                for key, tensor in (
                    attributes.pop("_parameters") | attributes.pop("_buffers")
                ).items()
                if tensor is not None
            ]
            settings = [
                (key, _setting(key, value))
                for key, value in attributes.items()
                # Every layer has a dozen empty dicts for hooks.
                if not isinstance(value, dict | set) or value
            ]
            layers.append((name, type(layer), tuple(tensors), tuple(settings)))
    except _UnknownError:
        return None
    return tuple(layers)


def _layout(tensor: Tensor) -> Hashable:
    hooked = tensor._backward_hooks or tensor._post_accumulate_grad_hooks
    if hooked or tensor.is_sparse or type(tensor) not in (Tensor, nn.Parameter):
        raise _UnknownError
    return tensor.shape, tensor.dtype, tensor.requires_grad


def _setting(key: str, value: Any) -> Hashable:
    if key.endswith("_hooks"):
        raise _UnknownError
    return _value(value, 0)


def _value(value: Any, depth: int) -> Hashable:
    if isinstance(value, _ATOMS):
        return type(value), value
    if depth == _MAX_DEPTH or getattr(value, "requires_grad", False):
        raise _UnknownError
    if isinstance(value, Tensor) and not value.is_sparse:
        return value.dtype, value.shape, tuple(value.flatten().tolist())
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, FunctionType) and value.__module__.startswith("torch."):
        return value
    parts: list[Any] = [type(value), *(_value(part, depth + 1) for part in _parts(value))]
    return tuple(parts)


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, FunctionType):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        return id(value.__code__), captured, value.__defaults__, value.__kwdefaults__
    if isinstance(value, SimpleNamespace):
        return vars(value).items()
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    raise _UnknownError
