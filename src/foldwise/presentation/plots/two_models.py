"""The plots of a difference between two models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.patches import Patch
from numpy.typing import NDArray

from foldwise.presentation.charts import DifferenceChart, PosteriorChart
from foldwise.presentation.names import wrap
from foldwise.presentation.plots.canvas import (
    BLUE,
    GREY,
    LINE_HEIGHT,
    ORANGE,
    PLOT_WIDTH,
    SMALL,
    Canvas,
)
from foldwise.presentation.plots.estimates import draw_rows, show_range

# The y axis of the difference plot is in inches, down from the top.
_ROW, _SWARM, _DOT = 0.4, 1.0, 0.07


def draw_difference(canvas: Canvas, chart: DifferenceChart) -> None:
    """Draw the folds' differences, the mean with its intervals, zero and the margin."""
    ax = canvas.ax
    canvas.request(PLOT_WIDTH, 1)
    top = _name_the_sides(canvas, *chart.favoured)
    heights, labels = [], []
    if chart.folds:
        centre, top = top + _SWARM / 2, top + _SWARM
        dots = centre + _swarm(chart.folds)
        ax.plot(chart.folds, dots, "o", color=GREY, markersize=4, alpha=0.75, mew=0, gid="folds")
        heights.append(centre)
        labels.append([f"{len(chart.folds)} test folds"])
    rows = [top + _ROW * (row + 0.5) for row in range(len(chart.estimates))]
    bottom = rows[-1] + _ROW * 0.7
    canvas.request(PLOT_WIDTH, bottom)
    ax.set_ylim(bottom, 0)
    canvas.label_ticks("y", heights + rows, labels + [wrap(it.label, 14) for it in chart.estimates])
    margins = [] if chart.margin is None else [-chart.margin, chart.margin]
    # With zero in the middle, each model's name stands over its own side.
    draw_rows(canvas, chart.estimates, rows, [*margins, *chart.folds], centred=True)
    # Zero and the margin stop short of the names above them.
    reach = 1 - (heights[0] - _SWARM / 2 if heights else top) / bottom
    ax.axvline(0, ymax=reach, color=GREY, linewidth=1, zorder=1)
    if margins:
        ax.axvspan(
            margins[0], margins[1], 0, reach, color=ORANGE, alpha=0.13, linewidth=0, zorder=0
        )


def draw_posterior(canvas: Canvas, chart: PosteriorChart) -> None:
    """Draw the density, shaded below, within and above the margin."""
    ax, margin = canvas.ax, chart.margin
    canvas.request(PLOT_WIDTH, 2.0)
    grid = np.asarray(chart.differences)
    bounds = np.clip([grid[0], -margin, margin, grid[-1]], grid[0], grid[-1])
    key = []
    for part, (colour, label) in enumerate(zip((BLUE, GREY, ORANGE), chart.regions, strict=True)):
        x = np.linspace(bounds[part], bounds[part + 1], 200)
        ax.fill_between(x, np.interp(x, grid, chart.density), color=colour, alpha=0.5, linewidth=0)
        key.append((Patch(color=colour, alpha=0.5, linewidth=0), label))
    ax.plot(grid, chart.density, color=GREY, linewidth=1.2)
    for x_margin in (-margin, margin):
        ax.axvline(x_margin, color=GREY, linestyle="--", linewidth=0.8)
    show_range(canvas, [grid[0], grid[-1], -margin, margin])
    ax.set_ylim(0, 1.05 * max(chart.density))
    ax.set_yticks([])
    canvas.legend(key)


def _name_the_sides(canvas: Canvas, left: str, right: str) -> float:
    """Say which model each direction favours; return the height that this takes."""
    sides = [
        canvas.fitted(text, SMALL, 0.46) for text in (f"← favours {left}", f"favours {right} →")
    ]
    for x, (lines, side) in enumerate(zip(sides, ("left", "right"), strict=True)):
        canvas.text(lines, (x, 1), xycoords="axes fraction", ha=side, va="top", fontsize=SMALL)
    return max(map(len, sides)) * LINE_HEIGHT + 0.04


def _swarm(values: Sequence[float]) -> NDArray[np.float64]:
    """Return offsets that stack near-equal values, of which error rates have many."""
    order = np.argsort(values).tolist()
    dot_width = 2 * max(map(abs, values)) * _DOT / PLOT_WIDTH
    stacks = [[order[0]]]
    for place in order[1:]:
        if values[place] - values[stacks[-1][0]] > dot_width:
            stacks.append([])
        stacks[-1].append(place)
    step = min(_DOT, 0.9 * _SWARM / max(map(len, stacks)))
    offsets = np.empty(len(values))
    for stack in stacks:
        offsets[stack] = step * (np.arange(len(stack)) - (len(stack) - 1) / 2)
    return offsets
