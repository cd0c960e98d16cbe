"""Decide which folds train in a stack, and fall back on training alone when in any doubt."""

from __future__ import annotations

import logging
import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from foldwise.adapting import FitContext, TrainingFold, take_rows
from foldwise_torch.fresh import Builder
from foldwise_torch.learner import Learner
from foldwise_torch.network import Network
from foldwise_torch.process_state import generator_marks, seed_all
from foldwise_torch.recipe import Recipe
from foldwise_torch.stack import Stack
from foldwise_torch.structure import structure
from foldwise_torch.training import train, train_alone
from foldwise_torch.updates import has_stackable_optimizer

_LOG = logging.getLogger("foldwise_torch")

_MOST_FOLDS = 100
_TRIAL_ROWS = 2000
# A stack saves Python's cost per operation. On a CPU, once a fold's step touches this much
# memory, the arithmetic dominates and is slower in a stack, which overflows the caches.
_CPU_STEP_BYTES = 2**21
_CPU_STACK_BYTES = 2**25


class Trainer:
    """Trains any number of folds of one data set. Use it inside `isolated`."""

    def __init__(self, recipe: Recipe, X: Any, y: NDArray[Any]) -> None:
        self._recipe, self._X, self._y = recipe, X, y
        self._builder = Builder(recipe.make_module, recipe.device)
        self._trials: dict[Hashable, int | None] = {}

    def capacity(self) -> int:
        """Return how many folds are worth training together, judging by a sample of the rows."""
        spread = np.linspace(0, len(self._y) - 1, _TRIAL_ROWS).astype(np.intp)
        rows = np.union1d(spread, np.unique(self._y, return_index=True)[1])
        try:
            first, second = (
                self._learner(TrainingFold(rows, None, FitContext(seed=seed))) for seed in (0, 1)
            )
            key = _stack_key(first)
            if key is None or key != _stack_key(second):
                return 1
            step_bytes = self._trial(key, TrainingFold(rows, None, FitContext()))
        except Exception:
            # A real fit reports the fault, along with its fold, if it is not just the sample's.
            return 1
        if step_bytes is None:
            return 1
        fold_bytes = step_bytes + _data_bytes(first) * len(self._y) // len(rows)
        return max(1, min(_MOST_FOLDS, self._recipe.stack_memory // fold_bytes))

    def fit(self, folds: Sequence[TrainingFold]) -> list[Network]:
        """Return a trained network for each fold."""
        networks: dict[int, Network] = {}
        waiting: dict[Hashable, dict[int, Learner]] = defaultdict(dict)
        held = 0

        def flush() -> None:
            while waiting:
                key, group = waiting.popitem()
                if len(group) == 1:
                    networks.update({place: train_alone(one) for place, one in group.items()})
                elif self._train_stacked(key, list(group.values())):
                    networks.update({place: learner.finish() for place, learner in group.items()})
                else:
                    networks.update(
                        {place: train_alone(self._learner(folds[place])) for place in group}
                    )

        # Folds of similar size share the most steps, so they should meet in the same stack.
        for place in sorted(range(len(folds)), key=lambda place: len(folds[place].rows)):
            learner = self._learner(folds[place])
            key = _stack_key(learner) if len(folds) > 1 else None
            step_bytes = None if key is None else self._trial(key, folds[place])
            if step_bytes is None:
                networks[place] = train_alone(learner)
                continue
            needed = step_bytes + _data_bytes(learner)
            if held + needed > self._recipe.stack_memory:
                flush()
                held = 0
            waiting[key][place] = learner
            held += needed
        flush()
        return [networks[place] for place in range(len(folds))]

    def _learner(self, fold: TrainingFold) -> Learner:
        X, y = take_rows(self._X, fold.rows), self._y[fold.rows]
        return Learner(self._recipe, self._builder, X, y, fold.sample_weight, fold.context)

    def _trial(self, key: Hashable, fold: TrainingFold) -> int | None:
        """Return the bytes that a step needs for each fold, or None if this kind trains alone."""
        if key not in self._trials:
            try:
                self._trials[key] = self._compare_one_step(key, fold)
            except Exception:
                # vmap raises on what it cannot do, such as branching on a tensor's value.
                _LOG.debug("The module cannot be stacked.", exc_info=True)
                self._trials[key] = None
        return self._trials[key]

    def _compare_one_step(self, key: Hashable, fold: TrainingFold) -> int | None:
        alone = self._learner(fold)
        rows = alone.sample_rows()
        loss, step_bytes = _measured_backward(alone, rows)
        too_big = self._recipe.device.type == "cpu" and step_bytes > _CPU_STEP_BYTES
        if too_big or 2 * (step_bytes + _data_bytes(alone)) > self._recipe.stack_memory:
            return None
        twins = [self._learner(fold) for _ in range(2)]
        marks = generator_marks(self._recipe.device)
        with warnings.catch_warnings():
            # vmap warns when it has to loop over the folds, and then there is nothing to gain.
            warnings.filterwarnings("error", "There is a performance drop")
            losses = Stack(twins).backward(np.stack([rows, rows]))
        drew = marks != generator_marks(self._recipe.device)
        same = all(
            _stack_key(twin) == key and _agree([loss, *_effects(alone)], [own, *_effects(twin)])
            for twin, own in zip(twins, losses, strict=True)
        )
        return step_bytes if same and not drew else None

    def _train_stacked(self, key: Hashable, learners: list[Learner]) -> bool:
        """Train `learners`, and return whether the result can be trusted.

        One trial step cannot reach every branch of a module, so the checks are made again.
        """
        # Over a whole training, other models' threads may well use Python's and NumPy's generators.
        marks = generator_marks(self._recipe.device, torch_only=True)
        step_bytes = self._trials[key] or 1
        on_cpu = self._recipe.device.type == "cpu"
        n_stacks = -(-len(learners) * step_bytes // _CPU_STACK_BYTES) if on_cpu else 1
        try:
            for part in np.array_split(np.arange(len(learners)), n_stacks):
                train(Stack([learners[place] for place in part]))
        except Exception:
            # Training alone either succeeds or raises the error in plain PyTorch's own words.
            _LOG.debug("A stack failed, so its folds train one at a time.", exc_info=True)
            return False
        drew = marks != generator_marks(self._recipe.device, torch_only=True)
        return not drew and all(_stack_key(learner) == key for learner in learners)


def _stack_key(learner: Learner) -> Hashable | None:
    """Return what the folds of one stack must have in common, or None if there can be no stack."""
    values = learner.features.values
    if learner.recipe.train is not None or not isinstance(values, Tensor):
        return None
    module = structure(learner.objective) if has_stackable_optimizer(learner) else None
    return module and (module, values.shape[1:], values.dtype, len(learner.targets))


def _data_bytes(learner: Learner) -> int:
    # The rows are held by the learner and again by the stack, with two arrays of positions.
    tensors = [learner.features.values, *learner.targets]
    return 2 * sum(int(tensor.nbytes) for tensor in tensors) + 16 * len(learner.rows)


def _measured_backward(learner: Learner, rows: NDArray[np.intp]) -> tuple[Tensor, int]:
    """Run one batch with plain PyTorch. Return its loss and the memory that a step needs."""
    saved: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        saved[tensor.data_ptr()] = tensor.nbytes
        return tensor.detach()

    seed_all(learner.noise_seed, learner.recipe.device)
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        loss = learner.objective(*learner.batch(rows))
    loss.backward()
    state = [*learner.objective.parameters(), *learner.objective.buffers()]
    saved.update({tensor.data_ptr(): tensor.nbytes for tensor in state})
    # Each trainable tensor also has a gradient and Adam's two moments.
    return loss.detach(), sum(saved.values()) + 3 * sum(p.nbytes for p in learner.parameters)


def _effects(learner: Learner) -> list[Tensor]:
    """Return all that one forward and backward pass can change."""
    gradients = [each.grad.flatten() for each in learner.parameters if each.grad is not None]
    # Joined, since a gradient that is zero in theory has no scale of its own to judge by.
    return [torch.cat(gradients), *learner.objective.parameters(), *learner.objective.buffers()]


def _agree(first: list[Tensor], second: list[Tensor]) -> bool:
    with torch.no_grad():
        return all(
            torch.equal(a, b) or bool((a - b).abs().max() <= 1e-3 * a.abs().max() + 1e-7)
            for a, b in zip(first, second, strict=True)
        )
