"""What every comparison of two models says, whether on folds or on one test set."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from math import inf
from typing import Any, Generic, TypeVar

from foldwise.presentation import numbers
from foldwise.presentation import references as cite
from foldwise.presentation.charts import DifferenceChart, Estimate
from foldwise.presentation.description import Column, Description, Table
from foldwise.presentation.descriptions.phrases import Ends, direction, ends, interval_fields, reach
from foldwise.results.comparison import Comparison
from foldwise.results.holdout import HoldoutComparison

Result = TypeVar("Result", bound=Comparison | HoldoutComparison)


class DescribedTwoModels(Description, Generic[Result]):
    """The verdict, the difference and its interval."""

    prints_table = False

    def __init__(
        self, result: Result, test_name: str, estimates: Sequence[float], interval: Ends | None
    ) -> None:
        self.result = result
        self.first, self.second = result.names
        self.test_name, self.estimates, self.interval = test_name, estimates, interval
        detail = reach(interval) if 0 < reach(interval) < inf else result.difference
        self.scale = numbers.Scale.of(estimates, [detail], result.margin)

    @abstractmethod
    def statistic(self) -> str:
        """Return the test statistic in words."""

    @abstractmethod
    def design_facts(self) -> list[tuple[str, str]]:
        """Return the lines that say what the models were tested on."""

    def headline(self) -> str:
        result, first, second = self.result, self.first, self.second
        if result.verdict == "equivalent":
            return (
                f"{first} and {second} are equivalent: their difference in {result.metric} is "
                f"{'significant, but ' * result.reject}within the margin of {result.margin:g}."
            )
        if result.verdict != "inconclusive":
            size = self.scale.difference(abs(result.difference))
            gap = (
                f"its {result.metric} is {'higher' if result.difference > 0 else 'lower'} by {size}"
            )
            if result.degenerate:
                return (
                    f"{first} scored {result.verdict} than {second}: {gap}, but with zero variance "
                    "the test is no evidence."
                )
            return f"{first} is {result.verdict} than {second}: {gap}."
        if result.reject:
            return f"Inconclusive: the test rejects, but favours neither {first} nor {second}."
        if result.alternative != "two-sided":
            return f"Inconclusive: {first} was not shown to be {result.alternative} than {second}."
        return f"Inconclusive: neither {first} nor {second} was shown to be better."

    def facts(self) -> list[tuple[str, str]]:
        result, scale = self.result, self.scale
        one, other = map(scale.number, self.estimates)
        difference = scale.difference(result.difference)
        if self.interval is None:
            difference += ' (this test gives no interval; test="corrected" does)'
        else:
            difference += f" ({self._interval_name}: {scale.interval(self._shown_interval)})"
        facts = [
            ("metric", f"{result.metric}, {direction(result.higher_is_better)}"),
            ("estimates", f"{self.first} {one}, {self.second} {other}"),
            ("difference", difference),
            ("test", f"{self._sided_test}: {self.statistic()}, {self._p_and_alpha}"),
        ]
        if result.margin is not None:
            facts.append(("margin", f"{result.margin:g}, {self._equivalence()}"))
        return facts + self.design_facts()

    def notes(self) -> Sequence[str]:
        return self.result.notes

    def summary(self) -> dict[str, Any]:
        """Return the result as one flat record."""
        result = self.result
        return {
            "model1": self.first,
            "model2": self.second,
            "metric": result.metric,
            "higher_is_better": result.higher_is_better,
            "estimate1": self.estimates[0],
            "estimate2": self.estimates[1],
            "difference": result.difference,
            **interval_fields(self.interval),
            "test": result.test,
            "alternative": result.alternative,
            "statistic": result.statistic,
            "df": result.df,
            "pvalue": result.pvalue,
            "alpha": result.alpha,
            "reject": result.reject,
            "margin": result.margin,
            "degenerate": result.degenerate,
            "verdict": result.verdict,
        }

    def data(self) -> dict[str, Any]:
        return {**self.summary(), "equivalence_interval": ends(self.result.equivalence_interval)}

    def summary_table(self) -> Table:
        """Return a row for each model and one for their difference."""
        result, scale = self.result, self.scale
        values = [*map(scale.number, self.estimates), scale.difference(result.difference)]
        columns = [
            Column("model", [self.first, self.second, "difference"], numeric=False),
            Column(result.metric, values),
        ]
        if self.interval is not None:
            interval = scale.interval(self._shown_interval)
            columns.append(Column(self._interval_name, ["", "", interval]))
        columns.append(Column("p", ["", "", numbers.pvalue(result.pvalue, result.alpha)]))
        return Table("Two models compared", columns, [self.summary()])

    def difference_chart(self, folds: Sequence[float] = ()) -> DifferenceChart:
        """Return the difference with its interval, under the folds' own if there are any."""
        result = self.result
        rows = [(self._interval_name, self._shown_interval)]
        caption = [f"{self._sided_test[0].upper()}{self._sided_test[1:]}: {self._p_and_alpha}."]
        if self.interval is None:
            rows = [("mean", None)]
            caption.append("This test gives no interval.")
        if folds:
            caption.append("Folds share training rows, so their dots are not independent.")
        if result.equivalence_interval is not None:
            rows.append((self._equivalence_name, ends(result.equivalence_interval)))
            caption.append(
                f"The band is the margin of {result.margin:g}; equivalence needs the "
                f"{self._equivalence_name} to lie inside it."
            )
        value = self.scale.difference(result.difference)
        return DifferenceChart(
            title=self.headline(),
            axis_label=self.axis_label,
            caption=" ".join(caption),
            folds=folds,
            estimates=[
                Estimate(label, result.difference, it, self.scale.interval(it) if it else value)
                for label, it in rows
            ],
            margin=result.margin,
            favoured=self.favoured,
        )

    @property
    def axis_label(self) -> str:
        """What a plot of the difference has on its axis."""
        return f"{self.result.metric} of {self.first} minus that of {self.second}"

    @property
    def favoured(self) -> tuple[str, str]:
        """The models that a negative and a positive difference favour."""
        names = self.first, self.second
        return (names[1], names[0]) if self.result.higher_is_better else names

    def testing_sentences(self, cited_test: str) -> list[str]:
        """Return the sentences of a methods section that give the test and its level."""
        result = self.result
        sided = "two-sided"
        if result.alternative != "two-sided":
            sided = f"one-sided, for the alternative that {self.first} is {result.alternative},"
        sentences = [
            f"{self.first} and {self.second} were compared by {cited_test}.",
            f"The test was {sided} at a significance level of {result.alpha:g}.",
        ]
        if result.margin is not None:
            sentences.append(
                f"Equivalence within a margin of {result.margin:g} was judged by two one-sided "
                f"tests at that level ({cite.SCHUIRMANN})."
            )
        return sentences

    def _equivalence(self) -> str:
        result = self.result
        finding = f"equivalence {'shown' if result.verdict == 'equivalent' else 'not shown'}"
        interval = ends(result.equivalence_interval)
        if interval is None:
            return finding
        return f"{finding} ({self._equivalence_name}: {self.scale.interval(interval)})"

    @property
    def _p_and_alpha(self) -> str:
        result = self.result
        return f"{numbers.p_equals(result.pvalue, result.alpha)} (alpha = {result.alpha:g})"

    @property
    def _sided_test(self) -> str:
        if self.result.alternative == "two-sided":
            return f"{self.test_name}, two-sided"
        return f"{self.test_name}, one-sided (is {self.first} {self.result.alternative}?)"

    @property
    def _interval_name(self) -> str:
        one_sided = self.result.alternative != "two-sided"
        return f"{'one-sided ' * one_sided}{numbers.level(self.result.alpha)} interval"

    @property
    def _equivalence_name(self) -> str:
        return f"{numbers.level(2 * self.result.alpha)} interval"

    @property
    def _shown_interval(self) -> Ends | None:
        """The interval, with an untested end left open rather than at the metric's limit."""
        result = self.result
        if self.interval is None or result.alternative == "two-sided":
            return self.interval
        low, high = self.interval
        looks_up = (result.alternative == "better") == result.higher_is_better
        return (low, inf) if looks_up else (-inf, high)
