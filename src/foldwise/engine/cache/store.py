"""A directory with one file for each finished fit."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from foldwise.engine.cache import entries
from foldwise.engine.cache.keys import Keys
from foldwise.engine.plan import Fit, Job, Outcome
from foldwise.files import replacing


class FitCache:
    """The stored fits of some jobs. Only the calling process uses it, so workers need no disk.

    Processes share a directory without locks: an entry appears in one step, and two that write
    the same one write the same predictions.
    """

    def __init__(self, directory: str | os.PathLike[str], jobs: Sequence[Job]) -> None:
        if not isinstance(directory, str | os.PathLike) or directory == "":
            raise TypeError(
                f'cache must be the path of a directory, such as "fits", but it is {directory!r}.'
            )
        # Absolute, since a fit may change the working directory.
        self._directory = Path(directory).expanduser().absolute()
        with self._explaining_failure():
            self._directory.mkdir(parents=True, exist_ok=True)
        self._keys = Keys(jobs)

    def get(self, fit: Fit) -> Outcome | None:
        """Return the stored outcome of a fit, or None if it has to be done."""
        key = self._keys.of(fit)
        if key is None:
            return None
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            return None
        return entries.decode(key, entry, fit)

    def put(self, outcome: Outcome) -> None:
        """Store an outcome. It is not synced, as the checksum shows what a power cut has spoilt."""
        key = self._keys.of(outcome.fit)
        if key is None:
            return
        path = self._path(key)
        with self._explaining_failure():
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(entries.encode(key, outcome))

    def _path(self, key: str) -> Path:
        return self._directory / key[:2] / f"{key[2:]}.fit"

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            fix = (
                "The disk is full. Free some space and run again; the fits stored so far are kept."
                if is_full
                else "Pass a directory that this process may write to."
            )
            raise OSError(
                error.errno,
                f"Cannot write to the cache {str(self._directory)!r} ({error.strerror}). {fix}",
            ) from error
