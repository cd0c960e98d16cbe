"""What there is to say about a result, in a form that every output can render."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from foldwise.data.labels import listing
from foldwise.presentation.charts import Chart

T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """A heading and its cells, rounded for reading."""

    heading: str
    cells: Sequence[str]
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    """The same figures twice: `columns` for people, and unrounded `records` for programs.

    `key` explains whatever the headings do not.
    """

    title: str
    columns: Sequence[Column]
    records: Sequence[Mapping[str, Any]]
    key: str = ""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))


class Description(ABC):
    """A result in words and figures. All text is plain; each output escapes it in its own way."""

    #: Whether the first table says more than the facts do, and so belongs in a printout.
    prints_table = True

    @abstractmethod
    def headline(self) -> str:
        """Return the finding, in a sentence."""

    @abstractmethod
    def facts(self) -> list[tuple[str, str]]:
        """Return labelled lines that give the test, its figures and the design."""

    @abstractmethod
    def notes(self) -> Sequence[str]:
        """Return the caveats."""

    @abstractmethod
    def tables(self) -> Mapping[str, Callable[[], Table]]:
        """Return what builds each table, by name, the main one first."""

    @abstractmethod
    def charts(self) -> Mapping[str, Callable[[], Chart]]:
        """Return what builds each chart, by kind, the main one first."""

    @abstractmethod
    def methods(self) -> list[str]:
        """Return the sentences of a methods section."""

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """Return the unrounded figures and the settings."""

    def reported_charts(self) -> list[str]:
        """Return the kinds of chart that belong in a report."""
        return list(self.charts())

    def table(self, name: str | None = None) -> Table:
        """Return one table, by default the main one."""
        return _choose(self.tables(), name, "table")

    def chart(self, kind: str | None = None) -> Chart:
        """Return one chart, by default the main one."""
        return _choose(self.charts(), kind, "kind")


def _choose(builders: Mapping[str, Callable[[], T]], name: str | None, argument: str) -> T:
    if name is None:
        return next(iter(builders.values()))()
    if not isinstance(name, str) or name not in builders:
        raise ValueError(
            f"For this result {argument} must be one of {listing(builders)}, but it is {name!r}."
        )
    return builders[name]()
