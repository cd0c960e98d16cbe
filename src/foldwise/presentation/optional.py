"""Import a library that only some outputs need."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType


def require(library: str, purpose: str) -> ModuleType:
    """Return `library`, or say how to install it."""
    try:
        return import_module(library)
    except ModuleNotFoundError as error:
        if error.name != library:
            raise
        raise ModuleNotFoundError(
            f"{purpose} needs {library}, which is not installed. Run: pip install {library}",
            name=library,
        ) from None
