"""Rank models from their scores on many data sets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log2
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise import stats
from foldwise.results.ranking import (
    Pair,
    Ranking,
    best_first,
    check_family,
    conclusions,
    find_model,
    pairs_to_test,
)
from foldwise.stats import mean_ranks
from foldwise.stats.inputs import Floats, check_choice, finite_numbers
from foldwise.stats.ranks import rank_rows

if TYPE_CHECKING:
    from foldwise.results.evaluation import Evaluation

POSTHOC_TESTS = ("wilcoxon", "nemenyi", "bonferroni-dunn", "mean-rank")
_OWN_ADJUSTMENT = {"nemenyi": "nemenyi", "bonferroni-dunn": "bonferroni"}
# Pairs are tested this many cells at a time, so memory does not grow as models^2 x data sets.
_BLOCK = 1 << 15


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ManyDataSetsRanking(Ranking):
    """A `Ranking` of models by their mean rank over many data sets.

    Attributes
    ----------
    data_sets : tuple of str
        The data sets' names, in the order given.
    table, ranks : ndarray, shape (data sets, models)
        The scores in the metric's own units, and their ranks. Columns follow `names`.
    means, mean_ranks : dict of str to float
        Each model's mean score and mean rank, best first. Rank 1 is best.
    friedman : stats.FriedmanResult
        The test of whether the models differ at all. Its `mean_ranks` follow `names`.
    critical_difference : float
        Nemenyi's critical difference of mean ranks, or that of Bonferroni-Dunn with a control.
    uses_critical_difference : bool
        Whether `critical_difference` decides which pairs are significant. Otherwise it is given
        for reference only.
    evaluations : dict of str to Evaluation, or None
        Each data set's stored cross-validation, if the scores came from `benchmark`.
    """

    data_sets: tuple[str, ...]
    table: NDArray[np.floating[Any]]
    ranks: Floats
    means: dict[str, float]
    mean_ranks: dict[str, float]
    friedman: stats.FriedmanResult
    critical_difference: float
    uses_critical_difference: bool
    evaluations: dict[str, Evaluation] | None = None

    def bayes_signed_rank(
        self, a: str, b: str, margin: float = 0.01, rng: int | np.random.Generator | None = 0
    ) -> stats.Posterior:
        """Return the probabilities that model `a` is better than, equivalent to or worse than `b`.

        Parameters
        ----------
        a, b : str
            The models' names.
        margin : float
            The largest difference that does not matter in practice, in the units of `table`.
        rng : int, Generator or None
            The seed for the posterior draws.
        """
        losses = -self.table if self.higher_is_better else self.table
        first = self.names.index(find_model(a, self.names, "a"))
        second = self.names.index(find_model(b, self.names, "b"))
        return stats.bayes_signed_rank(losses[:, first], losses[:, second], margin, rng)


def check_posthoc(
    names: Sequence[str],
    n_data_sets: int,
    *,
    posthoc: str = "wilcoxon",
    control: str | None = None,
    adjust: str | None = None,
    alpha: float = 0.05,
) -> tuple[str | None, str]:
    """Check the options before any score exists; return the control's and adjustment's names."""
    check_choice(posthoc, "posthoc", POSTHOC_TESTS)
    if n_data_sets < 2:
        raise ValueError(
            f"A ranking across data sets needs at least 2 of them, but there are {n_data_sets}. "
            "For many models on one data set, use evaluate(...).compare_all()."
        )
    control, adjustment = check_family(names, control, adjust or "holm", alpha)
    own = _OWN_ADJUSTMENT.get(posthoc)
    if own is not None and adjust is not None and adjustment != own:
        raise ValueError(
            f'posthoc="{posthoc}" makes its own adjustment, but adjust is {adjust!r}. Leave adjust '
            'out, or use posthoc="mean-rank" to compare mean ranks with that adjustment.'
        )
    if posthoc == "nemenyi" and control is not None:
        raise ValueError(
            f'posthoc="nemenyi" compares all pairs, but control is {control!r}. '
            'Use posthoc="bonferroni-dunn".'
        )
    if posthoc == "bonferroni-dunn" and control is None:
        raise ValueError(
            'posthoc="bonferroni-dunn" compares each model with a control, but control is None. '
            'Name one, or use posthoc="nemenyi" for all pairs.'
        )
    return control, own or adjustment


def rank_across_data_sets(
    table: ArrayLike,
    names: Sequence[str],
    data_sets: Sequence[str],
    *,
    higher_is_better: bool,
    metric: str = "score",
    posthoc: str = "wilcoxon",
    control: str | None = None,
    adjust: str | None = None,
    alpha: float = 0.05,
    notes: Sequence[str] = (),
    evaluations: Mapping[str, Evaluation] | None = None,
) -> ManyDataSetsRanking:
    """Rank the models of `table`, which has a row for each data set and a column for each name.

    `adjust` is Holm's method by default, unless the post-hoc test has its own.
    """
    n, k = len(data_sets), len(names)
    control, adjustment = check_posthoc(
        names, n, posthoc=posthoc, control=control, adjust=adjust, alpha=alpha
    )
    scores = finite_numbers(table, "table")
    ranks = rank_rows(-scores if higher_is_better else scores)
    ordered = best_first(names, ranks.sum(axis=0).tolist())
    columns = [names.index(name) for name in ordered]
    scores, ranks = scores[:, columns], ranks[:, columns]
    scores.flags.writeable = ranks.flags.writeable = False
    means = scores.mean(axis=0, dtype=np.float64)
    friedman = stats.friedman(ranks)
    q = mean_ranks.critical_q(k, alpha, with_control=control is not None)

    tested = pairs_to_test(ordered, control)
    place = {name: position for position, name in enumerate(ordered)}
    first, second = np.array([(place[a], place[b]) for a, b in tested]).T
    losses = np.ascontiguousarray((-scores if higher_is_better else scores).T)
    found = _test_pairs(losses, ranks, first, second, posthoc, adjustment)
    found["difference"] = means[first] - means[second]
    pairs = _make_pairs(tested, found, alpha)

    remarks = [
        *notes,
        *_power_notes(n, k, len(pairs), posthoc, adjustment, alpha, q),
        *_reading_notes(pairs, friedman, posthoc, alpha, k),
    ]
    return ManyDataSetsRanking(
        **conclusions(ordered, pairs, control, adjustment, remarks),
        test=posthoc,
        alpha=alpha,
        metric=metric,
        higher_is_better=higher_is_better,
        data_sets=tuple(data_sets),
        table=scores,
        ranks=ranks,
        means=dict(zip(ordered, means.tolist(), strict=True)),
        mean_ranks=dict(zip(ordered, friedman.mean_ranks.tolist(), strict=True)),
        friedman=friedman,
        critical_difference=q * mean_ranks.rank_standard_error(n, k),
        uses_critical_difference=posthoc in _OWN_ADJUSTMENT,
        evaluations=None if evaluations is None else dict(evaluations),
    )


def _test_pairs(
    losses: NDArray[np.floating[Any]],
    ranks: Floats,
    first: NDArray[np.intp],
    second: NDArray[np.intp],
    posthoc: str,
    adjustment: str,
) -> dict[str, NDArray[Any]]:
    """Test the given pairs of rows of `losses`. "lead" is positive where the first is better."""
    step = max(1, _BLOCK // losses.shape[1])
    blocks = []
    for start in range(0, len(first), step):
        l1, l2 = losses[first[start : start + step]], losses[second[start : start + step]]
        signs = stats.sign_test(l1, l2)
        block = {"wins": signs.wins, "ties": signs.ties, "losses": signs.losses}
        block["sign_pvalue"] = signs.pvalue
        if posthoc == "wilcoxon":
            test = stats.wilcoxon(l1, l2)
            block["raw_pvalue"], block["lead"] = test.pvalue, test.r_minus - test.r_plus
        blocks.append(block)
    found = {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}
    if posthoc != "wilcoxon":
        found["lead"] = -mean_ranks.mean_rank_statistics(ranks)[first, second]
        found["raw_pvalue"] = mean_ranks.normal_pvalue(found["lead"])
    if posthoc == "nemenyi":
        found["pvalue"] = stats.nemenyi(ranks).pvalues[first, second]
    else:
        found["pvalue"] = stats.adjust(found["raw_pvalue"], adjustment)
    return found


def _make_pairs(
    tested: Sequence[tuple[str, str]], found: Mapping[str, NDArray[Any]], alpha: float
) -> list[Pair]:
    keys = ("lead", "difference", "raw_pvalue", "pvalue", "wins", "ties", "losses", "sign_pvalue")
    rows = zip(tested, *(found[key].tolist() for key in keys), strict=True)
    pairs = []
    for (a, b), lead, difference, raw, pvalue, *counts in rows:
        winner = (a if lead > 0 else b) if pvalue < alpha else None
        pairs.append(Pair(a, b, difference, raw, pvalue, winner is not None, winner, None, *counts))
    return pairs


def _power_notes(
    n: int, k: int, n_pairs: int, posthoc: str, adjustment: str, alpha: float, q: float
) -> list[str]:
    """Say so if not even a clean sweep of all `n` data sets could make a pair significant."""
    penalty = n_pairs if adjustment in ("holm", "bonferroni", "shaffer") else 1
    if posthoc == "wilcoxon":
        needed = floor(log2(2 * penalty / alpha)) + 1
    else:
        z = q if posthoc == "nemenyi" else mean_ranks.critical_q(2, alpha / penalty)
        needed = ceil((z * mean_ranks.rank_standard_error(1, k) / (k - 1)) ** 2)
    if n >= needed:
        return []
    return [
        f"With {n} data sets no pair can be significant at alpha = {alpha:g}, whatever the scores. "
        f"This test needs at least {needed}."
    ]


def _reading_notes(
    pairs: Sequence[Pair], friedman: stats.FriedmanResult, posthoc: str, alpha: float, k: int
) -> list[str]:
    notes = []
    if posthoc != "wilcoxon" and k > 2:
        notes.append(
            "A verdict from mean ranks on two models can change with the other models in the "
            'table. The raw p-values of posthoc="wilcoxon" depend on the pair alone.'
        )
    if friedman.pvalue >= alpha and any(pair.significant for pair in pairs):
        notes.append(
            f"Friedman's test finds no difference among the models (p = {friedman.pvalue:.3g}), "
            "though a pairwise test does. If your protocol requires it to reject first, report no "
            "pair as significant."
        )
    upsets = [pair for pair in pairs if pair.winner == pair.second]
    if upsets:
        notes.append(
            f"{upsets[0].second!r} beats {upsets[0].first!r} head to head, though its mean rank is "
            "no better. Read the pairs, not only the order."
        )
    return notes
