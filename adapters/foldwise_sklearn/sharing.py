"""Let pipelines on one fold use each other's fitted leading steps, and their output."""

from __future__ import annotations

import hashlib
import pickle
import random
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class _Snapshot(NamedTuple):
    """Data in any container, pickled with the memory of its arrays kept apart.

    Each reader gets a copy that it may overwrite, laid out in memory like the original, so that
    sums over it round alike.
    """

    body: bytes
    buffers: list[Any]

    def detached(self) -> _Snapshot:
        return _Snapshot(self.body, [np.frombuffer(it, np.uint8).copy() for it in self.buffers])

    def restore(self) -> Any:
        return pickle.loads(self.body, buffers=self.detached().buffers)

    def digest(self) -> bytes:
        digest = hashlib.sha256(self.body)
        for buffer in self.buffers:
            digest.update(buffer)
        return digest.digest()


@dataclass(eq=False)
class FittedStep:
    """A fitted transformer, with what is kept of its work for other pipelines."""

    transformer: Any
    shared: bool = False
    training_output: _Snapshot | None = None
    generators: tuple[Any, Any] | None = None
    outputs: dict[bytes, _Snapshot] = field(default_factory=dict)


def fit_steps(
    steps: Sequence[Any],
    keys: Sequence[Hashable],
    X: Any,
    shared: dict[Hashable, Any] | None,
    fit_step: Callable[[Any, Any], Any],
) -> tuple[list[FittedStep], Any]:
    """Fit `steps` in turn, past those found in `shared`, and return them with their output.

    `keys[i]` identifies the steps up to and including step i, and all else that decides their fit.
    """
    fitted: list[FittedStep] = []
    while shared and len(fitted) < len(steps) and keys[len(fitted)] in shared:
        fitted.append(shared[keys[len(fitted)]])
    if fitted:
        X = _resume(fitted[-1])
    for step, key in zip(steps[len(fitted) :], keys[len(fitted) :], strict=True):
        X = fit_step(step, X)
        snapshot = None if shared is None else _snapshot(X)
        if shared is None or snapshot is None:
            shared = None
            fitted.append(FittedStep(step))
        else:
            fitted.append(
                shared.setdefault(key, FittedStep(step, True, snapshot.detached(), _generators()))
            )
    return fitted, X


def transform(steps: Sequence[FittedStep], X: Any) -> Any:
    """Return `X` after every step, without repeating what another pipeline did to equal rows."""
    snapshot = _snapshot(X) if steps and steps[0].shared else None
    key = b"" if snapshot is None else snapshot.digest()
    done = max((at + 1 for at, step in enumerate(steps) if key in step.outputs), default=0)
    if done:
        X = steps[done - 1].outputs[key].restore()
    for step in steps[done:]:
        before = _generators() if key else None
        X = step.transformer.transform(X)
        if key and pickle.dumps(before) != pickle.dumps(_generators()):
            # The output is random, so it depends on what each pipeline drew before.
            key = b""
        if key and step.shared and (snapshot := _snapshot(X)) is not None:
            step.outputs = {key: snapshot.detached()}
    return X


def _generators() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()  # noqa: NPY002


def _resume(step: FittedStep) -> Any:
    """Return a step's output, with the global generators where fitting it would leave them."""
    assert step.training_output is not None
    assert step.generators is not None
    random.setstate(step.generators[0])
    np.random.set_state(step.generators[1])  # noqa: NPY002
    return step.training_output.restore()


def _snapshot(X: Any) -> _Snapshot | None:
    """Return a snapshot that shares the memory of `X`; None if it would not come back the same."""
    if isinstance(X, np.ndarray) and not X.flags.forc:
        return None
    try:
        buffers: list[pickle.PickleBuffer] = []
        body = pickle.dumps(X, protocol=5, buffer_callback=buffers.append)
        return _Snapshot(body, [buffer.raw() for buffer in buffers])
    except (pickle.PicklingError, TypeError, AttributeError):
        return None
