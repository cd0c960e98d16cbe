"""Read a module's outputs: as a loss to train on, and as class scores."""

from __future__ import annotations

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from foldwise_torch.recipe import Recipe

_RESHAPING = ("View", "UnsafeView", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Alias")


class Objective(nn.Module):
    """The user's module joined to its loss, so that `forward` gives the loss of one batch."""

    def __init__(self, module: nn.Module, n_classes: int, recipe: Recipe, weighted: bool) -> None:
        super().__init__()
        self.module = module
        self.n_classes = n_classes
        self.probabilities = recipe.outputs == "probabilities"
        self.loss = recipe.loss
        if isinstance(recipe.loss, nn.Module):
            self.loss = copy.deepcopy(recipe.loss).to(recipe.device)
            if weighted and hasattr(self.loss, "reduction"):
                vars(self.loss)["reduction"] = "none"

    def forward(self, x: Tensor, y: Tensor, weight: Tensor | None = None) -> Tensor:
        output = self._columns(self.module(x), len(x))
        if self.loss is None:
            losses = -self._logits(output).log_softmax(1).gather(1, y.unsqueeze(1))
        elif output.shape[1] == 1:
            losses = self.loss(output, y.unsqueeze(1).to(output.dtype))
        else:
            losses = self.loss(output, y)
        if weight is None:
            return losses.mean()
        if losses.shape[:1] != weight.shape:
            raise ValueError(
                "With weights, loss must return one value for each row, but it returned shape "
                f'{tuple(losses.shape)}. Use reduction="none".'
            )
        return (losses.reshape(len(weight), -1) * weight.unsqueeze(1)).mean()

    def logits(self, x: Tensor) -> Tensor:
        """Return a float64 logit for each row and class, on the CPU."""
        # In float32, probabilities reach exactly 1 from a logit of 17, and rows would tie.
        return self._logits(self._columns(self.module(x), len(x)).cpu().double())

    def check(self, x: Tensor) -> None:
        """Run the module on a few rows, and refuse what would train wrongly with no error."""
        raw = self.module(x)
        output = self._columns(raw, len(x)).detach()
        in_range = bool(output.min() >= 0 and output.max() <= 1)
        sums_to_one = in_range and raw.numel() > len(x) and _sums_to_one(raw)
        if self.probabilities and not (sums_to_one or (in_range and output.shape[1] == 1)):
            raise ValueError(
                'outputs="probabilities" needs values from 0 to 1 that sum to 1 over the classes, '
                f'but the module returned {output[0].tolist()}. Use outputs="logits".'
            )
        if not self.probabilities and (sums_to_one or _ends_in_squashing(raw, output.shape[1])):
            raise ValueError(
                "The module must return logits, but it ends in a softmax or sigmoid. Remove that "
                'layer, or use foldwise_torch.TorchClassifier(..., outputs="probabilities").'
            )
        if self.loss is not None and output.shape[1] == 1:
            self._check_binary_loss(output)

    def _check_binary_loss(self, output: Tensor) -> None:
        assert self.loss is not None
        trial = torch.full_like(output, 0.25)
        with torch.no_grad():
            as_first, as_second = (self.loss(trial, torch.full_like(trial, y)) for y in (0, 1))
        if torch.equal(as_first, as_second):
            raise ValueError(
                f"The module returns one column, on which loss={self.loss!r} does not depend on "
                "the label, so nothing would be learned. Use nn.BCEWithLogitsLoss(), or return "
                "one column for each class."
            )

    def _columns(self, output: object, n_rows: int) -> Tensor:
        if not isinstance(output, Tensor):
            raise TypeError(
                f"The module must return one tensor, but it returned a {type(output).__name__}. "
                "Wrap it in a module whose forward picks out the logits."
            )
        shape = tuple(output.shape)
        if self.n_classes <= 2 and shape in ((n_rows,), (n_rows, 1), ()):
            return output.reshape(n_rows, 1)
        if n_rows == 1 and len(shape) == 1:
            # A forward that ends in squeeze() drops the row axis of a single row.
            output = output.unsqueeze(0)
        if output.ndim != 2 or len(output) != n_rows or output.shape[1] < self.n_classes:
            raise ValueError(
                f"For {n_rows} rows and {self.n_classes} classes the module must return shape "
                f"({n_rows}, {self.n_classes}), but it returned {shape}. Give its last layer "
                "n_classes outputs."
            )
        # A module of fixed width has columns to spare when a training fold lacks a class.
        return output if output.shape[1] == self.n_classes else output[:, : self.n_classes]

    def _logits(self, output: Tensor) -> Tensor:
        one_column = output.shape[1] == 1
        if self.probabilities:
            output = torch.cat([1 - output, output], 1) if one_column else output
            output = output.clamp(min=torch.finfo(output.dtype).tiny).log()
        elif one_column:
            output = functional.pad(output, (1, 0))
        return output[:, :1] if self.n_classes == 1 else output


def _sums_to_one(output: Tensor) -> bool:
    slack = max(1e-5, 4 * torch.finfo(output.dtype).eps)
    return bool((output.detach().sum(-1) - 1).abs().max() < slack)


def _ends_in_squashing(output: Tensor, n_columns: int) -> bool:
    """Tell from the autograd graph, since one column of small logits looks like probabilities."""
    node = output.grad_fn
    while node is not None and node.name().startswith(_RESHAPING):
        node = node.next_functions[0][0]
    squashing = ("Sigmoid", "Softmax", *(("LogSigmoid", "LogSoftmax") if n_columns == 1 else ()))
    return node is not None and node.name().startswith(squashing)
