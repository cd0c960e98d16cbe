"""Apply each fold's optimizer to its share of parameters with a leading axis of folds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.adamw import adamw

from foldwise_torch.learner import Learner
from foldwise_torch.runs import runs


class FusedAdam:
    """Adam or AdamW for many folds in one kernel call, with a step count and rate for each."""

    def __init__(self, learners: Sequence[Learner], parameters: Sequence[Tensor]) -> None:
        self._means = [torch.zeros_like(each) for each in parameters]
        self._squares = [torch.zeros_like(each) for each in parameters]
        self._steps = [(0,) * len(parameters)] * len(learners)
        self._decoupled = (
            needs_no_optimizer(learners[0]) or type(learners[0].optimizer) is torch.optim.AdamW
        )
        # These are the optimizers' own dicts, so they follow whatever a scheduler sets.
        self._settings = [_settings(learner) for learner in learners]

    @staticmethod
    def serves(learner: Learner) -> bool:
        """Return whether this class does exactly what the fold's own optimizer would."""
        if needs_no_optimizer(learner):
            return True
        group, *others = learner.optimizer.param_groups
        return (
            learner.can_fuse
            and type(learner.optimizer) in (torch.optim.Adam, torch.optim.AdamW)
            and not (others or group["amsgrad"] or group["maximize"])
            and list(map(id, group["params"])) == list(map(id, learner.parameters))
        )

    def step(
        self, members: slice, parameters: Sequence[Tensor], gradients: Sequence[Tensor | None]
    ) -> None:
        """Update `parameters`, which hold these members only."""
        used = {i: g.to_dense().contiguous() for i, g in enumerate(gradients) if g is not None}
        steps, settings = self._steps[members], self._settings[members]
        keys = [
            (step, own["lr"], own["betas"], own["eps"], own["weight_decay"])
            for step, own in zip(steps, settings, strict=True)
        ]
        for run in runs(keys):
            step, lr, betas, eps, weight_decay = keys[run.start]
            in_stack = slice(members.start + run.start, members.start + run.stop)
            decoupled = self._decoupled or settings[run.start].get("decoupled_weight_decay")
            counts = torch.tensor(
                [step[i] for i in used], dtype=torch.float32, device=parameters[0].device
            )
            (adamw if decoupled else adam)(
                [parameters[i][run] for i in used],
                [gradient[run] for gradient in used.values()],
                [self._means[i][in_stack] for i in used],
                [self._squares[i][in_stack] for i in used],
                [],
                list(counts.unbind()),
                fused=True,
                amsgrad=False,
                maximize=False,
                beta1=betas[0],
                beta2=betas[1],
                lr=lr,
                weight_decay=weight_decay,
                eps=eps,
            )
            # As in torch.optim, a parameter that got no gradient sits the step out.
            after = tuple(count + (i in used) for i, count in enumerate(step))
            self._steps[in_stack] = [after] * (run.stop - run.start)

    def keep(self, positions: list[int]) -> None:
        """Drop the state of all other members."""
        self._means = [each[positions] for each in self._means]
        self._squares = [each[positions] for each in self._squares]
        self._steps = [self._steps[position] for position in positions]
        self._settings = [self._settings[position] for position in positions]


def has_stackable_optimizer(learner: Learner) -> bool:
    """Return whether the optimizer is known to work in place, from one gradient a step."""
    if needs_no_optimizer(learner):
        return True
    kind = type(learner.optimizer)
    hooked = any(hooks for name, hooks in vars(learner.optimizer).items() if "step_p" in name)
    return (
        kind.__module__.startswith("torch.optim") and kind is not torch.optim.LBFGS and not hooked
    )


def needs_no_optimizer(learner: Learner) -> bool:
    """Return whether `FusedAdam` is enough, which saves a process seconds of imports."""
    recipe = learner.recipe
    return recipe.optimizer is None and recipe.scheduler is None and learner.can_fuse


def _settings(learner: Learner) -> dict[str, Any]:
    if needs_no_optimizer(learner):
        return learner.recipe.optimizer_options()
    if learner.scheduler is not None:
        # With no gradients this changes nothing, but a scheduler warns unless it has seen a step.
        learner.optimizer.step()
    return learner.optimizer.param_groups[0]
