"""Statistical tests on plain arrays.

Every function takes losses, where lower is better, and `alternative` is said of model 1.
"""

from foldwise.stats.five_by_two import FiveByTwoResult, ftest_5x2, ttest_5x2
from foldwise.stats.guarded import ttest_guarded
from foldwise.stats.inference import Interval, Posterior, TTestResult, ttest_from_estimate
from foldwise.stats.multiplicity import adjust
from foldwise.stats.repeated_cv import bayes_correlated, ttest_10x10, ttest_corrected, ttest_kfold

__all__ = [
    "FiveByTwoResult",
    "Interval",
    "Posterior",
    "TTestResult",
    "adjust",
    "bayes_correlated",
    "ftest_5x2",
    "ttest_5x2",
    "ttest_10x10",
    "ttest_corrected",
    "ttest_from_estimate",
    "ttest_guarded",
    "ttest_kfold",
]
