"""The warning and error classes that callers can filter on or catch."""

from __future__ import annotations

import inspect
import warnings


class FoldwiseWarning(UserWarning):
    """Something about this run that affects how far its result can be trusted."""


class WorkerDiedError(RuntimeError):
    """A worker process ended in the middle of a fit, by a crash or for lack of memory."""


def warn(message: str, category: type[Warning] = FoldwiseWarning) -> None:
    """Issue a warning that points at the first caller outside foldwise."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "foldwise":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
