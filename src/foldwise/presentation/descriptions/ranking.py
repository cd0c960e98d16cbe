"""What every ranking says: who leads, which pairs differ and which groups remain."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from math import isclose
from string import ascii_letters
from typing import Any, Generic, NamedTuple, TypeVar

from foldwise.presentation import numbers
from foldwise.presentation import references as cite
from foldwise.presentation.charts import Cell, Finding, PairsChart
from foldwise.presentation.description import Column, Description, Table
from foldwise.presentation.descriptions.phrases import direction, ends, interval_fields
from foldwise.results.ranking import Pair, Ranking

Result = TypeVar("Result", bound=Ranking)

_ADJUSTMENTS = {
    "holm": ("Holm's adjustment", cite.HOLM),
    "bonferroni": ("Bonferroni's adjustment", cite.DUNN),
    "hochberg": ("Hochberg's adjustment", cite.HOCHBERG),
    "shaffer": ("Shaffer's adjustment", cite.SHAFFER),
    "benjamini-hochberg": ("the Benjamini-Hochberg adjustment", cite.BENJAMINI),
}


class Omnibus(NamedTuple):
    """A test of whether the models differ at all."""

    name: str
    statistic: str
    pvalue: float


class DescribedRanking(Description, Generic[Result]):
    """The order, the pairs and the groups. `standing` is the figure that sets the order."""

    def __init__(
        self, result: Result, test_name: str, standing: Mapping[str, float], scale: numbers.Scale
    ) -> None:
        self.result, self.test_name, self.scale = result, test_name, scale
        self._standing = standing

    @abstractmethod
    def design_facts(self) -> list[tuple[str, str]]:
        """Return the lines that say what the models were tested on."""

    @abstractmethod
    def own_figures(self) -> tuple[list[Column], list[dict[str, Any]]]:
        """Return each model's name and own figures, as columns and as records."""

    @abstractmethod
    def pair_details(self) -> list[Column]:
        """Return the columns that follow the difference in the table of pairs."""

    def omnibus(self) -> Omnibus | None:
        """Return the test of whether the models differ at all, if there was one."""
        return None

    def headline(self) -> str:
        result, omnibus = self.result, self.omnibus()
        leader, others = result.names[0], result.names[1:]
        if result.control is not None:
            findings = [
                finding(self._versus(name)) for name in result.names if name != result.control
            ]
            return (
                f"Of {numbers.count(len(others), 'model')} tested against {result.control}, "
                f"{findings.count('better') or 'none'} did significantly better and "
                f"{findings.count('worse') or 'none'} significantly worse."
            )
        if not any(pair.significant for pair in result.pairs):
            if omnibus is not None and omnibus.pvalue < result.alpha:
                return f"{omnibus.name} finds a difference, but no single pair is significant."
            return "Inconclusive: no model was shown to be better than another."
        tied = isclose(self._standing[leader], self._standing[others[0]], rel_tol=1e-12)
        opening = f"{leader} {'ties for' if tied else 'ranks'} first"
        n_beaten = sum(result.pair(leader, name).winner == leader for name in others)
        if not n_beaten:
            return f"{opening}, but is not significantly better than any other model."
        beaten = f"{n_beaten} of the {len(others)} other models"
        if n_beaten == len(others):
            beaten = others[0] if n_beaten == 1 else "every other model"
        return f"{opening} and is significantly better than {beaten}."

    def facts(self) -> list[tuple[str, str]]:
        result, omnibus = self.result, self.omnibus()
        facts = [("metric", f"{result.metric}, {direction(result.higher_is_better)}")]
        if omnibus is not None:
            p = numbers.p_equals(omnibus.pvalue, result.alpha)
            facts.append(("overall", f"{omnibus.name}: {omnibus.statistic}, {p}"))
        n_significant = sum(pair.significant for pair in result.pairs)
        pairs = f"{n_significant} of {len(result.pairs)} significant (alpha = {result.alpha:g})"
        return [*facts, ("test", self.procedure), ("pairs", pairs), *self.design_facts()]

    def notes(self) -> Sequence[str]:
        return self.result.notes

    def data(self) -> dict[str, Any]:
        result = self.result
        settings = ("metric", "higher_is_better", "test", "adjustment", "alpha", "control")
        return {
            **{key: getattr(result, key) for key in (*settings, "names", "best", "groups")},
            "models": self.models_table().records,
            "pairs": [_pair_record(pair) for pair in result.pairs],
        }

    @property
    def procedure(self) -> str:
        """The pairwise test and its adjustment, in a few words."""
        adjustment = self.result.adjustment
        if self.result.test in ("nemenyi", "bonferroni-dunn"):
            return f"{self.test_name}, two-sided"
        adjusted = "no adjustment" if adjustment == "none" else _ADJUSTMENTS[adjustment][0]
        return f"{self.test_name}, two-sided, with {adjusted}"

    @property
    def procedure_sentence(self) -> str:
        """The procedure and its level, for a caption."""
        return f"{self.procedure[0].upper()}{self.procedure[1:]}, alpha = {self.result.alpha:g}."

    def testing_sentences(self, cited_test: str) -> list[str]:
        """Return the sentences of a methods section that give the pairwise tests."""
        result = self.result
        which = "Each pair of models was compared"
        if result.control is not None:
            which = f"Each other model was compared with the control, {result.control},"
        adjusted = ""
        if result.adjustment == "none":
            adjusted = ", with no adjustment for multiple comparisons"
        elif result.adjustment in _ADJUSTMENTS:
            name, work = _ADJUSTMENTS[result.adjustment]
            adjusted = f", with {name} for {numbers.count(len(result.pairs), 'test')} ({work})"
        return [
            f"{which} by {cited_test}.",
            f"Tests were two-sided at a significance level of {result.alpha:g}{adjusted}.",
        ]

    def models_table(self) -> Table:
        """Return a row for each model, with its test against the control or else the leader."""
        result, (columns, records) = self.result, self.own_figures()
        against = self._reference
        pairs = [None if name == against else self._versus(name) for name in result.names]
        pvalues = [numbers.pvalue(it.pvalue, result.alpha) if it else "" for it in pairs]
        columns.append(Column(self._p_name, pvalues))
        key = f"Each p is against {against}."
        if result.control is not None:
            findings = [finding(it) if it else "control" for it in pairs]
            columns.append(Column("finding", findings, numeric=False))
        elif len(result.groups) <= len(ascii_letters):
            lettered = list(zip(ascii_letters, result.groups, strict=False))
            letters = [
                "".join(letter for letter, group in lettered if name in group)
                for name in result.names
            ]
            columns.append(Column("groups", letters, numeric=False))
            key += " Models that share a letter were not shown to differ."
        for record, pair in zip(records, pairs, strict=True):
            record["against"], record["pvalue"] = against, pair and pair.pvalue
            record["best"] = record["model"] in result.best
        return Table(f"{len(result.names)} models, best first", columns, records, key)

    def pairs_table(self) -> Table:
        """Return a row for each tested pair."""
        pairs, alpha = self.result.pairs, self.result.alpha
        columns = [
            Column("first", [pair.first for pair in pairs], numeric=False),
            Column("second", [pair.second for pair in pairs], numeric=False),
            Column("difference", [self.scale.number(pair.difference) for pair in pairs]),
            *self.pair_details(),
            Column(self._p_name, [numbers.pvalue(pair.pvalue, alpha) for pair in pairs]),
            Column("finding", [finding(pair) for pair in pairs], numeric=False),
        ]
        key = f"Differences in mean {self.result.metric} and findings are said of the first model."
        return Table("Pairwise tests", columns, [_pair_record(pair) for pair in pairs], key)

    def pairs_chart(self) -> PairsChart:
        """Return the matrix of differences and p-values."""
        result = self.result
        place = {name: position for position, name in enumerate(result.names)}
        cells = {
            (place[pair.first], place[pair.second]): Cell(
                self.scale.number(pair.difference),
                numbers.pvalue(pair.pvalue, result.alpha),
                finding(pair),
            )
            for tested in result.pairs
            for pair in (tested, tested.swapped())
            if result.control in (None, pair.second)
        }
        return PairsChart(
            title=self.headline(),
            axis_label=f"{result.metric} of the row minus that of the column "
            f"({direction(result.higher_is_better)})",
            caption=f"Below each difference is its {self._p_name}-value. {self.procedure_sentence}",
            names=result.names,
            columns=sorted({column for _, column in cells}),
            cells=cells,
        )

    def _versus(self, name: str) -> Pair:
        return self.result.pair(name, self._reference)

    @property
    def _reference(self) -> str:
        return self.result.names[0] if self.result.control is None else self.result.control

    @property
    def _p_name(self) -> str:
        return "p" if self.result.adjustment == "none" else "adjusted p"


def finding(pair: Pair) -> Finding:
    """Return what a pair's test shows about its first model."""
    if pair.winner is not None:
        return "better" if pair.winner == pair.first else "worse"
    return "different" if pair.significant else "inconclusive"


def _pair_record(pair: Pair) -> dict[str, Any]:
    record: dict[str, Any] = {key: getattr(pair, key) for key in ("first", "second", "difference")}
    if pair.wins is None:
        record |= interval_fields(ends(pair.interval))
    else:
        record |= {key: getattr(pair, key) for key in ("wins", "ties", "losses", "sign_pvalue")}
    return record | {
        key: getattr(pair, key) for key in ("raw_pvalue", "pvalue", "significant", "winner")
    }
