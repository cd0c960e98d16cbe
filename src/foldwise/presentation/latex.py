"""Render a table as LaTeX that needs only the booktabs package."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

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
# What fits a page of the article class in \small, in characters and in lines.
_PAGE_WIDTH, _PAGE_LINES = 82, 32
_COLUMN_GAP = 3
_NAME_WIDTH, _HEADING_WIDTH = 22, 12


def as_latex(
    description: Description, name: str | None, caption: str | None, label: str | None
) -> str:
    """Return one table as a float with its notes, continued in more if a page cannot hold it."""
    table = description.table(name)
    if caption is None:
        caption = escape(f"{table.title}. {description.headline()}")
    facts = [f"{label.capitalize()}: {fact}." for label, fact in description.facts()]
    remarks = escape(" ".join(filter(None, [table.key, *facts, *description.notes()])))
    parts = [
        _tabular(columns, rows) for columns in _fit_width(table.columns) for rows in _pages(columns)
    ]
    floats = []
    for number, part in enumerate(parts):
        lines = [r"\begin{table}[htbp]", r"\centering"]
        if number:
            lines.append(r"\tablename~\thetable{} (continued)\par")
        else:
            lines.append(rf"\caption{{{caption}}}" + (rf"\label{{{label}}}" if label else ""))
        lines += [r"\smallskip\small", *part]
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


def _heading_lines(column: Column) -> list[str]:
    return wrap(column.heading, max(_HEADING_WIDTH, _cells_width(column)))


def _cell_lines(column: Column, cell: str) -> list[str]:
    return [cell] if column.numeric else wrap(cell, _NAME_WIDTH)


def _cells_width(column: Column) -> int:
    return max(width(line) for cell in column.cells for line in _cell_lines(column, cell))


def _width(column: Column) -> int:
    return _COLUMN_GAP + max(_cells_width(column), *map(width, _heading_lines(column)))


def _fit_width(columns: Sequence[Column]) -> Iterator[list[Column]]:
    """Split columns into sets that fit the page, each led by the names that identify a row."""
    n_names = next((i for i, column in enumerate(columns) if column.numeric), 1)
    part = list(columns[:n_names])
    for column in columns[n_names:]:
        if len(part) > n_names and sum(map(_width, [*part, column])) > _PAGE_WIDTH:
            yield part
            part = part[:n_names]
        part.append(column)
    yield part


def _pages(columns: Sequence[Column]) -> Iterator[range]:
    start = used = 0
    n_rows = len(columns[0].cells)
    for row in range(n_rows):
        height = max(len(_cell_lines(column, column.cells[row])) for column in columns)
        if used and used + height > _PAGE_LINES:
            yield range(start, row)
            start, used = row, 0
        used += height
    yield range(start, n_rows)


def _tabular(columns: Sequence[Column], rows: range) -> list[str]:
    sides = ["r" if column.numeric else "l" for column in columns]
    head = [_stack(_heading_lines(it), "b", side) for it, side in zip(columns, sides, strict=True)]
    body = [[_cell(column, column.cells[row]) for column in columns] for row in rows]
    return [
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\toprule",
        " & ".join(head) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in body),
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _cell(column: Column, cell: str) -> str:
    if not column.numeric:
        return _stack(_cell_lines(column, cell), "t", "l")
    powers = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", cell)
    return re.sub(r"(< )?-?\d[\d.]*(\\times10\^\{-?\d+\})?", r"$\g<0>$", powers)


def _stack(lines: Sequence[str], anchor: str, side: str) -> str:
    text = r" \\ ".join(map(escape, lines))
    if len(lines) == 1:
        return text
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
