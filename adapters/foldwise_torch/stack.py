"""Hold the modules of many folds as stacked tensors, and step them in one pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.func import functional_call

from foldwise_torch.fold_by_fold import FoldByFold
from foldwise_torch.learner import Learner
from foldwise_torch.process_state import seeded_state
from foldwise_torch.updates import FusedAdam


class Stack:
    """A team of folds whose modules are alike in all but the values of their tensors.

    Each fold's own module holds views of the stacked tensors. Its validation, snapshots and
    optimizer therefore work just as they do when it trains alone.
    """

    def __init__(self, learners: Sequence[Learner]) -> None:
        # In order of size, the folds that share a batch size at any step are neighbours.
        self.learners = sorted(learners, key=lambda learner: -len(learner.rows))
        first = self.learners[0]
        self._device = first.recipe.device
        self._streams = [seeded_state(each.noise_seed, self._device) for each in self.learners]

        columns = zip(
            *([each.features.values, *each.targets] for each in self.learners), strict=True
        )
        self._data = [torch.cat(column).to(self._device) for column in columns]
        sizes = [len(each.features) for each in self.learners]
        self._offsets = (np.cumsum(sizes) - sizes)[:, np.newaxis]

        own = _tensors(first.objective)
        self._places = _places(first.objective)
        self._trainable = [name for name, tensor in own.items() if tensor.requires_grad]
        # A batched linear layer yields its weight's gradient transposed. Storing the weight that
        # way round saves a strided copy in every step.
        linear = {id(each.weight) for each in first.objective.modules() if type(each) is nn.Linear}
        fused = all(map(FusedAdam.serves, self.learners))
        self._transposed = {name for name, tensor in own.items() if fused and id(tensor) in linear}
        self._gather()
        self._adam = None
        if fused:
            self._adam = FusedAdam(self.learners, [self._stacked[n] for n in self._trainable])

    def step(self, members: slice, rows: NDArray[np.intp]) -> Tensor:
        """Update each member on its own row of `rows`, and return the members' losses."""
        losses, gradients = self._backward(members, rows)
        if self._adam is not None:
            parameters = [self._stacked[name][members] for name in self._trainable]
            self._adam.step(members, parameters, gradients)
        else:
            self._hand_out(members, gradients)
            for learner in self.learners[members]:
                learner.optimizer.step()
        return losses

    def backward(self, rows: NDArray[np.intp]) -> Tensor:
        """Set the gradients of every member's own parameters, and return the losses."""
        everyone = slice(0, len(self.learners))
        losses, gradients = self._backward(everyone, rows)
        self._hand_out(everyone, gradients)
        return losses

    def keep(self, positions: list[int]) -> None:
        """Carry on with these members, and give the others memory of their own again."""
        for position in set(range(len(self.learners))).difference(positions):
            for tensor in _tensors(self.learners[position].objective).values():
                tensor.data = tensor.detach().clone(memory_format=torch.contiguous_format)
                tensor.grad = None
        self.learners = [self.learners[position] for position in positions]
        if positions:
            self._streams = [self._streams[position] for position in positions]
            self._offsets = self._offsets[positions]
            self._gather()
            if self._adam is not None:
                self._adam.keep(positions)

    def _gather(self) -> None:
        """Copy the members' tensors into stacks, and leave views in their place."""
        owned = [_tensors(learner.objective) for learner in self.learners]
        self._stacked = {}
        for name in owned[0]:
            tensors = [own[name] for own in owned]
            stacked = torch.stack([each.detach() for each in tensors])
            self._stacked[name] = self._turned(name, stacked).contiguous()
            views = self._turned(name, self._stacked[name]).unbind()
            for tensor, view in zip(tensors, views, strict=True):
                tensor.data = view

    def _turned(self, name: str, stacked: Tensor) -> Tensor:
        return stacked.mT if name in self._transposed else stacked

    def _backward(
        self, members: slice, rows: NDArray[np.intp]
    ) -> tuple[Tensor, Sequence[Tensor | None]]:
        index = torch.from_numpy(rows + self._offsets[members]).to(self._device).flatten()
        batch = [torch.unflatten(each.index_select(0, index), 0, rows.shape) for each in self._data]
        tensors = {name: stacked[members].detach() for name, stacked in self._stacked.items()}
        leaves = [tensors[name].requires_grad_() for name in self._trainable]
        objective, streams = self.learners[0].objective, self._streams[members]

        def loss(*own: Tensor) -> Any:
            given = {name: own[place] for name, place in self._places.items()}
            with FoldByFold(streams, own[0]):
                result = functional_call(objective, given, own[len(tensors) :], tie_weights=False)
            if any(given[name] is not own[place] for name, place in self._places.items()):
                raise RuntimeError("The module replaced one of its tensors, which a stack loses.")
            return result

        losses = torch.vmap(loss)(*(self._turned(n, t) for n, t in tensors.items()), *batch)
        return losses.detach(), torch.autograd.grad(losses.sum(), leaves, allow_unused=True)

    def _hand_out(self, members: slice, gradients: Sequence[Tensor | None]) -> None:
        for place, (name, gradient) in enumerate(zip(self._trainable, gradients, strict=True)):
            if gradient is not None:
                shares = self._turned(name, gradient.contiguous()).unbind()
                for learner, share in zip(self.learners[members], shares, strict=True):
                    learner.parameters[place].grad = share


def _tensors(module: nn.Module) -> dict[str, Tensor]:
    return {**dict(module.named_parameters()), **dict(module.named_buffers())}


def _places(module: nn.Module) -> dict[str, int]:
    """Map each attribute that holds a tensor to a position in `_tensors`; tied ones share it."""
    place = {id(tensor): place for place, tensor in enumerate(_tensors(module).values())}
    return {
        name: place[id(tensor)]
        for prefix, layer in module.named_modules()
        for members in (layer.named_parameters, layer.named_buffers)
        for name, tensor in members(prefix, recurse=False, remove_duplicate=False)
    }
