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


class Presentable:
    """Base of all results."""

    def __str__(self) -> str:
        from foldwise.presentation import as_text, describe

        return as_text(describe(self))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from foldwise.presentation import as_html, describe

        return as_html(describe(self))

    def to_dict(self) -> dict[str, Any]:
        """Return the unrounded figures, the settings and the notes, ready for `json.dump`.

        JSON has no infinity, so an open end of an interval, or an infinite statistic, is None.
        """
        from foldwise.presentation import as_dict, describe

        return as_dict(describe(self))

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
        from foldwise.presentation import as_frame, describe

        return as_frame(describe(self), table)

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
        from foldwise.presentation import as_latex, describe

        return as_latex(describe(self), table, caption, label)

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
        from foldwise.presentation import describe, plot

        return plot(describe(self), kind, ax, titles=titles)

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
        from foldwise.presentation import describe, write_report

        return write_report(describe(self), path)
