"""Small data and framework-free classifiers for the tests."""

import numpy as np


def blobs(n=120, n_classes=2, n_features=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % n_classes)
    centres = rng.normal(size=(n_classes, n_features))
    return centres[y] + rng.normal(size=(n, n_features)), y


class NearestMean:
    """A softmax of distances to the class means, over the first `width` features."""

    def __init__(self, width=None):
        self.width = width

    def fit(self, X, y, sample_weight=None):
        X = np.asarray(X, dtype=float)[:, : self.width]
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.classes = np.unique(y)
        self.means = np.array([np.average(X, 0, weights * (y == c)) for c in self.classes])

    def distances(self, X):
        return ((np.asarray(X, dtype=float)[:, None, : self.width] - self.means) ** 2).sum(axis=2)

    def predict_scores(self, X):
        odds = np.exp(-self.distances(X) / 2)
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes[self.distances(X).argmin(axis=1)]


class Margins(NearestMean):
    score_kind = "margin"

    def predict_scores(self, X):
        distances = self.distances(X)
        return distances.mean(axis=1, keepdims=True) - distances


class Constant:
    """Predicts the first class, whatever the features are."""

    def fit(self, X, y, sample_weight=None):
        self.classes = np.unique(y)

    def predict(self, X):
        return np.repeat(self.classes[:1], np.shape(X)[0] if hasattr(X, "shape") else len(X))

    def predict_scores(self, X):
        return np.full((len(self.predict(X)), len(self.classes)), 1 / len(self.classes))


class NeverFitted(Constant):
    """Shows that bad input is refused before any fit."""

    def fit(self, X, y, sample_weight=None):
        raise AssertionError("a model was fitted")


def spy():
    """Return a model, and the list to which its copies add what `fit` receives."""
    calls = []

    class Spy(Constant):
        def fit(self, X, y, sample_weight=None):
            calls.append((X, y, sample_weight))
            super().fit(X, y)

    return Spy(), calls
