"""Show results as text, HTML, LaTeX, data and plots, without computing any statistic.

`describe` turns a result into one `Description`. Every output is rendered from that, so no two can
disagree.
"""

from foldwise.presentation.descriptions import describe
from foldwise.presentation.export import as_dict, as_frame
from foldwise.presentation.html import as_html
from foldwise.presentation.latex import as_latex
from foldwise.presentation.plots import plot
from foldwise.presentation.report import write_report
from foldwise.presentation.text import as_text

__all__ = [
    "as_dict",
    "as_frame",
    "as_html",
    "as_latex",
    "as_text",
    "describe",
    "plot",
    "write_report",
]
