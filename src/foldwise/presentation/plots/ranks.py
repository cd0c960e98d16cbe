"""The critical-difference diagram.

Two things differ from the usual one, so that no bar can join a significant pair. Stems of tied or
close ranks fan apart before the bars cross them. A group that skips a model is a dotted line with
a dot on each member, not a bar.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from foldwise.presentation.charts import Estimate, RanksChart
from foldwise.presentation.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    PLOT_WIDTH,
    SMALL,
    Canvas,
    row_height,
    wrapped_names,
)

# The y axis is in inches, down from the axis of ranks.
_FAN, _LEVEL, _RULER = 0.2, 0.12, 0.3
_STEM_GAP = 0.11


def draw_ranks(canvas: Canvas, chart: RanksChart) -> None:
    """Draw a stem from each mean rank to its name, and join the stems of each group."""
    ax, k = canvas.ax, len(chart.ranks)
    labels, levels = wrapped_names(chart.labels), _levels(chart.groups)
    n_left, step = ceil(k / 2), row_height(labels)
    first_name = _FAN + _LEVEL * (max(levels, default=-1) + 1) + step / 2
    ruler_height = first_name + step * (n_left - 0.5) + _RULER
    bottom = ruler_height + (0.1 if chart.ruler else -_RULER)
    canvas.request(max(PLOT_WIDTH * 0.85, 0.3 * k), bottom)

    low, high = min(1.0, *_span(chart.ruler)), max(k, *_span(chart.ruler))
    gap = min(0.9, (high - low) * _STEM_GAP / canvas.width)
    stems = _spread(chart.ranks, gap)
    spare = 0.04 * (high - low)
    left, right = min(low, stems[0]) - spare, max(high, stems[-1]) + spare
    _draw_axis(canvas, k)
    ax.set(xlim=(left, right), ylim=(bottom, 0))

    for place, (rank, x, label) in enumerate(zip(chart.ranks, stems, labels, strict=True)):
        on_left = place < n_left
        y = first_name + step * (place if on_left else k - 1 - place)
        edge, offset, side = (left, -4, "right") if on_left else (right, 4, "left")
        ax.plot([rank, x, x, edge], [0, _FAN * 0.6, y, y], color=GREY, linewidth=0.9, gid="stem")
        canvas.text(label, (edge, y), xytext=(offset, 0), ha=side)
    for group, level in zip(chart.groups, levels, strict=True):
        _draw_group(canvas, stems, group, _FAN + _LEVEL * (level + 0.3), gap / 4)
    if chart.ruler is not None:
        ends = _span(chart.ruler)
        marks = sorted({*ends, chart.ruler.value})
        ax.plot(marks, [ruler_height] * len(marks), "|-", color=ORANGE, linewidth=1.2, gid="ruler")
        # Text that starts at the ruler's outer end runs inwards, so it stays inside the plot.
        x, side = (ends[0], "left") if ends[0] - left <= right - ends[1] else (ends[1], "right")
        canvas.text(chart.ruler.text, (x, ruler_height), xytext=(0, 10), ha=side, fontsize=SMALL)


def _span(ruler: Estimate | None) -> tuple[float, float]:
    return (ruler and ruler.interval) or (1.0, 1.0)


def _draw_axis(canvas: Canvas, k: int) -> None:
    ax = canvas.ax
    ax.spines["bottom"].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.spines["top"].set_bounds(1, k)
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ticks = MaxNLocator(max(2, int(4 * canvas.width)), integer=True).tick_values(1, k)
    ax.set_xticks(sorted({1, *(tick for tick in ticks if 1 <= tick <= k)}))
    ax.set_yticks([])


def _draw_group(
    canvas: Canvas, stems: NDArray[np.float64], group: Sequence[int], y: float, overhang: float
) -> None:
    first, last = min(group), max(group)
    if last - first + 1 == len(group):
        ends = stems[first] - overhang, stems[last] + overhang
        canvas.ax.plot(ends, (y, y), color=BLUE, linewidth=3.5, solid_capstyle="butt", gid="bar")
    else:
        members = stems[sorted(group)]
        style = {"color": BLUE, "linewidth": 1, "markersize": 5, "gid": "dots"}
        canvas.ax.plot(members, [y] * len(members), "o:", **style)  # type: ignore[arg-type]


def _levels(groups: Sequence[Sequence[int]]) -> list[int]:
    """Give each group the highest level on which it touches no other."""
    taken: list[set[int]] = []
    levels = []
    for group in groups:
        # One stem more keeps neighbouring bars from reading as a single one.
        span = set(range(min(group), max(group) + 2))
        level = next((i for i, used in enumerate(taken) if not used & span), len(taken))
        if level == len(taken):
            taken.append(set())
        taken[level] |= span
        levels.append(level)
    return levels


def _spread(ranks: Sequence[float], gap: float) -> NDArray[np.float64]:
    """Move sorted `ranks` apart until neighbours are at least `gap` from each other."""
    steps = gap * np.arange(len(ranks))
    slack = np.asarray(ranks) - steps
    pushed_right, pushed_left = np.maximum.accumulate(slack), np.minimum.accumulate(slack[::-1])
    return np.asarray((pushed_right + pushed_left[::-1]) / 2 + steps)
