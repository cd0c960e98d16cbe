"""What each plot shows, as plain data that needs no plotting library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Finding = Literal["better", "worse", "different", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Chart:
    """The words around a plot. `warning` is for one that could be misread without its title."""

    title: str
    axis_label: str
    caption: str
    warning: str = ""


@dataclass(frozen=True)
class Estimate:
    """A labelled point. An infinite end of its `interval` is open."""

    label: str
    value: float
    interval: tuple[float, float] | None
    text: str
    highlighted: bool = True


@dataclass(frozen=True, kw_only=True)
class DifferenceChart(Chart):
    """A difference between two models. `favoured` names those that gain to the left and right."""

    folds: Sequence[float]
    estimates: Sequence[Estimate]
    margin: float | None
    favoured: tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class PosteriorChart(Chart):
    """A density, with labels for its parts below, within and above the margin."""

    differences: Sequence[float]
    density: Sequence[float]
    margin: float
    regions: tuple[str, str, str]


@dataclass(frozen=True, kw_only=True)
class EstimatesChart(Chart):
    """One row for each model."""

    estimates: Sequence[Estimate]


@dataclass(frozen=True, kw_only=True)
class SegmentsChart(Chart):
    """One segment for each model, a critical difference long, around its mean rank.

    `guides` mark the ends of the segment that the others are read against.
    """

    estimates: Sequence[Estimate]
    guides: Sequence[float]


@dataclass(frozen=True)
class Cell:
    """What was found about a row's model against a column's."""

    difference: str
    pvalue: str
    finding: Finding


@dataclass(frozen=True, kw_only=True)
class PairsChart(Chart):
    """A matrix of pairs. `columns` and the keys of `cells` are positions in `names`."""

    names: Sequence[str]
    columns: Sequence[int]
    cells: Mapping[tuple[int, int], Cell]


@dataclass(frozen=True, kw_only=True)
class RanksChart(Chart):
    """Mean ranks, best first, and groups as positions among them.

    `ruler` shows the critical difference, if that decided the groups.
    """

    labels: Sequence[str]
    ranks: Sequence[float]
    groups: Sequence[Sequence[int]]
    ruler: Estimate | None
