"""Build modules that carry nothing over from the caller's objects or from other folds."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from foldwise_torch.process_state import seed_all

Module = TypeVar("Module", bound=nn.Module)

_USE_A_FACTORY = (
    "Pass a function that builds the module instead: "
    "foldwise_torch.TorchClassifier(lambda n_features, n_classes: ...)."
)


def fresh_copy(module: Module) -> Module:
    """Return a copy of `module` in which every trainable tensor provably starts afresh.

    Each tensor that could hold something learned is first overwritten with a marker. Then every
    layer resets itself, and no marker may be left. Like any constructor, this draws from
    PyTorch's global generator. Layers get their own default initialisation, not one that the
    code which built the module applied afterwards.

    Parameters
    ----------
    module
        Any module, trained or not. It is left unchanged. Frozen parameters keep their values,
        and so do the buffers of a layer whose parameters are all frozen.

    Raises
    ------
    TypeError
        If the module has no trainable parameter, or if `reset_parameters` misses a trainable
        parameter, a buffer or a tensor attribute.
    """
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise TypeError(
            f"{type(module).__name__} has no trainable parameter, so it cannot be trained afresh "
            f"on each fold. {_USE_A_FACTORY}"
        )
    fresh = copy_module(module)
    kept = frozen_tensors(module)
    with torch.no_grad():
        for name, tensor in _named_tensors(fresh):
            if name not in kept:
                tensor.fill_(_marker(tensor))
        # Children go first, as in construction, so that a parent's own choices prevail.
        fresh.apply(_reset)
        missed = []
        for name, tensor in _named_tensors(fresh):
            if name in kept:
                tensor.copy_(kept[name])
            elif (tensor.isnan() | (tensor == _marker(tensor))).any():
                missed.append(name)
    if missed:
        more = f" and {len(missed) - 5} more" if len(missed) > 5 else ""
        raise TypeError(
            f"{type(module).__name__} cannot be shown to start afresh on each fold: no "
            f"reset_parameters method sets {', '.join(missed[:5])}{more}. {_USE_A_FACTORY}"
        )
    fresh.zero_grad()
    return fresh.train()


def frozen_tensors(module: nn.Module) -> dict[str, torch.Tensor]:
    """Return, by name, the tensors that `fresh_copy` keeps."""
    frozen = {id(parameter) for parameter in module.parameters() if not parameter.requires_grad}
    for layer in module.modules():
        own = [id(parameter) for parameter in layer.parameters(recurse=False)]
        if own and frozen.issuperset(own):
            frozen.update(map(id, layer.buffers(recurse=False)))
    return {name: tensor for name, tensor in _named_tensors(module) if id(tensor) in frozen}


def copy_module(module: Module) -> Module:
    """Return a deep copy, also of a module that keeps computed tensors, as old weight_norm does."""
    computed = {id(t): t.detach().clone() for _, t in _named_tensors(module) if not t.is_leaf}
    return copy.deepcopy(module, computed)


@dataclass(frozen=True, eq=False)
class FreshCopies:
    """A `make_module` that stands in for a module instance."""

    template: nn.Module

    def __call__(self, n_features: int, n_classes: int) -> nn.Module:
        return fresh_copy(self.template)


class Builder:
    """Calls the user's `make_module`, and copies the result if calls share any part of it."""

    def __init__(self, make_module: Callable[[int, int], nn.Module], device: torch.device) -> None:
        self._make_module = make_module
        self._device = device
        self._must_copy = False if isinstance(make_module, FreshCopies) else None

    def build(self, n_features: int, n_classes: int, seed: int) -> nn.Module:
        """Return a module that nobody else holds, on the device."""
        if self._must_copy is None:
            first, second = (self._call(n_features, n_classes, seed) for _ in range(2))
            if first is second:
                raise TypeError(
                    "make_module must build a new module on each call, but it returns the same "
                    f"{type(first).__name__} every time, with whatever that has learned. Construct "
                    "the module inside the function, or, to fine-tune weights that were learned "
                    "on other data, return copy.deepcopy(pretrained)."
                )
            self._must_copy = not _parts(first).isdisjoint(_parts(second))
            module = second
        else:
            module = self._call(n_features, n_classes, seed)
        return (copy_module(module) if self._must_copy else module).to(self._device)

    def _call(self, n_features: int, n_classes: int, seed: int) -> nn.Module:
        seed_all(seed, self._device)
        module = self._make_module(n_features, n_classes)
        if not isinstance(module, nn.Module):
            raise TypeError(
                f"make_module must return a torch.nn.Module, not {type(module).__name__}."
            )
        return module


def _parts(module: nn.Module) -> set[int]:
    """Return the addresses of the layers and of the memory that training could write to."""
    tensors = (tensor for _, tensor in _named_tensors(module) if not tensor.is_sparse)
    memory = {tensor.untyped_storage().data_ptr() for tensor in tensors if tensor.numel()}
    return memory | set(map(id, module.modules()))


def _named_tensors(module: nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    """Yield parameters, buffers and any tensors in plain attributes, lists and dicts."""
    for prefix, layer in module.named_modules():
        attributes = dict(vars(layer))
        registered = {**attributes.pop("_parameters"), **attributes.pop("_buffers")}
        del attributes["_modules"]
        for name, tensor in _tensors_in(registered | attributes, prefix):
            if not is_lazy(tensor):
                yield name, tensor


def _tensors_in(holder: Any, prefix: str) -> Iterator[tuple[str, torch.Tensor]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, torch.Tensor):
            yield f"{prefix}.{key}".lstrip("."), value
        elif isinstance(value, nn.Module):
            # A layer in a plain list is hidden from parameters(), but may have been trained.
            yield from value.named_parameters(f"{prefix}.{key}".lstrip("."))
        elif isinstance(value, dict | list | tuple) and value:
            yield from _tensors_in(value, f"{prefix}.{key}")


def _marker(tensor: torch.Tensor) -> float:
    if tensor.is_floating_point() or tensor.is_complex():
        return torch.nan
    return True if tensor.dtype == torch.bool else torch.iinfo(tensor.dtype).max


def _reset(layer: nn.Module) -> None:
    # Attention layers spell the method with an underscore.
    reset = getattr(layer, "reset_parameters", None) or getattr(layer, "_reset_parameters", None)
    if reset is not None:
        reset()
