"""The foldwise adapter for the toy framework."""

import midpoint
import numpy as np


class MidpointClassifier:
    score_kind = "margin"

    def __init__(self, norm):
        self.norm = norm

    def fit(self, X, y):
        self.classes, codes = np.unique(y, return_inverse=True)
        self.model = midpoint.Model(self.norm)
        self.model.learn(X, codes)

    def predict(self, X):
        return self.classes[self.predict_scores(X).argmax(axis=1)]

    def predict_scores(self, X):
        return -self.model.distances(X)


def adapt(model):
    return MidpointClassifier(model.norm)
