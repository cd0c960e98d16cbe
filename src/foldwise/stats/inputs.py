"""Check the arguments that the tests share, and decide what counts as rounding error."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
#: A Python float for one test, an array for a batch. A union would make every caller narrow it.
Batched: TypeAlias = Any

ALTERNATIVES = ("two-sided", "better", "worse")

# Far above the error that summing a fold or taking 1 - accuracy leaves, and far below one row's
# share of any test set.
_RELATIVE_ROUNDING = 1e-11


def check_choice(value: object, argument: str, choices: Sequence[str]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices)
        raise ValueError(f"{argument} must be one of {listed}, but it is {value!r}.")


def check_alternative(alternative: object) -> None:
    """Refuse an unknown alternative hypothesis."""
    check_choice(alternative, "alternative", ALTERNATIVES)


def check_fraction(value: object, argument: str, example: float) -> None:
    """Refuse a value that is not strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(
            f"{argument} must lie strictly between 0 and 1, but it is {value!r}. "
            f"Give a fraction, such as {example}."
        )


def check_margin(margin: object) -> None:
    """Refuse a margin of practical equivalence that is negative or not a finite number."""
    if not (isinstance(margin, Real) and 0 <= float(margin) < np.inf):
        raise ValueError(
            f"margin must be a finite number, zero or more, but it is {margin!r}. Give the largest "
            "difference that does not matter in practice, such as 0.01."
        )


def finite_numbers(values: ArrayLike, argument: str) -> NDArray[np.floating[Any]]:
    """Return `values` as finite floats. Narrow floats stay narrow, for `rounding_error`."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        if array.dtype.kind != "f":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{argument} must be a rectangular array of numbers ({error}).") from None
    usable = np.isfinite(array)
    if isinstance(values, np.ma.MaskedArray):
        usable &= ~np.ma.getmaskarray(values)
    if not usable.all():
        where = np.argwhere(~usable)[0].tolist()
        raise ValueError(
            f"{argument} must hold finite numbers, but {argument}{where} is missing or infinite. "
            "Recompute that value, or leave its whole case out for every model."
        )
    return array


def rounding_error(values: NDArray[np.floating[Any]]) -> Floats:
    """Return how far each value may have been moved by floating-point arithmetic."""
    relative = max(_RELATIVE_ROUNDING, 2 * float(np.finfo(values.dtype).eps))
    return np.asarray(relative * np.abs(values, dtype=np.float64))


def paired_differences(l1: ArrayLike, l2: ArrayLike) -> tuple[Floats, Floats]:
    """Return ``l1 - l2`` with rounding residue set to zero, and each entry's rounding error."""
    first, second = finite_numbers(l1, "l1"), finite_numbers(l2, "l2")
    if first.shape != second.shape:
        raise ValueError(
            f"l1 and l2 must have the same shape, but they have {first.shape} and {second.shape}. "
            "Score both models on the same cases."
        )
    error = np.maximum(rounding_error(first), rounding_error(second))
    return zero_within(np.subtract(first, second, dtype=np.float64), error), error


def zero_within(values: Floats, error: Floats) -> Floats:
    """Return `values`, with those no larger than `error` set to zero."""
    return np.where(np.abs(values) <= error, 0.0, values)


def plain(values: ArrayLike) -> Batched:
    """Return a Python scalar for a single value, and the array itself for a batch."""
    array = np.asarray(values)
    return array if array.ndim else array.item()
