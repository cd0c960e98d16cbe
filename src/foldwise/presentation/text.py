"""Render a description as plain text."""

from __future__ import annotations

from foldwise.presentation.description import Description, Table
from foldwise.presentation.names import printable, width

MOST_ROWS = 40


def as_text(description: Description) -> str:
    """Return the headline, the facts, the main table and the notes."""
    facts = description.facts()
    indent = max(len(label) for label, _ in facts)
    lines = [description.headline(), *(f"  {label:{indent}}  {fact}" for label, fact in facts)]
    if description.prints_table:
        lines += ["", *(f"  {line}" for line in _table(description.table()))]
    lines += [f"Note: {note}" for note in description.notes()]
    return "\n".join(printable(line).rstrip() for line in lines)


def rows_left_out(table: Table) -> list[str]:
    """Return a line that says so if a printout cannot hold all of `table`."""
    n = len(table.columns[0].cells)
    return [f"These are {MOST_ROWS} of {n} rows; to_frame() has all."] if n > MOST_ROWS else []


def _table(table: Table) -> list[str]:
    columns = []
    for column in table.columns:
        cells = [printable(cell) for cell in (column.heading, *column.cells[:MOST_ROWS])]
        widest = max(map(width, cells))
        pads = [(cell, " " * (widest - width(cell))) for cell in cells]
        columns.append([pad + cell if column.numeric else cell + pad for cell, pad in pads])
    lines = ["  ".join(row) for row in zip(*columns, strict=True)]
    return [*lines, *rows_left_out(table), *filter(None, [table.key])]
