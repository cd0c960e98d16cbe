"""The matrix of pairwise differences and p-values."""

from __future__ import annotations

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from foldwise.presentation.charts import PairsChart
from foldwise.presentation.names import width
from foldwise.presentation.plots.canvas import PLOT_WIDTH, SMALL, Canvas, row_height, wrapped_names

# Tints of the palette that also differ in lightness, for print in grey.
_FINDINGS = {
    "better": ("#7FB8D8", "row is better"),
    "worse": ("#F6CDA8", "row is worse"),
    "different": ("#E0B5CE", "differ, neither ahead"),
    "inconclusive": ("#F0F0F0", "not significant"),
}
_CELL_HEIGHT, _LARGEST_SIDE = 0.42, 13.0
_SMALLEST_FONT = 5.5
# The width of a digit, with some room around it, as a share of the font size.
_DIGIT = 0.72


def draw_pairs(canvas: Canvas, chart: PairsChart) -> None:
    """Draw a cell for each tested pair. Columns go by number when names would not fit."""
    ax, n_rows, n_columns = canvas.ax, len(chart.names), len(chart.columns)
    longest = max(len(text) for it in chart.cells.values() for text in (it.difference, it.pvalue))
    natural = n_columns * longest * _DIGIT * SMALL / 72
    wide = min(max(natural, PLOT_WIDTH * 0.9), _LARGEST_SIDE)
    canvas.request(wide, 1)
    share = 0.9 / n_columns
    headings = [canvas.fitted(chart.names[column], SMALL, share) for column in chart.columns]
    names = list(chart.names)
    room = share * canvas.width * 72 / (_DIGIT * SMALL)
    if any(len(lines) > 2 or max(map(width, lines)) > room for lines in headings):
        headings = [[f"[{column + 1}]"] for column in chart.columns]
        names = [f"{name} [{number}]" for number, name in enumerate(names, 1)]
    labels = wrapped_names(names)
    canvas.request(
        wide, n_rows * max(row_height(labels), min(_CELL_HEIGHT, _LARGEST_SIDE / n_rows))
    )

    cell_width, cell_height = 72 * canvas.width / n_columns, 72 * canvas.height / n_rows
    size = min(SMALL, cell_width / (longest * _DIGIT), cell_height / 2.8)
    colours = np.zeros((n_rows, n_columns, 4))
    for (row, column), cell in chart.cells.items():
        x = chart.columns.index(column)
        colours[row, x] = to_rgba(_FINDINGS[cell.finding][0])
        if size >= _SMALLEST_FONT:
            weight = "normal" if cell.finding == "inconclusive" else "bold"
            style = {"fontsize": size * 0.92, "fontweight": weight, "color": "black"}
            lines = [cell.difference, cell.pvalue]
            canvas.text(lines, (x, row), ha="center", in_layout=False, **style)
    edges = np.arange(n_columns + 1) - 0.5, np.arange(n_rows + 1) - 0.5
    ax.pcolormesh(*edges, colours, edgecolors="white", linewidth=1)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    ax.spines["bottom"].set_visible(False)
    canvas.label_ticks("y", range(n_rows), labels)
    canvas.label_ticks("x", range(n_columns), headings, fontsize=min(SMALL, cell_width / 2.5))
    found = {cell.finding for cell in chart.cells.values()}
    key = [
        (Patch(color=colour), text) for name, (colour, text) in _FINDINGS.items() if name in found
    ]
    canvas.legend(key, columns=3 if canvas.width > 4 else 1)
