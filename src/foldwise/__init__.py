"""Is this classifier really better than that one?

`compare` tests two models from any frameworks on the same cross-validation folds, and returns a
verdict, an effect size and an interval.
"""

from foldwise import matlab, stats, testing
from foldwise.api.benchmark import benchmark
from foldwise.api.compare import compare, evaluate
from foldwise.api.holdout import compare_holdout
from foldwise.api.rank import rank
from foldwise.dispatch import as_classifier
from foldwise.errors import FoldwiseWarning, WorkerDiedError
from foldwise.folds import Folds
from foldwise.metrics import Metric
from foldwise.protocol import Classifier, FitContext, TrainingFold
from foldwise.results.comparison import Comparison
from foldwise.results.evaluation import Evaluation, load
from foldwise.results.ranking import Ranking

__all__ = [
    "Classifier",
    "Comparison",
    "Evaluation",
    "FitContext",
    "Folds",
    "FoldwiseWarning",
    "Metric",
    "Ranking",
    "TrainingFold",
    "WorkerDiedError",
    "as_classifier",
    "benchmark",
    "compare",
    "compare_holdout",
    "evaluate",
    "load",
    "matlab",
    "rank",
    "stats",
    "testing",
]
