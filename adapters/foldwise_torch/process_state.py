"""Borrow the state that PyTorch keeps for a whole process, and give it back as it was."""

# NumPy's legacy generator is the point here: a user's module may draw from it.
# ruff: noqa: NPY002

from __future__ import annotations

import ctypes
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import cast

import numpy as np
import torch

# Modules draw their weights and dropout masks from the global generator and offer no way to
# pass another, so threads of one process must take turns.
_TURN = threading.RLock()
_CPU = torch.device("cpu")

# The MKL inside PyTorch is invisible to threadpoolctl, and its batched products ignore OpenMP's
# limit. This sets its count for the calling thread alone, and returns the previous one.
_set_mkl_threads = getattr(ctypes.CDLL(torch._C.__file__), "MKL_Set_Num_Threads_Local", None)


@contextmanager
def isolated(device: torch.device, default_dtype: torch.dtype, n_threads: int) -> Iterator[None]:
    """Run the block alone, with gradients on and autocast off, whatever the caller has set."""
    with _TURN, ExitStack() as undo:
        for each in {_CPU, device}:
            undo.callback(set_generator_state, each, generator_state(each))
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state(legacy=False))
        # Setting the count has side effects of its own in MKL, so only a real change is made.
        if torch.get_num_threads() != n_threads:
            if torch.get_num_threads() < n_threads:
                # The engine's limit hides, in this thread, the count that new threads start with.
                undo.callback(
                    _in_new_thread, torch.set_num_threads, _in_new_thread(torch.get_num_threads)
                )
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(n_threads)
        if _set_mkl_threads is not None:
            undo.callback(_set_mkl_threads, _set_mkl_threads(n_threads))
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(default_dtype)
        if torch.is_autocast_enabled(device.type):
            undo.enter_context(torch.autocast(device.type, enabled=False))
        with torch.inference_mode(False), torch.enable_grad():
            yield


@contextmanager
def seeded(seed: int, *, device: str | torch.device = "cpu", n_threads: int = 1) -> Iterator[None]:
    """Run a block of PyTorch code repeatably, for adapters of frameworks built on PyTorch.

    The block has gradients on and the global generators to itself: threads that use this
    function or a `TorchClassifier` take turns. The caller's state is restored afterwards.

    Parameters
    ----------
    seed
        For the generators of PyTorch, NumPy and Python.
    device
        The device whose generator is seeded, besides that of the CPU.
    n_threads
        How many threads PyTorch may use.
    """
    with isolated(torch.device(device), torch.get_default_dtype(), n_threads):
        seed_all(int(seed), torch.device(device))
        yield


def seed_all(seed: int, device: torch.device) -> None:
    """Seed every global generator that a module may draw from. Call it inside `isolated`."""
    # torch.manual_seed would also reseed the accelerators that this fit does not use.
    for each in {_CPU, device}:
        set_generator_state(each, seeded_state(seed, each))
    random.seed(seed)
    np.random.seed(seed)


def seeded_state(seed: int, device: torch.device) -> torch.Tensor:
    """Return the state that the generator of `device` has just after seeding."""
    return torch.Generator(device).manual_seed(int(seed)).get_state()


def generator_state(device: torch.device) -> torch.Tensor:
    """Return the state of the global generator of `device`."""
    if device.type == "cpu":
        return torch.get_rng_state()
    return cast(torch.Tensor, getattr(torch, device.type).get_rng_state(device))


def set_generator_state(device: torch.device, state: torch.Tensor) -> None:
    """Set the state of the global generator of `device`."""
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        getattr(torch, device.type).set_rng_state(state, device)


def generator_marks(device: torch.device, *, torch_only: bool = False) -> bytes:
    """Return a value that changes whenever a global generator is drawn from."""
    states = [generator_state(each).numpy() for each in (_CPU, device)]
    others = None if torch_only else (random.getstate(), np.random.get_state(legacy=False))
    return pickle.dumps((states, others))


def _in_new_thread(function: Callable[..., int | None], *args: int | None) -> int | None:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()
