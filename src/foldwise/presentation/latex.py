"""Render a table as LaTeX that needs only the booktabs package."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from foldwise.presentation.description import Column, Description
from foldwise.presentation.names import printable, width, wrap

_ESCAPES = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    # After the end of a row, a bare [ or * would be read as an option of the line break.
    | {letter: "{" + letter + "}" for letter in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
# A page of the article class, in characters of \small and in lines.
_PAGE_WIDTH, _PAGE_LINES = 80, 32
_HEADING_WIDTH = 12
# Facts that the tables themselves hold, or that are advice rather than findings.
_NOT_REMARKS = ("estimates", "difference", "next")


class _Style(NamedTuple):
    """How tightly a table is set: its commands, and sizes in characters."""

    commands: str
    letter: float
    column_gap: float
    name_width: int


_ROOMY, _TIGHT = r"\small", r"\footnotesize\setlength{\tabcolsep}{3pt}"
_STYLES = (
    _Style(_ROOMY, 1.0, 3.0, 40),
    *(_Style(_TIGHT, 0.9, 1.4, name_width) for name_width in (40, 28, 20, 14)),
)


def as_latex(
    description: Description, name: str | None, caption: str | None, label: str | None
) -> str:
    """Return one table as a float with its notes, continued in more if a page cannot hold it."""
    table = description.table(name)
    if caption is None:
        caption = escape(f"{table.title}. {description.headline()}")
    facts = [
        f"{topic.capitalize()}: {fact}."
        for topic, fact in description.facts()
        if topic not in _NOT_REMARKS
    ]
    remarks = escape(" ".join(filter(None, [table.key, *facts, *description.notes()])))
    style = min(_STYLES, key=lambda style: len(list(_fit_width(table.columns, style))))
    parts = [
        _tabular(columns, rows, style)
        for columns in _fit_width(table.columns, style)
        for rows in _pages(columns, style)
    ]
    floats = []
    for number, part in enumerate(parts):
        lines = [r"\begin{table}[htbp]", r"\centering"]
        if number:
            lines.append(r"\tablename~\thetable{} (continued)\par")
        else:
            lines.append(rf"\caption{{{caption}}}" + (rf"\label{{{label}}}" if label else ""))
        lines += [r"\smallskip" + style.commands, *part]
        if number == len(parts) - 1:
            lines += [r"\par\smallskip", rf"{{\footnotesize\raggedright {remarks}\par}}"]
        # LaTeX can hold back only so many floats before it gives up.
        flush = [r"\clearpage"] if number % 10 == 9 else []
        floats.append("\n".join([*lines, r"\end{table}", *flush, ""]))
    return "\n".join(floats)


def escape(text: str) -> str:
    """Return LaTeX that prints `text` as it is."""
    # Doubled hyphens, apostrophes and commas would merge into dashes and quotation marks.
    return re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_ESCAPES))


def _cell_lines(column: Column, row: int, style: _Style) -> list[str]:
    cell = column.cells[row]
    return [cell] if column.numeric else wrap(cell, style.name_width)


def _cells_width(column: Column, style: _Style) -> int:
    rows = range(len(column.cells))
    return max(width(line) for row in rows for line in _cell_lines(column, row, style))


def _heading_lines(column: Column, style: _Style) -> list[str]:
    return wrap(column.heading, max(_HEADING_WIDTH, _cells_width(column, style)))


def _width(column: Column, style: _Style) -> float:
    letters = max(_cells_width(column, style), *map(width, _heading_lines(column, style)))
    return style.column_gap + style.letter * letters


def _fit_width(columns: Sequence[Column], style: _Style) -> Iterator[list[Column]]:
    """Split columns into sets that fit the page, each led by the names that identify a row."""
    n_names = next((i for i, column in enumerate(columns) if column.numeric), 1)
    part = list(columns[:n_names])
    used = names_width = sum(_width(column, style) for column in part)
    for column in columns[n_names:]:
        needed = _width(column, style)
        if len(part) > n_names and used + needed > _PAGE_WIDTH:
            yield part
            part, used = part[:n_names], names_width
        part.append(column)
        used += needed
    yield part


def _pages(columns: Sequence[Column], style: _Style) -> Iterator[range]:
    start = used = 0
    n_rows = len(columns[0].cells)
    for row in range(n_rows):
        height = max(len(_cell_lines(column, row, style)) for column in columns)
        if used and used + height > _PAGE_LINES:
            yield range(start, row)
            start, used = row, 0
        used += height
    yield range(start, n_rows)


def _tabular(columns: Sequence[Column], rows: range, style: _Style) -> list[str]:
    head = [_stack(_heading_lines(column, style), "b", _side(column)) for column in columns]
    body = [[_cell(column, row, style) for column in columns] for row in rows]
    return [
        rf"\begin{{tabular}}{{{''.join(map(_side, columns))}}}",
        r"\toprule",
        " & ".join(head) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in body),
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _side(column: Column) -> str:
    return "r" if column.numeric else "l"


def _cell(column: Column, row: int, style: _Style) -> str:
    if not column.numeric:
        # The indent shows where one name ends and the next begins.
        return _stack(_cell_lines(column, row, style), "t", "l", indent=r"\enspace ")
    powers = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", column.cells[row])
    return re.sub(r"(< )?-?\d[\d.]*(\\times10\^\{-?\d+\})?", r"$\g<0>$", powers)


def _stack(lines: Sequence[str], anchor: str, side: str, indent: str = "") -> str:
    text = rf" \\ {indent}".join(map(escape, lines))
    if len(lines) == 1:
        return text
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
