"""The training loop, which is the same for one fold and for a stack of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from foldwise_torch.learner import Learner
from foldwise_torch.network import Network
from foldwise_torch.process_state import seed_all
from foldwise_torch.recipe import takes_weights
from foldwise_torch.runs import runs
from foldwise_torch.updates import FusedAdam, needs_no_optimizer


class Team(Protocol):
    """The folds that are still in training, and a way to take a step for some of them."""

    learners: list[Learner]

    def step(self, members: slice, rows: NDArray[np.intp]) -> Tensor:
        """Update each member on its own row of `rows`, and return the members' losses."""

    def keep(self, positions: list[int]) -> None:
        """Carry on with these members only."""


def train(team: Team) -> None:
    """Train until every member has used its epochs or stopped early."""
    recipe = team.learners[0].recipe
    # A scheduler may set the rate of the very first step, so it has to exist by then.
    scheduled = all(learner.scheduler is not None for learner in team.learners)
    while learners := team.learners:
        sizes = [len(learner.rows) for learner in learners]
        order = np.zeros((len(learners), max(sizes)), dtype=np.intp)
        for position, learner in enumerate(learners):
            order[position, : sizes[position]] = learner.shuffled_rows()
        totals = torch.zeros(len(learners), device=recipe.device)
        for members, start, stop in _steps(learners):
            losses = team.step(members, order[members, start:stop])
            totals[members].add_(losses, alpha=stop - start)
            if scheduled and recipe.scheduler_step == "batch":
                for learner, loss in zip(learners[members], losses.tolist(), strict=True):
                    learner.step_scheduler(loss)
        ends = enumerate(zip(learners, totals.tolist(), sizes, strict=True))
        going = [place for place, (learner, total, size) in ends if learner.end_epoch(total / size)]
        if len(going) < len(learners):
            team.keep(going)


def train_alone(learner: Learner) -> Network:
    """Train one fold with plain PyTorch: the built-in loop, or the user's own function."""
    seed_all(learner.noise_seed, learner.recipe.device)
    function = learner.recipe.train
    if function is None:
        train(Alone(learner))
        return learner.finish()
    X, y, *weights = learner.batch(learner.rows)
    options = {"sample_weight": next(iter(weights), None)} if takes_weights(function) else {}
    returned = function(learner.objective.module, X, y, **options)
    if isinstance(returned, nn.Module):
        learner.objective.module = returned
    return learner.finish()


class Alone:
    """A team of one, which works for any module and optimizer."""

    def __init__(self, learner: Learner) -> None:
        self.learners = [learner]
        self._adam = None
        if needs_no_optimizer(learner):
            self._adam = FusedAdam(self.learners, [each[None] for each in learner.parameters])

    def step(self, members: slice, rows: NDArray[np.intp]) -> Tensor:
        (learner,) = self.learners

        def backward() -> Tensor:
            for parameter in learner.parameters:
                parameter.grad = None
            loss = learner.objective(*learner.batch(rows[0]))
            loss.backward()
            return Tensor.detach(loss)

        if self._adam is not None:
            loss = backward()
            gradients = [
                None if p.grad is None else p.grad.unsqueeze(0) for p in learner.parameters
            ]
            self._adam.step(members, [p.detach()[None] for p in learner.parameters], gradients)
        elif isinstance(learner.optimizer, torch.optim.LBFGS):
            loss = learner.optimizer.step(backward)  # type: ignore[no-untyped-call]
        else:
            loss = backward()
            learner.optimizer.step()
        return loss.reshape(1)

    def keep(self, positions: list[int]) -> None:
        self.learners = [self.learners[position] for position in positions]


def _steps(learners: list[Learner]) -> Iterator[tuple[slice, int, int]]:
    """Yield one epoch's steps. Neighbours step together while their batches have equal bounds.

    Nothing is padded, since a padded row would change the statistics of batch norm.
    """
    plans = [learner.batches for learner in learners]
    for number in range(max(map(len, plans))):
        bounds = [plan[number] if number < len(plan) else None for plan in plans]
        for members in runs(bounds):
            if (batch := bounds[members.start]) is not None:
                yield members, batch[0], batch[1]
