"""One result of each kind, with awkward names."""

import warnings
from functools import cache

import numpy as np

import foldwise as fw
from toys import NearestMean, blobs

NAMES = ["<b>x</b>", "a_b & 5%", "$x$ \\frac", "_two\nlines", "Лес"]
X, y = blobs(150, n_features=10, seed=1)
X = X + np.random.default_rng(0).normal(size=X.shape)


def compare(width1=10, width2=1, names=("wide", "narrow"), **options):
    return fw.compare(
        NearestMean(width1), NearestMean(width2), X, y, names=names, n_jobs=1, **options
    )


@cache
def evaluation():
    models = {name: NearestMean(width) for name, width in zip(NAMES, (10, 8, 5, 2, 1), strict=True)}
    return fw.evaluate(models, X, y, n_jobs=1)


def ranked(names=NAMES, **options):
    k = len(names)
    table = np.random.default_rng(0).normal(0.8 - 0.06 * np.arange(k) / k, 0.015, (15, k))
    return fw.rank(table, names=names, higher_is_better=True, **options)


def holdout(error_rates=(0.1, 0.2), **options):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 300)
    predictions = [np.where(rng.random(300) < rate, 1 - truth, truth) for rate in error_rates]
    return fw.compare_holdout(truth, *predictions, names=NAMES[: len(predictions)], **options)


class Oracle:
    """Reads the label from the first feature, and gives it or its opposite."""

    def __init__(self, right):
        self.right = right

    def fit(self, X, y, sample_weight=None):
        pass

    def predict(self, X):
        return np.where(self.right, X[:, 0], 1 - X[:, 0]).astype(int)

    def predict_scores(self, X):
        return np.eye(2)[self.predict(X)]


def zero_variance():
    with warnings.catch_warnings(action="ignore", category=fw.FoldwiseWarning):
        return fw.compare(Oracle(True), Oracle(False), y[:, None], y, test="corrected", n_jobs=1)


def benchmark():
    data_sets = {name: blobs(40, seed=seed) for seed, name in enumerate(NAMES[:3])}
    models = {"wide": NearestMean(), "narrow": NearestMean(1)}
    return fw.benchmark(models, data_sets, test="5x2F", n_jobs=1)


_MAKERS = {
    "comparison": lambda: evaluation().compare(*NAMES[2:4], margin=0.02),
    "one-sided": lambda: compare(metric="auc", alternative="better"),
    "5x2": lambda: compare(test="5x2F"),
    "identical": lambda: compare(3, 3, margin=0.01),
    "zero variance": zero_variance,
    "evaluation": evaluation,
    "stopped": lambda: compare().evaluation,
    "one data set": lambda: evaluation().compare_all(),
    "control": lambda: evaluation().compare_all(NAMES[2]),
    "wilcoxon": ranked,
    "nemenyi": lambda: ranked(posthoc="nemenyi"),
    "dunn": lambda: ranked(posthoc="bonferroni-dunn", control=NAMES[2]),
    "benchmark": benchmark,
    "holdout": lambda: holdout(margin=0.02),
    "holdout cost": lambda: holdout(cost=[[0, 1], [5, 0]], alternative="better"),
    "holdout auc": lambda: holdout(metric="auc"),
    "holdout ranking": lambda: holdout((0.1, 0.2, 0.3)),
}
KINDS = list(_MAKERS)


@cache
def specimen(kind):
    return _MAKERS[kind]()
