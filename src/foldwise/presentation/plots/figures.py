"""Give each chart its drawing and somewhere to be drawn."""

from __future__ import annotations

from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldwise.errors import warn
from foldwise.presentation import charts
from foldwise.presentation.plots import estimates, pairs, ranks, two_models
from foldwise.presentation.plots.canvas import Canvas
from foldwise.presentation.plots.fonts import ignoring_missing_glyphs

_DRAWINGS: dict[type, Callable[[Canvas, Any], None]] = {
    charts.DifferenceChart: two_models.draw_difference,
    charts.PosteriorChart: two_models.draw_posterior,
    charts.EstimatesChart: estimates.draw_estimates,
    charts.SegmentsChart: estimates.draw_segments,
    charts.PairsChart: pairs.draw_pairs,
    charts.RanksChart: ranks.draw_ranks,
}


def on_axes(chart: charts.Chart, ax: Axes | None, *, titles: bool) -> Axes:
    """Draw `chart` on `ax`, or else in a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        canvas = Canvas(pyplot.figure(layout="constrained").add_subplot(), owns_figure=True)
    elif isinstance(ax, Axes):
        canvas = Canvas(ax, owns_figure=False)
    else:
        raise TypeError(f"ax must be one matplotlib Axes, but it is a {type(ax).__name__}.")
    _draw(canvas, chart, titles=titles)
    if chart.warning:
        warn(chart.warning)
    if canvas.missing_letters:
        warn(
            f"No font that matplotlib knows has {''.join(sorted(canvas.missing_letters)[:10])!r}, "
            "so the plot shows boxes there. Install one that does, such as Noto Sans for that "
            "script, and clear matplotlib's font cache; or use report(), which leaves such text to "
            "the browser."
        )
    return canvas.ax


def svg(chart: charts.Chart) -> bytes:
    """Return `chart` as an image that is the same on every call."""
    figure = Figure(layout="constrained")
    canvas = Canvas(figure.add_subplot(), owns_figure=True)
    _draw(canvas, chart, titles=True)
    # Outlines look the same everywhere, but only real text can use the reader's fonts.
    as_text = "none" if canvas.missing_letters else "path"
    image = BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": as_text, "svg.hashsalt": "foldwise"}),
        ignoring_missing_glyphs(),
    ):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()


def _draw(canvas: Canvas, chart: charts.Chart, *, titles: bool) -> None:
    with ignoring_missing_glyphs():
        _DRAWINGS[type(chart)](canvas, chart)
        canvas.finish(chart.axis_label, *((chart.title, chart.caption) if titles else ("", "")))
