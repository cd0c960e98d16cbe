"""Put each kind of result into words, tables and charts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from foldwise.presentation.description import Description
from foldwise.presentation.descriptions.comparison import DescribedComparison
from foldwise.presentation.descriptions.evaluation import DescribedEvaluation
from foldwise.presentation.descriptions.holdout import DescribedHoldout, DescribedHoldoutRanking
from foldwise.presentation.descriptions.many_data_sets import DescribedManyDataSets
from foldwise.presentation.descriptions.one_data_set import DescribedOneDataSet
from foldwise.results.across_data_sets import ManyDataSetsRanking
from foldwise.results.comparison import Comparison
from foldwise.results.evaluation import Evaluation
from foldwise.results.holdout import HoldoutComparison, HoldoutRanking
from foldwise.results.ranking import OneDataSetRanking

_DESCRIPTIONS: dict[type, Callable[[Any], Description]] = {
    Comparison: DescribedComparison,
    Evaluation: DescribedEvaluation,
    HoldoutComparison: DescribedHoldout,
    HoldoutRanking: DescribedHoldoutRanking,
    ManyDataSetsRanking: DescribedManyDataSets,
    OneDataSetRanking: DescribedOneDataSet,
}


def describe(result: object) -> Description:
    """Return the description of any result."""
    for kind in type(result).__mro__:
        if kind in _DESCRIPTIONS:
            return _DESCRIPTIONS[kind](result)
    raise TypeError(f"There is no description of a {type(result).__name__}.")
