"""Split a sequence into the stretches that can be handled as one slice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby


def runs(keys: Sequence[object]) -> Iterator[slice]:
    """Yield the stretches of equal neighbours."""
    start = 0
    for _, equal in groupby(keys):
        stop = start + len(list(equal))
        yield slice(start, stop)
        start = stop
