"""A toy framework whose models know nothing of foldwise, nor of fit and predict."""

import numpy as np


class Model:
    def __init__(self, norm=2):
        self.norm = norm

    def learn(self, rows, codes):
        self.points = np.array([rows[codes == code].mean(axis=0) for code in np.unique(codes)])

    def distances(self, rows):
        return np.linalg.norm(rows[:, None] - self.points, ord=self.norm, axis=2)
