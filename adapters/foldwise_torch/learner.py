"""One fold in training: its rows, module, random streams, schedule and early stopping."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.optim.lr_scheduler import ReduceLROnPlateau

from foldwise.adapting import FitContext, as_vector, validation_split
from foldwise_torch.fresh import Builder
from foldwise_torch.inputs import Numbers, Scaling
from foldwise_torch.network import Network, batches, in_passes
from foldwise_torch.objective import Objective
from foldwise_torch.recipe import Recipe, requires

Batch = tuple[Tensor, ...]


class Learner:
    """All that is a fold's own. It is the same whether the fold trains alone or in a stack."""

    def __init__(
        self, recipe: Recipe, builder: Builder, X: Any, y: Any, weights: Any, context: FitContext
    ) -> None:
        self.recipe = recipe
        classes, codes = np.unique(as_vector(y, "y"), return_inverse=True)
        numbers = Numbers(X, context.categorical)
        values = numbers.read(X)
        if values.shape[0] != len(codes):
            raise ValueError(f"X has {values.shape[0]} rows, but y has {len(codes)}.")

        module = builder.build(values.shape[1], len(classes), int(context.seed))
        scaling = Scaling(values, module, recipe, numbers.has_indicators)
        self.objective = Objective(module, len(classes), recipe, weighted=weights is not None)
        self.network = Network(classes, numbers, scaling, self.objective)
        self.features = scaling.apply(values)
        self.targets = [torch.from_numpy(codes.astype(np.int64))]
        if weights is not None:
            self.targets.append(_mean_one(weights, len(codes)).to(scaling.float_dtype))

        self._shuffler = np.random.default_rng(context.seed)
        split_seed, self.noise_seed = self._shuffler.integers(2**31 - 1, size=2).tolist()
        self.rows, self._validation_rows = np.arange(len(codes)), np.arange(0)
        if recipe.patience is not None:
            self.rows, self._validation_rows = validation_split(
                codes, recipe.validation_fraction, groups=context.groups, seed=split_seed
            )
        self.batches = batches(len(self.rows), recipe.batch_size)

        self._try_one_batch()
        self.parameters = [each for each in self.objective.parameters() if each.requires_grad]
        if not self.parameters and recipe.train is None:
            raise ValueError(
                "make_module must return a module with a trainable parameter, but "
                f"{type(module).__name__} has none. Unfreeze a layer."
            )
        # PyTorch's one-pass Adam kernel walks raw memory, and only on these devices.
        self.can_fuse = recipe.device.type in ("cpu", "cuda") and all(
            each.is_floating_point() and each.is_contiguous() for each in self.parameters
        )
        self._history: list[float] = []
        self._best: tuple[int, dict[str, Any]] | None = None

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        """The fold's optimizer. The first one in a process makes PyTorch import its compiler."""
        options = self.recipe.optimizer_options()
        if self.recipe.optimizer is not None:
            return self.recipe.optimizer(self.parameters, **options)
        return torch.optim.AdamW(self.parameters, **options, fused=self.can_fuse or None)

    @cached_property
    def scheduler(self) -> Any:
        """The fold's scheduler, or None."""
        make = self.recipe.scheduler
        if make is None:
            return None
        if not requires(make, "total_steps"):
            return make(self.optimizer)
        per_epoch = len(self.batches) if self.recipe.scheduler_step == "batch" else 1
        return make(self.optimizer, total_steps=self.recipe.epochs * per_epoch)

    def sample_rows(self) -> NDArray[np.intp]:
        """Return one batch of rows from all over the fold, drawing nothing from its streams."""
        size = min(len(self.rows), max(self.recipe.batch_size, 2))
        return self.rows[np.arange(size) * len(self.rows) // size]

    def shuffled_rows(self) -> NDArray[np.intp]:
        """Return the order of the rows for the next epoch."""
        return self._shuffler.permutation(self.rows)

    def batch(self, rows: NDArray[np.intp]) -> Batch:
        """Return the features, class codes and any weights of these rows, on the device."""
        index = torch.from_numpy(rows)
        targets = (each.index_select(0, index).to(self.recipe.device) for each in self.targets)
        return self.features.take(rows), *targets

    def step_scheduler(self, loss: float) -> None:
        """Advance the schedule, telling it the loss if it watches one."""
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.scheduler.step(loss)
        else:
            self.scheduler.step()

    def end_epoch(self, training_loss: float) -> bool:
        """Record an epoch, and return whether to train for another."""
        patience = self.recipe.patience
        loss = training_loss if patience is None else self._validation_loss()
        if not math.isfinite(loss + training_loss):
            raise FloatingPointError(
                f"Training diverged: the loss is {loss + training_loss} in epoch "
                f"{len(self._history) + 1}. Lower lr, or standardize the input."
            )
        self._history.append(loss)
        if self.scheduler is not None and self.recipe.scheduler_step == "epoch":
            self.step_scheduler(loss)
        epoch = len(self._history) - 1
        if patience is not None:
            if self._best is None or loss < self._history[self._best[0]]:
                self._best = epoch, _snapshot(self.objective)
            elif epoch - self._best[0] >= patience:
                return False
        return len(self._history) < self.recipe.epochs

    def finish(self) -> Network:
        """Return the trained network, at its best epoch if there was early stopping."""
        if self._best is not None:
            self.objective.load_state_dict(self._best[1])
        for parameter in self.parameters:
            parameter.grad = None
        self.objective.eval()
        return self.network

    def _try_one_batch(self) -> None:
        """Check the module's outputs. This also gives lazy layers their shapes."""
        x = self.features.take(self.sample_rows())
        try:
            self.objective.eval().check(x)
        except RuntimeError as error:
            error.add_note(
                f"The module was given a batch of shape {tuple(x.shape)} and dtype {x.dtype}, "
                "after any one-hot encoding. Size its first layer from n_features, in "
                "TorchClassifier(lambda n_features, n_classes: ...), or set input_dtype."
            )
            raise
        self.objective.train()

    def _validation_loss(self) -> float:
        self.objective.eval()
        with torch.no_grad():
            passes = in_passes(self._validation_rows, self.recipe.batch_size)
            total = sum(float(self.objective(*self.batch(rows))) * len(rows) for rows in passes)
        self.objective.train()
        return total / len(self._validation_rows)


def _snapshot(module: torch.nn.Module) -> dict[str, Any]:
    state = module.state_dict()
    for name, value in state.items():
        state[name] = value.clone() if isinstance(value, Tensor) else value
    return state


def _mean_one(weights: Any, n_rows: int) -> Tensor:
    """Rescale weights, so that their unit does not act as a learning rate."""
    values = as_vector(weights, "sample_weight").astype(np.float64)
    if len(values) != n_rows or not (values.min() >= 0 and 0 < values.sum() < math.inf):
        raise ValueError(
            f"sample_weight must hold {n_rows} finite, non-negative numbers that are not all "
            f"zero, but it holds {len(values)}, from {values.min()} to {values.max()}."
        )
    return torch.from_numpy(values / values.mean())
