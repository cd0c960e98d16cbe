"""The settings of a `TorchClassifier`, checked once and shared by all its folds."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import torch
from torch import nn

DEFAULT_EPOCHS = 50
DEFAULT_LR = 3e-3
# With PyTorch's 1e-8, Adam turns the rounding noise in a gradient that is zero in theory, such as
# that of a bias before batch norm, into real steps. Results would then vary with n_jobs.
DEFAULT_EPS = 1e-6

_LOOP_OPTIONS = ("lr", "weight_decay", "optimizer", "scheduler", "loss", "patience")


@dataclass(frozen=True, eq=False)
class Recipe:
    """Everything that decides a fit, apart from the data and the seed."""

    make_module: Callable[[int, int], nn.Module]
    epochs: int
    batch_size: int
    lr: float | None
    weight_decay: float | None
    optimizer: Callable[..., torch.optim.Optimizer] | None
    scheduler: Callable[..., Any] | None
    scheduler_step: str
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] | None
    patience: int | None
    validation_fraction: float
    outputs: str
    standardize: bool | None
    input_dtype: torch.dtype | None
    device: torch.device
    train: Callable[..., object] | None
    stack_memory: int
    # A worker process would not inherit the caller's torch.set_default_dtype.
    default_dtype: torch.dtype

    def __post_init__(self) -> None:
        self._check_values()
        self._check_functions()
        if self.train is not None:
            self._refuse_loop_options()

    def optimizer_options(self) -> dict[str, Any]:
        """Return the keywords for the optimizer; one of the user's keeps its own defaults."""
        if self.optimizer is None:
            return {
                "lr": self.lr or DEFAULT_LR,
                "weight_decay": self.weight_decay or 0.0,
                "betas": (0.9, 0.999),
                "eps": DEFAULT_EPS,
            }
        lr = self.lr or (DEFAULT_LR if requires(self.optimizer, "lr") else None)
        options = {"lr": lr, "weight_decay": self.weight_decay}
        return {name: value for name, value in options.items() if value is not None}

    def _check_values(self) -> None:
        for name, least in (("epochs", 1), ("batch_size", 1), ("patience", 1), ("stack_memory", 0)):
            value = getattr(self, name)
            whole = isinstance(value, Integral) and not isinstance(value, bool)
            if name != "patience" or value is not None:
                self._require(whole and value >= least, name, f"an integer of at least {least}")
        for name, limit in (("lr", math.inf), ("validation_fraction", 1)):
            value = getattr(self, name)
            if name != "lr" or value is not None:
                inside = isinstance(value, Real) and 0 < float(value) < limit
                self._require(inside, name, f"a number above 0 and below {limit}")
        self._require((self.weight_decay or 0) >= 0, "weight_decay", "at least 0")
        for name, choices in (
            ("scheduler_step", ("epoch", "batch")),
            ("outputs", ("logits", "probabilities")),
            ("standardize", (None, True, False)),
        ):
            self._require(getattr(self, name) in choices, name, " or ".join(map(repr, choices)))
        is_dtype = self.input_dtype is None or isinstance(self.input_dtype, torch.dtype)
        self._require(is_dtype, "input_dtype", "a torch dtype, such as torch.int64")

    def _check_functions(self) -> None:
        self._require(
            can_call(self.make_module, 0, 0),
            "make_module",
            "a function of (n_features, n_classes), such as "
            "lambda n_features, n_classes: nn.Linear(n_features, n_classes)",
        )
        if self.optimizer is not None:
            options = self.optimizer_options() if callable(self.optimizer) else {}
            self._require(
                can_call(self.optimizer, [], **options),
                "optimizer",
                f"a class or function of ({', '.join(['parameters', *options])}), such as "
                "torch.optim.SGD, so that each fold gets its own",
            )
        if self.scheduler is not None:
            self._require(
                can_call(self.scheduler, None) or can_call(self.scheduler, None, total_steps=1),
                "scheduler",
                "a function of (optimizer) or (optimizer, total_steps), such as "
                "lambda optimizer: StepLR(optimizer, 10)",
            )
        if self.loss is not None:
            self._require(
                not inspect.isclass(self.loss) and can_call(self.loss, None, None),
                "loss",
                "a function of (output, target), such as nn.CrossEntropyLoss()",
            )
        if self.train is not None:
            arguments = (None, None, None)
            usable = can_call(self.train, *arguments) or takes_weights(self.train)
            self._require(usable, "train", "a function of (module, X, y[, sample_weight])")

    def _refuse_loop_options(self) -> None:
        unused = [name for name in _LOOP_OPTIONS if getattr(self, name) is not None]
        if self.epochs != DEFAULT_EPOCHS:
            unused.insert(0, "epochs")
        if unused:
            raise ValueError(
                f"train replaces the built-in loop, so {', '.join(unused)} would have no effect. "
                "Set that inside the training function instead."
            )

    def _require(self, holds: bool, name: str, rule: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {rule}, but it is {getattr(self, name)!r}.")


def can_call(function: Any, *args: Any, **kwargs: Any) -> bool:
    """Return whether `function` takes these arguments, as far as its signature tells."""
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    except ValueError:
        return True  # Functions written in C have no signature to hold against them.
    return True


def requires(function: Callable[..., Any], name: str) -> bool:
    """Return whether `function` has a parameter `name` with no default."""
    parameter = inspect.signature(function).parameters.get(name)
    return parameter is not None and parameter.default is parameter.empty


def takes_weights(train: Callable[..., Any]) -> bool:
    """Return whether a training function can be given `sample_weight`."""
    return can_call(train, None, None, None, sample_weight=None)
