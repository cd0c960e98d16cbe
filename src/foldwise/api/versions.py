"""The library versions that a methods section should give."""

from __future__ import annotations

import platform
import sys
from functools import cache
from importlib.metadata import version

from foldwise.dispatch import supported_frameworks


@cache
def own_version() -> str:
    """Return the installed version of foldwise."""
    return version("foldwise")


def versions_in_use() -> dict[str, str]:
    """Return the versions of Python, foldwise, and each loaded library that fits could use."""
    loaded = {
        name: str(getattr(sys.modules[name], "__version__", ""))
        for name in ("numpy", "scipy", *supported_frameworks())
        if name in sys.modules
    }
    found = {"python": platform.python_version(), "foldwise": own_version()} | loaded
    return {name: number for name, number in found.items() if number}
