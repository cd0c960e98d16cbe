"""Rank models from scores that the user already has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.data.score_table import read_score_table
from foldwise.results.across_data_sets import ManyDataSetsRanking, rank_across_data_sets


def rank(
    table: Any,
    *,
    higher_is_better: bool,
    posthoc: str = "wilcoxon",
    control: str | None = None,
    adjust: str | None = None,
    alpha: float = 0.05,
    metric: str | None = None,
    names: Sequence[str] | None = None,
    data_sets: Sequence[str] | None = None,
    model_column: str | None = None,
    data_set_column: str | None = None,
    score_column: str | None = None,
) -> ManyDataSetsRanking:
    """Rank models by their scores on many data sets, and test which of them differ.

    The data sets must be independent of each other. Folds of one data set are not; for those, use
    `Evaluation.compare_all`.

    Parameters
    ----------
    table : array_like, mapping or frame
        One score for each model on each data set, as any of these:

        - a matrix, or a wide frame, with a row for each data set and a column for each model;
        - a long frame, or a list of records, with columns for the model, data set and score;
        - a mapping from each model to its scores, as a list or as a mapping by data set.
    higher_is_better : bool
        True for scores such as accuracy, False for losses such as the error rate.
    posthoc : {"wilcoxon", "nemenyi", "bonferroni-dunn", "mean-rank"}
        The pairwise test. The last three compare mean ranks: all pairs; each model with
        `control`; or either, with the adjustment of your choice.
    control : str, optional
        Compare each model with this one only. Choose it before seeing the scores.
    adjust : str, optional
        A method of `stats.adjust`, "holm" by default. "nemenyi" and "bonferroni-dunn" make their
        own adjustment.
    alpha : float
        The level for the adjusted p-values.
    metric : str, optional
        What to call the scores. By default, the name of a long table's score column.
    names : sequence of str, optional
        The names of a matrix's columns. For a table that has names, the models to keep.
    data_sets : sequence of str, optional
        The names of the rows, in order.
    model_column, data_set_column, score_column : str, optional
        The roles of a frame's columns, where their headings do not make them plain. A frame with
        a row for each model and a column for each data set needs `model_column`.

    Returns
    -------
    ManyDataSetsRanking
        The order, Friedman's test, the adjusted pairwise tests and the groups they leave.

    Examples
    --------
    >>> scores = {"tree": [0.81, 0.70, 0.92], "forest": [0.86, 0.74, 0.95]}
    >>> rank(scores, higher_is_better=True).names
    ('forest', 'tree')
    """
    if not isinstance(higher_is_better, bool | np.bool_):
        raise TypeError(f"higher_is_better must be True or False, but it is {higher_is_better!r}.")
    found = read_score_table(
        table,
        names=names,
        data_sets=data_sets,
        model_column=model_column,
        data_set_column=data_set_column,
        score_column=score_column,
    )
    return rank_across_data_sets(
        found.scores,
        found.models,
        found.data_sets,
        higher_is_better=bool(higher_is_better),
        metric=metric or found.metric or "score",
        posthoc=posthoc,
        control=control,
        adjust=adjust,
        alpha=alpha,
        notes=found.notes,
    )
