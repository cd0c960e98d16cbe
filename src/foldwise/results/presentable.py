"""The methods that every result offers for showing and exporting itself.

Each imports the presentation layer only when called, as that layer is built on the results.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from foldwise.presentation.description import Description


class Presentable:
    """Base of all results."""

    def __str__(self) -> str:
        from foldwise.presentation.text import as_text

        return as_text(self._description())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from foldwise.presentation.html import as_html

        return as_html(self._description())

    def to_dict(self) -> dict[str, Any]:
        """Return the unrounded figures, the settings and the notes, ready for `json.dump`.

        JSON has no infinity, so an open end of an interval, or an infinite statistic, is None.
        """
        from foldwise.presentation.export import as_dict

        return as_dict(self._description())

    def to_frame(self, table: str | None = None) -> pd.DataFrame:
        """Return one of the result's tables, unrounded, as a pandas frame.

        Parameters
        ----------
        table : str, optional
            By default the first that the result has:

            - two models: "summary", and "folds" or, on one test set, "models";
            - an evaluation: "models" and "folds";
            - a ranking: "models", "pairs" and, across data sets, "scores".
        """
        from foldwise.presentation.export import as_frame

        return as_frame(self._description(), table)

    def to_latex(
        self, table: str | None = None, *, caption: str | None = None, label: str | None = None
    ) -> str:
        """Return a LaTeX table, with the test and the notes below it. It needs only booktabs.

        Parameters
        ----------
        table : str, optional
            As in `to_frame`.
        caption : str, optional
            LaTeX to use, as it is, in place of the caption that states the finding.
        label : str, optional
            The table's label, for references to it.
        """
        from foldwise.presentation.latex import as_latex

        return as_latex(self._description(), table, caption, label)

    def plot(self, kind: str | None = None, ax: Axes | None = None, *, titles: bool = True) -> Axes:
        """Draw the result with matplotlib, and return the axes.

        Parameters
        ----------
        kind : str, optional
            By default the first that the result has:

            - two models: "differences", and "posterior" or, on one test set, "estimates";
            - an evaluation: "estimates";
            - a ranking on one data set: "estimates" and "pairs";
            - a ranking across data sets: "critical_difference", "nemenyi" and "pairs".
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure of a size that suits the result.
        titles : bool
            Whether to add the title and the caption. A paper has its own.
        """
        from foldwise.presentation.plots import plot

        return plot(self._description(), kind, ax, titles=titles)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one self-contained HTML file with the plots, tables and a methods paragraph.

        Parameters
        ----------
        path : str or path
            Where to write. A file there is replaced only once the report is complete.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from foldwise.presentation.report import write_report

        return write_report(self._description(), path)

    def _description(self) -> Description:
        from foldwise.presentation.descriptions import describe

        return describe(self)
