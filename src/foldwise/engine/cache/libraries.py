"""Tell installed libraries, which a release identifies, from the user's own code."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

_SITE_DIRECTORIES = ("site-packages", "dist-packages")
_STANDARD_LIBRARY = Path(os.__file__).parent
_PYTHON = f"{sys.implementation.name} {platform.python_version()}"

# For each of foldwise's packages, the files that a fit passes through and the libraries they use.
_OWN_PACKAGES = {
    "foldwise": (
        ("adapting/*.py", "data/*.py", "engine/*.py", "dispatch.py", "protocol.py"),
        ("numpy", "scipy", "narwhals"),
    ),
    **{
        f"foldwise_{framework}": (("**/*.py",), (framework,))
        for framework in ("sklearn", "xgboost", "lightgbm", "torch")
    },
}


@cache
def release_of(module_name: str | None) -> str | None:
    """Describe the release that a loaded module belongs to, or return None for the user's code."""
    package = (module_name or "").partition(".")[0]
    if package in _OWN_PACKAGES:
        return _own_release(package)
    if package in sys.builtin_module_names:
        return _PYTHON
    # Modules that compiled code creates have no file of their own.
    files = (
        getattr(sys.modules.get(name or ""), "__file__", None) for name in (module_name, package)
    )
    file = next(filter(None, files), None)
    if file is None or package == "__main__":
        return None
    path = Path(file)
    site = next((parent for parent in path.parents if parent.name in _SITE_DIRECTORIES), None)
    if site is not None:
        return _installed_release(site, path.relative_to(site).parts[0])
    is_standard = package in sys.stdlib_module_names and path.is_relative_to(_STANDARD_LIBRARY)
    return _PYTHON if is_standard else None


@cache
def _own_release(package: str) -> str:
    """Use the source too, since installs from a checkout change without a new version number."""
    patterns, libraries = _OWN_PACKAGES[package]
    root = Path(import_module(package).__path__[0])
    files = sorted(file for pattern in patterns for file in root.glob(pattern))
    parts = [_PYTHON, metadata.version("foldwise"), _digest(file.read_bytes() for file in files)]
    for library in libraries:
        # The scikit-learn adapter also serves CatBoost, which works without scikit-learn.
        with suppress(ImportError):
            parts.append(str(release_of(import_module(library).__name__)))
    return " ".join(parts)


@cache
def _installed_release(site: Path, entry: str) -> str | None:
    """Describe the distributions that own `entry`, a file or directory in `site`."""
    # After an upgrade in a running session, the loaded version is not the installed one.
    loaded = getattr(sys.modules.get(entry.partition(".")[0]), "__dict__", {}).get("__version__")
    parts = [] if loaded is None else [str(loaded)]
    for directory, record in _records(site).items():
        if f"\n{entry}/".encode() in record or f"\n{entry},".encode() in record:
            # The files' hashes notice a package that was rebuilt under the same version.
            files = re.findall(rb"\n" + re.escape(entry.encode()) + rb"[^,\n]*,sha[^,]+", record)
            parts += [_digest(sorted(files)), *_with_requirements(directory.stem.partition("-")[0])]
    return " ".join(parts) or None


@cache
def _records(site: Path) -> dict[Path, bytes]:
    # importlib.metadata.packages_distributions parses them all, which takes most of a second.
    records = sorted(site.glob("*.dist-info/RECORD"))
    return {record.parent: b"\n" + record.read_bytes() for record in records}


def _with_requirements(name: str) -> list[str]:
    """List the versions of a distribution and of all that it requires, at any depth."""
    versions: dict[str, str] = {}
    waiting = [name]
    while waiting:
        if (name := waiting.pop()) not in versions:
            versions[name], requirements = _distribution(name)
            waiting += requirements
    return sorted(f"{name}=={version}" for name, version in versions.items())


@cache
def _distribution(name: str) -> tuple[str, list[str]]:
    try:
        fields = metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return "absent", []
    required = [line for line in fields.get_all("Requires-Dist") or () if "extra ==" not in line]
    return fields["Version"], [re.split(r"[^\w.-]", line)[0] for line in required]


def _digest(pieces: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(pieces)).hexdigest()
