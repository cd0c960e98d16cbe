"""Three methods make a classifier: no base class and no registration."""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier

import foldwise as fw


class NearestMean:
    """Predicts the class whose mean is nearest, after scaling the features."""

    score_kind = "margin"

    def fit(self, X, y, sample_weight=None):
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.classes = np.unique(y)
        self.scale = X.std(axis=0)
        self.means = np.array([np.average(X, 0, weights * (y == c)) for c in self.classes])
        return self

    def predict_scores(self, X):
        return -(((X[:, None] - self.means) / self.scale) ** 2).sum(axis=2)

    def predict(self, X):
        return self.classes[self.predict_scores(X).argmax(axis=1)]


fw.testing.check_classifier(NearestMean())

X, y = load_wine(return_X_y=True)
print(fw.compare(NearestMean(), KNeighborsClassifier(), X, y))
