"""Write a description as one HTML file that needs no other."""

from __future__ import annotations

import os
from base64 import b64encode
from pathlib import Path

from foldwise.files import replacing
from foldwise.presentation.charts import Chart
from foldwise.presentation.description import Description
from foldwise.presentation.html import element, escaped, facts_html, notes_html, table_html
from foldwise.presentation.plots import as_svg
from foldwise.presentation.references import cited_in

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1.4rem; line-height: 1.3; }
h2 { font-size: 1.1rem; margin-top: 2rem; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .6rem; vertical-align: top; }
thead th { border-bottom: 1px solid #1a1a1a; vertical-align: bottom; }
thead + tbody tr:nth-child(even) { background: #f4f4f4; }
.facts th { padding-left: 0; }
.facts td { overflow-wrap: anywhere; }
.note { border-left: 4px solid #e69f00; background: #fdf6e7; padding: .4rem .8rem; }
.key { font-size: .85rem; color: #555; }
img { display: block; max-width: 100%; margin: 2rem 0; }
summary { cursor: pointer; margin-bottom: .5rem; }
"""
# A longer table would push everything after it out of sight.
_MOST_OPEN_ROWS = 30


def write_report(description: Description, path: str | os.PathLike[str]) -> Path:
    """Write the report to `path` in one step, and return the path."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise IsADirectoryError(
            f'path must name a file, such as "report.html", but {str(target)!r} is a folder.'
        )
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"path is in the folder {str(target.parent)!r}, which does not exist. Create it first."
        )
    page = _page(description).encode("utf-8")
    with replacing(target.resolve()) as file:
        file.write(page)
    return target


def _page(description: Description) -> str:
    methods = " ".join(description.methods())
    charts = [description.chart(kind) for kind in description.reported_charts()]
    cited = cited_in(" ".join([methods, *(chart.caption for chart in charts)]))
    references = [element("li", entry) for entry in cited]
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            element("title", description.headline()),
            f"<style>{_STYLE}</style>\n</head>\n<body>",
            element("h1", description.headline()),
            facts_html(description),
            notes_html(description),
            *map(_figure, charts),
            *(_table(description, name) for name in description.tables()),
            element("h2", "Methods"),
            element("p", methods),
            *([element("h2", "References"), "<ul>", *references, "</ul>"] if references else []),
            "</body>\n</html>\n",
        ]
    )


def _figure(chart: Chart) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(as_svg(chart)).decode()}"
    return f'<img alt="{escaped(f"{chart.title} {chart.caption}")}" src="{source}">'


def _table(description: Description, name: str) -> str:
    table = description.table(name)
    body, n_rows = table_html(table), len(table.rows)
    if n_rows > _MOST_OPEN_ROWS:
        body = f"<details><summary>{n_rows:,} rows</summary>\n{body}\n</details>"
    return f"{element('h2', table.title)}\n{body}"
