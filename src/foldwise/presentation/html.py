"""Render a description as HTML, for a notebook or a report."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from foldwise.presentation.description import Description, Table
from foldwise.presentation.names import printable
from foldwise.presentation.text import MOST_ROWS, rows_left_out

_LEFT, _RIGHT = ' style="text-align:left"', ' style="text-align:right;white-space:nowrap"'


def as_html(description: Description) -> str:
    """Return what `as_text` does, as a fragment that takes its colours from the notebook."""
    parts = [f"<p>{element('strong', description.headline())}</p>", facts_html(description)]
    if description.prints_table:
        table = description.table()
        parts += [table_html(table, MOST_ROWS), *(element("p", it) for it in rows_left_out(table))]
    # These classes keep MathJax 2 and 3 from reading a name such as $x$ as a formula.
    opening = '<div class="foldwise tex2jax_ignore mathjax_ignore">'
    return "\n".join([opening, *parts, notes_html(description), "</div>"])


def element(tag: str, text: str, attributes: str = "") -> str:
    """Return `text`, escaped, inside one element."""
    return f"<{tag}{attributes}>{escaped(text)}</{tag}>"


def escaped(text: str) -> str:
    """Return `text` as it must be written in an element or an attribute."""
    return escape(printable(text))


def facts_html(description: Description) -> str:
    """Return the labelled facts as a table."""
    rows = [
        f"<tr>{element('th', label, _LEFT)}{element('td', fact, _LEFT)}</tr>"
        for label, fact in description.facts()
    ]
    return "\n".join(['<table class="facts">', *rows, "</table>"])


def notes_html(description: Description) -> str:
    """Return a paragraph for each note."""
    return "\n".join(
        f'<p class="note"><strong>Note:</strong> {escaped(note)}</p>'
        for note in description.notes()
    )


def table_html(table: Table, most_rows: int | None = None) -> str:
    """Return a table, with its key below."""

    def row(tag: str, cells: Sequence[str]) -> str:
        aligned = zip(cells, table.columns, strict=True)
        # Headings can be long names, so they wrap even above numbers.
        right = _RIGHT if tag == "td" else ' style="text-align:right"'
        inner = (element(tag, cell, right if it.numeric else _LEFT) for cell, it in aligned)
        return f"<tr>{''.join(inner)}</tr>"

    head = row("th", [column.heading for column in table.columns])
    body = [row("td", cells) for cells in table.rows[:most_rows]]
    key = [element("p", table.key, ' class="key"')] if table.key else []
    opening = f'<div style="overflow-x:auto"><table><thead>{head}</thead><tbody>'
    return "\n".join([opening, *body, "</tbody></table></div>", *key])
