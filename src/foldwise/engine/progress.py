"""A progress bar for people, which stays out of logs."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

_DELAY_SECONDS = 2.0


class Progress:
    """Counts fits, and shows the time remaining.

    Parameters
    ----------
    show
        True or False decides. None shows the bar on long runs in a terminal or notebook.
    """

    def __init__(self, total: int, show: bool | None) -> None:
        self._bar: Any = None
        if show or (show is None and _someone_is_watching()):
            from tqdm import tqdm

            self._bar = tqdm(
                total=total,
                delay=0 if show else _DELAY_SECONDS,
                leave=bool(show),
                miniters=0,
                mininterval=0.25,
                bar_format="Fitting {percentage:3.0f}%|{bar}| {n}/{total} [{elapsed}{postfix}]",
            )

    def show(self, n_done: int, seconds_left: Callable[[], float]) -> None:
        """Update the bar. The estimate is the engine's, since it runs slow models first."""
        if self._bar is not None:
            seconds = seconds_left()
            left = self._bar.format_interval(seconds) if math.isfinite(seconds) else "?"
            self._bar.set_postfix_str(f"{left} remaining", refresh=False)
            self._bar.update(n_done - self._bar.n)

    def close(self) -> None:
        """Finish the bar."""
        if self._bar is not None:
            self._bar.close()


def _someone_is_watching() -> bool:
    stream = sys.stderr
    in_notebook = type(stream).__module__.partition(".")[0] in ("ipykernel", "marimo", "google")
    return in_notebook or (hasattr(stream, "isatty") and stream.isatty())
