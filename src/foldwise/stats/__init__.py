"""Statistical tests on plain arrays.

Every function takes losses, where lower is better, and `alternative` is said of model 1.
"""

from foldwise.stats.auc import DeLongResult, delong
from foldwise.stats.bayesian import bayes_signed_rank
from foldwise.stats.binomial import error_interval
from foldwise.stats.costs import CostTestResult, cost_test
from foldwise.stats.discordant import CochranResult, McNemarResult, cochran_q, mcnemar
from foldwise.stats.five_by_two import FiveByTwoResult, ftest_5x2, ttest_5x2
from foldwise.stats.guarded import ttest_guarded
from foldwise.stats.inference import Interval, Posterior, TTestResult, ttest_from_estimate
from foldwise.stats.mean_ranks import MeanRankResult, bonferroni_dunn, nemenyi
from foldwise.stats.multiplicity import adjust
from foldwise.stats.omnibus import FriedmanResult, friedman
from foldwise.stats.repeated_cv import bayes_correlated, ttest_10x10, ttest_corrected, ttest_kfold
from foldwise.stats.signed_rank import SignTestResult, WilcoxonResult, sign_test, wilcoxon

__all__ = [
    "CochranResult",
    "CostTestResult",
    "DeLongResult",
    "FiveByTwoResult",
    "FriedmanResult",
    "Interval",
    "McNemarResult",
    "MeanRankResult",
    "Posterior",
    "SignTestResult",
    "TTestResult",
    "WilcoxonResult",
    "adjust",
    "bayes_correlated",
    "bayes_signed_rank",
    "bonferroni_dunn",
    "cochran_q",
    "cost_test",
    "delong",
    "error_interval",
    "friedman",
    "ftest_5x2",
    "mcnemar",
    "nemenyi",
    "sign_test",
    "ttest_5x2",
    "ttest_10x10",
    "ttest_corrected",
    "ttest_from_estimate",
    "ttest_guarded",
    "ttest_kfold",
    "wilcoxon",
]
