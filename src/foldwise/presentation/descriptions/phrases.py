"""Phrases and fields that several kinds of result share."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.metadata import version

from foldwise.presentation.names import in_words
from foldwise.stats import Interval

Ends = tuple[float, float]


def direction(higher_is_better: bool) -> str:
    """Return "higher is better" or "lower is better"."""
    return f"{'higher' if higher_is_better else 'lower'} is better"


def ends(interval: Interval | None) -> Ends | None:
    """Return an interval as two floats."""
    return None if interval is None else (float(interval.low), float(interval.high))


def reach(interval: Ends | None) -> float:
    """Return half an interval's length, or zero if there is none."""
    return 0.0 if interval is None else (interval[1] - interval[0]) / 2


def interval_fields(interval: Ends | None) -> dict[str, float | None]:
    """Return an interval as the fields of a record."""
    return dict(zip(("low", "high"), interval or (None, None), strict=True))


def software(versions: Mapping[str, str] | None = None) -> str:
    """Return the sentence that names the versions used, by default only foldwise's."""
    others = dict(versions or {})
    own = others.pop("foldwise", None) or version("foldwise")
    names = {"python": "Python", "sklearn": "scikit-learn"}
    listed = in_words([f"{names.get(name, name)} {number}" for name, number in others.items()])
    return f"The analysis used foldwise {own}{f' with {listed}' if listed else ''}."
