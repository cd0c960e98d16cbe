"""Many models in order, with a test for each pair and the groups that no test splits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.data.labels import listing
from foldwise.results.grouping import MOST_GROUPS, consecutive_groups, maximal_groups
from foldwise.results.presentable import Presentable
from foldwise.stats import Interval, multiplicity
from foldwise.stats.inputs import check_fraction
from foldwise.stats.ranks import rank_rows

if TYPE_CHECKING:
    from foldwise.results.evaluation import Evaluation


@dataclass(frozen=True)
class PairTest:
    """One test of two models, before any adjustment.

    Attributes
    ----------
    first, second : str
        The models' names.
    difference : float
        The first model's value minus the second's, in the metric's own units.
    pvalue : float
        The two-sided p-value.
    interval : Interval or None
        The interval for `difference` at level 1 - alpha, if the test has one.
    names_a_winner : bool
        False if the test's statistic points against `difference`.
    """

    first: str
    second: str
    difference: float
    pvalue: float
    interval: Interval | None = None
    names_a_winner: bool = True


@dataclass(frozen=True, slots=True)
class Pair:
    """What a ranking says about two models.

    Attributes
    ----------
    first, second : str
        The models' names.
    difference : float
        The first model's mean minus the second's, in the metric's own units.
    raw_pvalue, pvalue : float
        The two-sided p-value before and after adjustment.
    significant : bool
        Whether the adjusted p-value is below alpha.
    winner : str or None
        The better model, if the pair is significant.
    interval : Interval or None
        The unadjusted interval for `difference` at level 1 - alpha, if the test has one.
    wins, ties, losses : int or None
        Across data sets: on how many the first model is better, equal and worse.
    sign_pvalue : float or None
        Across data sets: the unadjusted two-sided p-value of the sign test.
    """

    first: str
    second: str
    difference: float
    raw_pvalue: float
    pvalue: float
    significant: bool
    winner: str | None
    interval: Interval | None = None
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    sign_pvalue: float | None = None

    def swapped(self) -> Pair:
        """Return the same facts, said of the second model."""
        interval = self.interval and Interval(-self.interval.high, -self.interval.low)
        return replace(
            self,
            first=self.second,
            second=self.first,
            difference=0.0 - self.difference,
            interval=interval,
            wins=self.losses,
            losses=self.wins,
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Ranking(Presentable):
    """Models in order, with adjusted tests between them.

    Attributes
    ----------
    names : tuple of str
        The models, best first. Tied models are in alphabetical order.
    pairs : tuple of Pair
        Every tested pair, each with the model that comes earlier in `names` first.
    groups : tuple of tuple of str
        The maximal sets in which every pair was tested and none is significant. They can overlap,
        need not be consecutive in `names`, and can hold a single model.
    best : tuple of str
        The models that were not found worse than the first. With a control, those that lost none
        of the comparisons made.
    test : str
        The name of the pairwise test.
    control : str or None
        The model that each other one was compared with, or None for all pairs.
    adjustment : str
        The method of `stats.adjust`, or "nemenyi".
    alpha : float
        The level for the adjusted p-values.
    metric : str
        The name of what was measured.
    higher_is_better : bool
        The metric's direction.
    notes : tuple of str
        Caveats to read before reporting the result.
    """

    names: tuple[str, ...]
    pairs: tuple[Pair, ...]
    groups: tuple[tuple[str, ...], ...]
    best: tuple[str, ...]
    test: str
    control: str | None
    adjustment: str
    alpha: float
    metric: str
    higher_is_better: bool
    notes: tuple[str, ...]

    def pair(self, a: str, b: str) -> Pair:
        """Return the comparison of models `a` and `b`, said of `a`."""
        a, b = find_model(a, self.names, "a"), find_model(b, self.names, "b")
        if (a, b) in self._by_names:
            return self._by_names[a, b]
        if (b, a) in self._by_names:
            return self._by_names[b, a].swapped()
        if a == b:
            raise ValueError(f"a and b must be two different models, but both are {a!r}.")
        raise ValueError(
            f"{a!r} and {b!r} were each compared only with the control, {self.control!r}. "
            "Use control=None to test all pairs."
        )

    def pvalue(self, a: str, b: str) -> float:
        """Return the adjusted two-sided p-value for models `a` and `b`."""
        return self.pair(a, b).pvalue

    @cached_property
    def _by_names(self) -> dict[tuple[str, str], Pair]:
        return {(pair.first, pair.second): pair for pair in self.pairs}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class OneDataSetRanking(Ranking):
    """A `Ranking` of many models on one data set.

    Attributes
    ----------
    estimates : dict of str to float
        Each model's value of the metric, best first.
    intervals : dict of str to Interval
        Each estimate's interval at level 1 - alpha. Two can overlap for a significant pair, as the
        tests are paired.
    evaluation : Evaluation or None
        The stored cross-validation, if there was one.
    """

    estimates: dict[str, float]
    intervals: dict[str, Interval]
    evaluation: Evaluation | None = None


def rank_on_one_data_set(
    estimates: Mapping[str, float],
    intervals: Mapping[str, Interval],
    tests: Sequence[PairTest],
    *,
    test: str,
    metric: str,
    higher_is_better: bool,
    control: str | None = None,
    adjust: str | None = "holm",
    alpha: float = 0.05,
    notes: Sequence[str] = (),
    evaluation: Evaluation | None = None,
) -> OneDataSetRanking:
    """Order the models and adjust `tests`, which holds one entry for each of `pairs_to_test`."""
    control, adjustment = check_family(list(estimates), control, adjust, alpha)
    sign = -1 if higher_is_better else 1
    ranks = rank_rows(sign * np.array([list(estimates.values())], dtype=np.float64))[0]
    names = best_first(list(estimates), ranks.tolist())
    place = {name: position for position, name in enumerate(names)}
    adjusted = multiplicity.adjust([raw.pvalue for raw in tests], adjustment).tolist()
    pairs = []
    for raw, pvalue in zip(tests, adjusted, strict=True):
        significant = bool(pvalue < alpha)
        leader = raw.first if sign * raw.difference < 0 else raw.second
        winner = leader if significant and raw.difference and raw.names_a_winner else None
        pair = Pair(
            raw.first, raw.second, raw.difference, raw.pvalue, pvalue, significant, winner,
            raw.interval,
        )  # fmt: skip
        pairs.append(pair if place[pair.first] < place[pair.second] else pair.swapped())
    pairs.sort(key=lambda pair: (place[pair.first], place[pair.second]))
    if any(_interval_disagrees(pair) for pair in pairs):
        notes = (
            *notes,
            "Intervals are not adjusted for the number of pairs, so one can exclude zero for a "
            "pair that is not significant.",
        )
    return OneDataSetRanking(
        **conclusions(names, pairs, control, adjustment, notes),
        test=test,
        alpha=alpha,
        metric=metric,
        higher_is_better=higher_is_better,
        estimates={name: float(estimates[name]) for name in names},
        intervals={name: intervals[name] for name in names},
        evaluation=evaluation,
    )


def pairs_to_test(names: Sequence[str], control: str | None = None) -> list[tuple[str, str]]:
    """Return all pairs of `names`, or those that include `control`, each in the order given."""
    control = None if control is None else find_model(control, names, "control")
    return [pair for pair in combinations(names, 2) if control is None or control in pair]


def check_family(
    names: Sequence[str], control: str | None, adjust: str | None, alpha: float
) -> tuple[str | None, str]:
    """Check the options of a family of tests; return the names of its control and adjustment."""
    check_fraction(alpha, "alpha", 0.05)
    if len(names) < 2:
        raise ValueError(f"A ranking needs at least 2 models, but there is only {list(names)}.")
    adjustment = multiplicity.adjustment_name(adjust, "adjust")
    if control is None:
        return None, adjustment
    if adjustment == "shaffer":
        raise ValueError(
            f'adjust="shaffer" needs all pairs, but control is {control!r}. Use adjust="holm".'
        )
    return find_model(control, names, "control"), adjustment


def find_model(name: object, names: Sequence[str], argument: str) -> str:
    """Return the entry of `names` that `name` refers to, or refuse it."""
    if str(name) not in names:
        raise ValueError(f"{argument} must be one of {listing(names)}, but it is {name!r}.")
    return str(name)


def best_first(names: Sequence[str], ranks: Sequence[float]) -> tuple[str, ...]:
    """Order names by rank. Ties go by name, so the order of the input has no effect."""
    return tuple(name for _, name in sorted(zip(ranks, names, strict=True)))


def conclusions(
    names: tuple[str, ...],
    pairs: Sequence[Pair],
    control: str | None,
    adjustment: str,
    notes: Sequence[str],
) -> dict[str, Any]:
    """Return the fields of a `Ranking` that follow from its adjusted pairs."""
    place = {name: position for position, name in enumerate(names)}
    alike, beaten = [0] * len(names), set()
    for pair in pairs:
        if not pair.significant:
            alike[place[pair.first]] |= 1 << place[pair.second]
            alike[place[pair.second]] |= 1 << place[pair.first]
        elif pair.winner is not None and (control is not None or pair.winner == names[0]):
            beaten.add(pair.second if pair.winner == pair.first else pair.first)
    remarks = [*notes, *_family_notes(len(pairs), control, adjustment)]
    groups = maximal_groups(alike)
    if groups is None:
        groups = consecutive_groups(alike)
        remarks.append(
            f"The models form too many overlapping groups to list (the limit is {MOST_GROUPS}), "
            "so groups holds only runs of models that are consecutive in the ranking."
        )
    return {
        "names": names,
        "pairs": tuple(pairs),
        "groups": tuple(tuple(names[i] for i in group) for group in groups),
        "best": tuple(name for name in names if name not in beaten),
        "control": control,
        "adjustment": adjustment,
        "notes": tuple(dict.fromkeys(remarks)),
    }


def _family_notes(n_pairs: int, control: str | None, adjustment: str) -> list[str]:
    notes = []
    if n_pairs > 1 and control is not None:
        notes.append(
            f"Each model was compared only with {control!r}. Nothing was tested between the "
            "others, so they were found neither different nor alike, and the best set leaves out "
            "only the models that lost a comparison."
        )
    if n_pairs > 1 and adjustment == "none":
        notes.append(
            f"The {n_pairs} p-values are not adjusted, so the chance of at least one false finding "
            "is above alpha."
        )
    if n_pairs > 1 and adjustment == "benjamini-hochberg":
        notes.append(
            "Benjamini-Hochberg bounds the expected share of false findings, not the chance of any."
        )
    return notes


def _interval_disagrees(pair: Pair) -> bool:
    if pair.significant or pair.interval is None or pair.pvalue == pair.raw_pvalue:
        return False
    return bool(pair.interval.low > 0 or pair.interval.high < 0)
