"""Describe each model's own estimate and interval."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from foldwise.presentation import numbers
from foldwise.presentation.charts import Estimate, EstimatesChart
from foldwise.presentation.description import Column
from foldwise.presentation.descriptions.phrases import direction, ends, interval_fields, reach
from foldwise.stats import Interval


class ModelEstimates:
    """The columns, records and chart of some models' estimates. `intervals` may be empty."""

    def __init__(
        self,
        values: Mapping[str, float],
        intervals: Mapping[str, Interval],
        metric: str,
        higher_is_better: bool,
        alpha: float,
    ) -> None:
        self._values, self._metric, self._higher_is_better = values, metric, higher_is_better
        self._intervals = {name: ends(interval) for name, interval in intervals.items()}
        self._interval_name = f"{numbers.level(alpha)} interval"
        self.scale = numbers.Scale.of(values.values(), map(reach, self._intervals.values()))

    def columns(self) -> list[Column]:
        """Return the models, their estimates and their intervals."""
        columns = [
            Column("model", list(self._values), numeric=False),
            Column(self._metric, [self.scale.number(value) for value in self._values.values()]),
        ]
        if self._intervals:
            cells = [self.scale.interval(self._intervals[name]) for name in self._values]
            columns.append(Column(self._interval_name, cells))
        return columns

    def records(self) -> list[dict[str, Any]]:
        """Return what `columns` does, unrounded."""
        return [
            {"model": name, "estimate": value, **interval_fields(self._intervals.get(name))}
            for name, value in self._values.items()
        ]

    def chart(self, title: str, caption: str = "", faded: Collection[str] = ()) -> EstimatesChart:
        """Return a row for each model, with the models in `faded` drawn hollow."""
        if self._intervals:
            overlap = " They can overlap for models that a paired test tells apart."
            many = len(self._values) > 1
            caption = f"Lines are {self._interval_name}s.{overlap * many} {caption}"
        number = self.scale.number
        return EstimatesChart(
            title=title,
            axis_label=f"{self._metric} ({direction(self._higher_is_better)})",
            caption=caption.strip(),
            estimates=[
                Estimate(name, value, self._intervals.get(name), number(value), name not in faded)
                for name, value in self._values.items()
            ],
        )
