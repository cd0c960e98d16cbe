"""Draw charts with matplotlib, which is imported only when a plot is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from foldwise.presentation.charts import Chart
from foldwise.presentation.description import Description
from foldwise.presentation.optional import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(description: Description, kind: str | None, ax: Axes | None, *, titles: bool) -> Axes:
    """Draw one of a description's charts on `ax`, or else in a new pyplot figure."""
    require("matplotlib", "plot()")
    from foldwise.presentation.plots import figures

    return figures.on_axes(description.chart(kind), ax, titles=titles)


def as_svg(chart: Chart) -> bytes:
    """Return a chart as an image, without involving pyplot."""
    require("matplotlib", "report()")
    from foldwise.presentation.plots import figures

    return figures.svg(chart)
