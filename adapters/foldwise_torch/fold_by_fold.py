"""Inside `vmap`, run the operations that must not see other folds one fold at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from foldwise_torch.process_state import generator_state, set_generator_state

# Under vmap, what a fold draws would depend on its place in the stack.
_MASKS = frozenset(
    {functional.dropout, functional.dropout1d, functional.dropout2d, functional.dropout3d}
)
_RANDOM = _MASKS | frozenset(
    {
        functional.alpha_dropout,
        functional.feature_alpha_dropout,
        functional.gumbel_softmax,
        functional.rrelu,
        torch.dropout,
        torch.bernoulli,
        torch.rand,
        torch.rand_like,
        torch.randn,
        torch.randn_like,
    }
)
# vmap joins all folds' tables into one. padding_idx then holds for the first fold only, and a
# token beyond the end of one table reads from the next.
_LOOKUPS = frozenset({functional.embedding})


class FoldByFold(TorchFunctionMode):
    """Gives each fold exactly the random numbers that it would get if it trained alone.

    Parameters
    ----------
    streams
        Each fold's generator state, which is kept up to date in place.
    member
        Any tensor that is mapped over the folds. It brings functions such as `torch.rand`,
        which take no tensor, under `vmap` too.
    """

    def __init__(self, streams: list[Tensor], member: Tensor) -> None:
        super().__init__()
        self._streams = streams
        self._member = member

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func not in _RANDOM and func not in _LOOKUPS:
            return func(*args, **kwargs)
        device, streams = self._member.device, self._streams
        in_place = kwargs.get("inplace", False)
        options = {**kwargs, "inplace": False} if in_place else kwargs

        def for_each(folds: list[tuple[Any, ...]]) -> list[Tensor]:
            if func in _LOOKUPS:
                return [func(*own, **options) for own in folds]
            results, before = [], generator_state(device)
            for stream, own in zip(streams, folds, strict=True):
                set_generator_state(device, stream)
                results.append(func(*own, **options))
                stream.copy_(generator_state(device))
            set_generator_state(device, before)
            return results

        unstacked: Callable[..., Tensor] = partial(_Unstacked.apply, for_each, self._member)
        if func in _MASKS:
            # Only the mask is made fold by fold, which keeps the backward pass in one piece.
            result = args[0] * unstacked(torch.ones_like(args[0]), *args[1:])
        else:
            result = unstacked(*args)
        return args[0].copy_(result) if in_place else result


class _Unstacked(torch.autograd.Function):
    """Only the `vmap` rule is used: it is the public way to reach the tensors behind a map."""

    @staticmethod
    def forward(*args: Any) -> Tensor:
        raise RuntimeError("FoldByFold works only inside vmap.")

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Save nothing: autograd records the operations that the rule itself runs."""

    @staticmethod
    def vmap(info: Any, in_dims: Any, *args: Any) -> tuple[Tensor, int]:
        for_each, *operands = args
        columns = [
            operand.unbind(dim) if isinstance(dim, int) else [operand] * info.batch_size
            for operand, dim in zip(operands, in_dims[1:], strict=True)
        ]
        return torch.stack(for_each([own[1:] for own in zip(*columns, strict=True)])), 0
