"""Rows of points with intervals."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import isfinite

from foldwise.presentation.charts import Estimate, EstimatesChart, SegmentsChart
from foldwise.presentation.plots.canvas import (
    BLUE,
    GREY,
    PLOT_WIDTH,
    SMALL,
    Canvas,
    row_height,
    wrapped_names,
)


def draw_estimates(canvas: Canvas, chart: EstimatesChart | SegmentsChart) -> None:
    """Draw a row for each model, the first at the top."""
    estimates = chart.estimates
    labels = wrapped_names([estimate.label for estimate in estimates])
    canvas.request(PLOT_WIDTH, (len(labels) + 0.4) * max(row_height(labels), 0.3))
    canvas.ax.set_ylim(len(labels) - 0.3, -0.7)
    canvas.label_ticks("y", range(len(labels)), labels)
    canvas.ax.grid(axis="y", color=GREY, alpha=0.15, linewidth=0.8)
    canvas.ax.set_axisbelow(True)
    draw_rows(canvas, estimates, range(len(labels)))


def draw_segments(canvas: Canvas, chart: SegmentsChart) -> None:
    """Draw the textbook Nemenyi plot, with its guides as dashed lines."""
    draw_estimates(canvas, chart)
    for guide in chart.guides:
        canvas.ax.axvline(guide, color=GREY, linestyle="--", linewidth=0.8, zorder=1)


def draw_rows(
    canvas: Canvas,
    estimates: Sequence[Estimate],
    heights: Iterable[float],
    also_show: Sequence[float] = (),
    *,
    centred: bool = False,
) -> None:
    """Draw each estimate at its height. An open end runs to the edge and ends in an arrow."""
    ax = canvas.ax
    points = [point for it in estimates for point in (it.value, *(it.interval or ()))]
    points += also_show
    left, right = show_range(canvas, points + [-point for point in points] * centred)
    ax.tick_params(axis="y", pad=7)
    for estimate, y in zip(estimates, heights, strict=True):
        if estimate.interval is not None:
            low, high = estimate.interval
            ends = max(low, left), min(high, right)
            ax.plot(ends, (y, y), color=BLUE, linewidth=2, solid_capstyle="butt", gid="interval")
            for x, end, arrow in zip(ends, (low, high), "<>", strict=True):
                ax.plot(x, y, marker="|" if isfinite(end) else arrow, color=BLUE, clip_on=False)
        fill = BLUE if estimate.highlighted else "white"
        ax.plot(estimate.value, y, "o", color=BLUE, markerfacecolor=fill, gid="estimate")
        beside = {"xycoords": ax.get_yaxis_transform(), "xytext": (8, 0)}
        canvas.text(estimate.text, (1, y), fontsize=SMALL, **beside)


def show_range(canvas: Canvas, points: Sequence[float]) -> tuple[float, float]:
    """Make the x axis cover the finite `points`, with some room to spare; return its ends."""
    finite = [point for point in points if isfinite(point)]
    low, high = min(finite), max(finite)
    spare = 0.07 * (high - low) if high - low > 1e-12 * abs(high) else 0.05 * abs(high) or 0.05
    canvas.ax.set_xlim(low - spare, high + spare)
    canvas.ax.locator_params(axis="x", nbins=max(2, int(1.3 * canvas.width)))
    canvas.ax.ticklabel_format(axis="x", useOffset=False)
    return low - spare, high + spare
