"""Axes on which all text is literal and fits, and which size their own figure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from foldwise.presentation.names import printable, width, wrap
from foldwise.presentation.plots.fonts import families_for

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"
FONT_SIZE, SMALL = 9.5, 8.5
LINE_HEIGHT = 1.25 * FONT_SIZE / 72
PLOT_WIDTH = 5.4

_NAME_WIDTH = 28
# The mean width of a letter of DejaVu Sans in running text, as a share of the font size.
_LETTER = 0.56


def wrapped_names(names: Sequence[str]) -> list[list[str]]:
    """Break names into lines. None is shortened, as two could then look the same."""
    limit = max(_NAME_WIDTH, max(map(width, names)) // 3)
    return [wrap(name, limit) for name in names]


def row_height(labels: Sequence[Sequence[str]]) -> float:
    """Return the inches that a row needs to hold any of `labels`."""
    return max(map(len, labels)) * LINE_HEIGHT + 0.11


class Canvas:
    """One plot in the making. Sizes are in inches."""

    def __init__(self, ax: Axes, *, owns_figure: bool) -> None:
        self.ax, self._owns_figure = ax, owns_figure
        self.missing_letters: set[str] = set()
        # Axes in a subfigure reach the whole figure in two steps; a figure is its own figure.
        self._figure: Figure = ax.figure.figure
        self._size = self._inches(ax.get_window_extent())
        ax.grid(visible=False)
        ax.tick_params(labelsize=FONT_SIZE)
        ax.spines[["left", "right", "top"]].set_visible(False)

    @property
    def width(self) -> float:
        """The width of the plotting area."""
        return self._size[0]

    @property
    def height(self) -> float:
        """The height of the plotting area."""
        return self._size[1]

    def request(self, wide: float, high: float) -> None:
        """Ask for a plotting area of this size. A figure of the caller's is left as it is."""
        if self._owns_figure:
            self._size = wide, high

    def text(self, text: str | Sequence[str], at: tuple[float, float], **options: Any) -> Text:
        """Write one line, or several. The options are those of `Axes.annotate`."""
        joined = printable(text) if isinstance(text, str) else "\n".join(text)
        options = {"fontsize": FONT_SIZE, "va": "center", "annotation_clip": False, **options}
        if "xytext" in options:
            options["textcoords"] = "offset points"
        return self.ax.annotate(joined, at, **options, **self._literal(joined))

    def label_ticks(
        self, axis: str, places: Sequence[float], labels: Sequence[Sequence[str]], **options: Any
    ) -> None:
        """Name places on the "x" or "y" axis."""
        texts = ["\n".join(lines) for lines in labels]
        ticks = self.ax.xaxis if axis == "x" else self.ax.yaxis
        ticks.set_ticks(places, texts, **options, **self._literal("".join(texts)))
        ticks.set_tick_params(length=0)

    def legend(self, entries: Sequence[tuple[Any, str]], columns: int = 1) -> None:
        """Put a key above the plotting area."""
        # matplotlib drops entries whose label starts with "_", so the text is set afterwards.
        legend = self.ax.legend(
            [handle for handle, _ in entries],
            ["entry"] * len(entries),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            fontsize=SMALL,
            frameon=False,
            borderpad=0,
        )
        for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
            joined = "\n".join(self.fitted(label, SMALL, 0.88))
            text.set(text=joined, **self._literal(joined))

    def fitted(self, text: str, size: float, share: float = 1.0) -> list[str]:
        """Break `text` into lines that fit a share of the plot's width."""
        return wrap(text, max(12, int(share * self.width * 72 / (_LETTER * size))))

    def finish(self, axis_label: str, title: str, caption: str) -> None:
        """Add the words around the plot, and fit the figure around it all."""
        ax, engine = self.ax, self._figure.get_layout_engine()
        if not self._owns_figure and engine is not None:
            engine.execute(self._figure)
            self._size = self._inches(ax.get_window_extent())
        label = "\n".join(self.fitted(axis_label, FONT_SIZE))
        ax.set_xlabel(label, fontsize=FONT_SIZE, **self._literal(label))
        if caption:
            above = ax.xaxis.label if ax.xaxis.get_label_position() == "bottom" else ax
            where = {"xycoords": (ax, above), "xytext": (0, -7), "va": "top"}
            self.text(self.fitted(caption, SMALL), (0, 0), fontsize=SMALL, alpha=0.75, **where)
        if title:
            heading, legend = "\n".join(self.fitted(title, 11)), ax.get_legend()
            pad = 8 + (
                0 if legend is None else 72 * self._inches(legend.get_window_extent())[1] + 4
            )
            ax.set_title(heading, loc="left", fontsize=11, pad=pad, **self._literal(heading))
        if self._owns_figure:
            self._fit_figure()

    def _fit_figure(self) -> None:
        ax, figure = self.ax, self._figure
        # Labels take the same room whatever the figure's size, so they are measured with the
        # plotting area at its final size, and added to it.
        share = ax.get_position()
        figure.set_size_inches(self.width / share.width, self.height / share.height)
        wide, high = self._inches(ax.get_tightbbox() or ax.get_window_extent())
        figure.set_size_inches(wide + 0.25, high + 0.25)
        figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.12)

    def _inches(self, box: Bbox) -> tuple[float, float]:
        return box.width / self._figure.dpi, box.height / self._figure.dpi

    def _literal(self, text: str) -> dict[str, Any]:
        families, missing = families_for(text)
        self.missing_letters |= missing
        return {"parse_math": False, "usetex": False, "fontfamily": families}
