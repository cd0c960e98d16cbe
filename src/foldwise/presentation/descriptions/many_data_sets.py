"""Describe models ranked across data sets."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from foldwise.presentation import numbers
from foldwise.presentation import references as cite
from foldwise.presentation.charts import Chart, Estimate, RanksChart, SegmentsChart
from foldwise.presentation.description import Column, Table
from foldwise.presentation.descriptions import cross_validation as cv
from foldwise.presentation.descriptions.phrases import direction, software
from foldwise.presentation.descriptions.ranking import DescribedRanking, Omnibus
from foldwise.presentation.names import in_words
from foldwise.results.across_data_sets import ManyDataSetsRanking

_POSTHOC = {
    "wilcoxon": ("Wilcoxon signed-rank test", f"{cite.WILCOXON}; {cite.BENAVOLI_RANKS}"),
    "nemenyi": ("Nemenyi test", f"{cite.NEMENYI}; {cite.DEMSAR}"),
    "bonferroni-dunn": ("Bonferroni-Dunn test", f"{cite.DUNN}; {cite.DEMSAR}"),
    "mean-rank": ("z test of mean ranks", f"{cite.DEMSAR}"),
}
_FRIEDMAN_P = {
    "exact": "an exact p-value",
    "permutation": "a p-value from random permutations",
    "F": f"the p-value of the F approximation ({cite.IMAN})",
}
_RANK_AXIS = "mean rank (1 is best)"
_MOST_GROUPS_DRAWN = 40


class DescribedManyDataSets(DescribedRanking[ManyDataSetsRanking]):
    """A `ManyDataSetsRanking`."""

    def __init__(self, result: ManyDataSetsRanking) -> None:
        means = result.means.values()
        scale = numbers.Scale.of(means, [max(means) - min(means)])
        super().__init__(result, _POSTHOC[result.test][0], result.mean_ranks, scale)

    def omnibus(self) -> Omnibus:
        test = self.result.friedman
        if test.method == "F":
            statistic = numbers.statistic("F", test.statistic, test.df)
            return Omnibus("Friedman's test", f"Iman-Davenport {statistic}", test.pvalue)
        statistic = numbers.statistic("chi2", test.chi2)
        return Omnibus(f"Friedman's {test.method} test", statistic, test.pvalue)

    def facts(self) -> list[tuple[str, str]]:
        facts = super().facts()
        if self.result.uses_critical_difference:
            critical = f"{self.result.critical_difference:.2f} in mean rank"
            facts.insert(-1, ("critical difference", critical))
        return facts

    def design_facts(self) -> list[tuple[str, str]]:
        design = f"{len(self.result.data_sets):,} data sets"
        return [("design", f"{design}, each by {self._runs}" if self._runs else design)]

    def own_figures(self) -> tuple[list[Column], list[dict[str, Any]]]:
        result = self.result
        columns = [
            Column("model", result.names, numeric=False),
            Column("mean rank", [f"{rank:.2f}" for rank in result.mean_ranks.values()]),
            Column(f"mean {result.metric}", list(map(self.scale.number, result.means.values()))),
        ]
        return columns, [
            {"model": name, "mean_rank": result.mean_ranks[name], "mean": result.means[name]}
            for name in result.names
        ]

    def pair_details(self) -> list[Column]:
        records = [f"{pair.wins} / {pair.ties} / {pair.losses}" for pair in self.result.pairs]
        return [Column("wins / ties / losses", records)]

    def tables(self) -> Mapping[str, Callable[[], Table]]:
        return {"models": self.models_table, "pairs": self.pairs_table, "scores": self._scores}

    def charts(self) -> Mapping[str, Callable[[], Chart]]:
        return {
            "critical_difference": self._ranks_chart,
            "nemenyi": self._segments_chart,
            "pairs": self.pairs_chart,
        }

    def reported_charts(self) -> list[str]:
        decides = self.result.uses_critical_difference
        return [kind for kind in self.charts() if decides or kind != "nemenyi"]

    def methods(self) -> list[str]:
        result = self.result
        runs = list((result.evaluations or {}).values())
        name, works = _POSTHOC[result.test]
        return [
            f"{len(result.names)} models were ranked by {result.metric} "
            f"({direction(result.higher_is_better)}) on each of {len(result.data_sets):,} data "
            "sets, with ties sharing their ranks.",
            *([f"Each score is a mean over {self._runs}, on shared folds."] if runs else []),
            f"Friedman's test ({cite.FRIEDMAN}), corrected for ties and with "
            f"{_FRIEDMAN_P[result.friedman.method]}, tested whether the models differ at all.",
            *self.testing_sentences(f"the {name} ({works})"),
            software(runs[0].versions if runs else None),
        ]

    def data(self) -> dict[str, Any]:
        result = self.result
        own = ("critical_difference", "uses_critical_difference", "data_sets", "table", "ranks")
        designs = {
            title: cv.design_data(run, run.question.scoring)
            for title, run in (result.evaluations or {}).items()
        }
        return {
            **super().data(),
            **{key: getattr(result, key) for key in own},
            "friedman": vars(result.friedman),
            "designs": designs or None,
        }

    @property
    def _runs(self) -> str:
        """The cross-validations that the scores came from, if they are known."""
        runs = (self.result.evaluations or {}).values()
        designs = dict.fromkeys(cv.fold_design(run) for run in runs)
        seeds = in_words(list(dict.fromkeys(str(run.seed) for run in runs)))
        return f"{' or '.join(designs)} (seed {seeds})" if runs else ""

    def _scores(self) -> Table:
        result = self.result
        rows = []
        # Data sets can have scales of their own.
        for scores, ranks in zip(result.table.tolist(), result.ranks.tolist(), strict=True):
            scale = numbers.Scale.of(scores, [max(scores) - min(scores)])
            rows.append([f"{scale.number(s)} ({r:g})" for s, r in zip(scores, ranks, strict=True)])
        columns = [Column("data set", result.data_sets, numeric=False)]
        columns += map(Column, result.names, zip(*rows, strict=True))
        records = [
            {"data_set": title, "model": name}
            | {"score": result.table[row, column], "rank": result.ranks[row, column]}
            for row, title in enumerate(result.data_sets)
            for column, name in enumerate(result.names)
        ]
        return Table(
            f"The {result.metric} on each data set", columns, records, "Ranks are in brackets."
        )

    def _ranks_chart(self) -> RanksChart:
        result = self.result
        place = {name: position for position, name in enumerate(result.names)}
        groups = [[place[name] for name in group] for group in result.groups if len(group) > 1]
        drawn = sorted(sorted(groups, key=len, reverse=True)[:_MOST_GROUPS_DRAWN])
        caption = ["A bar joins models that were not shown to differ." if groups else ""]
        if any(max(group) - min(group) >= len(group) for group in drawn):
            caption.append("A dotted line joins only its dots, not the models that it passes.")
        if len(drawn) < len(groups):
            caption.append(f"Only the {len(drawn)} largest of {len(groups)} groups are drawn.")
        if result.control is not None:
            caption.append(f"Only pairs with {result.control} were tested.")
        ruler, size = None, result.critical_difference
        if result.uses_critical_difference and result.control is None:
            ruler = Estimate("CD", 1.0, (1.0, 1 + size), f"CD = {size:.2f}")
        elif result.uses_critical_difference and result.control is not None:
            centre = result.mean_ranks[result.control]
            text = f"CD = {size:.2f} to each side of the control"
            ruler = Estimate("CD", centre, (centre - size, centre + size), text)
        return RanksChart(
            title=self.headline(),
            axis_label=_RANK_AXIS,
            caption=" ".join([*caption, self.procedure_sentence]).strip(),
            labels=[f"{name} ({rank:.2f})" for name, rank in result.mean_ranks.items()],
            ranks=list(result.mean_ranks.values()),
            groups=drawn,
            ruler=ruler,
        )

    def _segments_chart(self) -> SegmentsChart:
        result, ranks, size = self.result, self.result.mean_ranks, self.result.critical_difference
        test = _POSTHOC["nemenyi" if result.control is None else "bonferroni-dunn"][0]
        whose = "each other" if result.control is None else f"that of {result.control}"
        guides = [ranks[result.names[0]] + size / 2]
        if result.control is not None:
            guides = [ranks[result.control] + side * size / 2 for side in (-1, 1)]
        title, warning = self.headline(), ""
        if not result.uses_critical_difference:
            title = f"For reference only: the {test}, which this ranking did not use"
            n_other = sum(
                (abs(ranks[pair.first] - ranks[pair.second]) > size) != pair.significant
                for pair in result.pairs
            )
            if n_other:
                warning = (
                    f"The segments show the {test}, which disagrees with this ranking's "
                    f"{self.test_name} on {numbers.count(n_other, 'pair')}."
                )
        return SegmentsChart(
            title=title,
            axis_label=_RANK_AXIS,
            caption=(
                f"Each segment is one critical difference long (CD = {size:.2f}). Those that do "
                f"not overlap {whose} differ by the {test} at alpha = {result.alpha:g}. {warning}"
            ).strip(),
            warning=warning,
            guides=guides,
            estimates=[
                Estimate(name, rank, (rank - size / 2, rank + size / 2), f"{rank:.2f}")
                for name, rank in ranks.items()
            ],
        )
