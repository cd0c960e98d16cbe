"""NumPy learners that train on hundreds of splits of one sample at once.

Each takes standardised features (n, p), one-hot labels (classes, n) and the splits, and returns
out-of-fold probabilities of shape (classes, partitions, n). Single precision doubles the speed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from benchmarks.calibration.splits import Array, Splits

Learner = Callable[[Array, Array, Splits], Array]

# Cut points are fixed rather than learned, so no fit sees anything of its test rows.
_CUTS = special.ndtri(np.arange(1, 8) / 8).astype(np.float32)


@dataclass(frozen=True)
class Discriminant:
    """Linear discriminant analysis, with a ridge on the pooled covariance."""

    ridge: float = 0.1

    def __call__(self, X: Array, Y: Array, splits: Splits) -> Array:
        p = X.shape[1]
        counts, means = _class_means(X, Y, splits.train)
        scatter = (splits.train @ _outer_products(X)).reshape(-1, p, p)
        scatter -= means.mT @ (means * counts[..., None])
        covariance = scatter / counts.sum(axis=1)[:, None, None]
        slopes = np.linalg.solve(covariance + self.ridge * np.eye(p, dtype=X.dtype), means.mT).mT
        intercepts = np.log(counts + 0.5) - (slopes * means).sum(axis=-1) / 2
        return _linear_probabilities(X, slopes, intercepts, splits)


@dataclass(frozen=True)
class NaiveBayes:
    """Gaussian naive Bayes, with a floor under the variances."""

    floor: float = 0.1

    def __call__(self, X: Array, Y: Array, splits: Splits) -> Array:
        powers = np.hstack([X, X**2])
        counts, moments = _class_means(powers, Y, splits.train)
        means, squares = np.split(moments, 2, axis=-1)
        variances = squares - means**2 + self.floor
        slopes = np.concatenate([means / variances, -0.5 / variances], axis=-1)
        intercepts = np.log(counts + 0.5) - (means**2 / variances + np.log(variances)).sum(-1) / 2
        return _linear_probabilities(powers, slopes, intercepts, splits)


@dataclass(frozen=True)
class Logistic:
    """Two-class ridge logistic regression, by a fixed number of Newton steps."""

    penalty: float = 1.0
    steps: int = 4

    def __call__(self, X: Array, Y: Array, splits: Splits) -> Array:
        X = np.hstack([X, np.ones_like(X[:, :1])])
        p, products = X.shape[1], _outer_products(X)
        ridge = np.diag(np.array([self.penalty] * (p - 1) + [0.01], dtype=X.dtype))
        slopes = np.zeros((len(splits.train), p), dtype=X.dtype)
        for _ in range(self.steps):
            residual, curvature = _logistic_derivatives(slopes @ X.T, Y, splits.train)
            hessian = (curvature @ products).reshape(-1, p, p) + ridge
            slopes += np.linalg.solve(hessian, (residual @ X - slopes @ ridge)[..., None])[..., 0]
        return _two_class_probabilities(splits.out_of_fold(slopes @ X.T))


@dataclass(frozen=True)
class Neighbours:
    """The k nearest neighbours, from one distance matrix for all splits."""

    k: int

    def __call__(self, X: Array, Y: Array, splits: Splits) -> Array:
        # Double precision, so that the order of neighbours does not hang on rounding.
        points = X.astype(float)
        by_distance = np.argsort((points**2).sum(axis=1) - 2 * points @ points.T, axis=1)
        fold, side = splits.fold.T.copy(), splits.side.T.copy()
        labels = Y.astype(bool)
        votes = np.zeros((len(Y), *fold.shape), dtype=np.int8)
        wanted = np.full(fold.shape, self.k, dtype=np.int8)
        for neighbour in by_distance.T:
            counted = (fold[neighbour] != fold) & (side[neighbour] == side) & (wanted > 0)
            votes += (counted & labels[:, neighbour, None]).view(np.int8)
            wanted -= counted.view(np.int8)
            if not wanted.any():
                break
        return _smoothed_shares(votes.mT.astype(np.float32, order="C"))


@dataclass(frozen=True)
class Tree:
    """A Gini tree of fixed depth, with leaves as small as one row."""

    depth: int

    def __call__(self, X: Array, Y: Array, splits: Splits) -> Array:
        below = _below_cuts(X)
        n = len(X)
        members = splits.train
        node, rows = splits.fit, np.arange(n)
        below_by_class = (below.T * Y[:, :, None]).copy()
        for _ in range(self.depth):
            left = members @ below_by_class
            right = (Y @ members.T)[..., None] - left
            purity = sum((part**2).sum(0) / (part.sum(0) + 1e-6) for part in (left, right))
            cut = np.argmax(purity, axis=1)
            parents = np.arange(len(members))
            counts = np.hstack([left[:, parents, cut], right[:, parents, cut]])
            node = node + len(members) * (below[cut[node], rows] == 0)
            goes_left = members * below[cut]
            members = np.vstack([goes_left, members - goes_left])
        return _smoothed_shares(counts.take(node, axis=1))


@dataclass(frozen=True)
class Booster:
    """Two-class gradient boosting of stumps, with Newton steps on the log loss."""

    rounds: int = 12
    rate: float = 0.5

    def __call__(self, X: Array, Y: Array, splits: Splits) -> Array:
        below = _below_cuts(X)
        fits = np.arange(len(splits.train))
        log_odds = np.zeros_like(splits.train)
        for _ in range(self.rounds):
            residual, curvature = _logistic_derivatives(log_odds, Y, splits.train)
            g_left, h_left = residual @ below.T, curvature @ below.T
            g_right = residual.sum(axis=1, keepdims=True) - g_left
            h_right = curvature.sum(axis=1, keepdims=True) - h_left
            left, right = g_left / (h_left + 1), g_right / (h_right + 1)
            cut = np.argmax(left * g_left + right * g_right, axis=1)
            log_odds += below[cut] * (self.rate * (left - right)[fits, cut, None])
            log_odds += self.rate * right[fits, cut, None]
        return _two_class_probabilities(splits.out_of_fold(log_odds))


def _outer_products(X: Array) -> Array:
    return (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)


def _class_means(X: Array, Y: Array, train: Array) -> tuple[Array, Array]:
    """Return counts (fits, classes) and means (fits, classes, p)."""
    counts = train @ Y.T
    sums = train @ (Y.T[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    return counts, sums.reshape(*counts.shape, -1) / counts.clip(min=1)[..., None]


def _linear_probabilities(X: Array, slopes: Array, intercepts: Array, splits: Splits) -> Array:
    scores = splits.out_of_fold(slopes.transpose(1, 0, 2) @ X.T)
    return special.softmax(scores + intercepts.T.take(splits.fit, axis=1), axis=0)


def _sigmoid(log_odds: Array) -> Array:
    # NumPy's tanh is vectorised; SciPy's expit is not.
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def _logistic_derivatives(log_odds: Array, Y: Array, train: Array) -> tuple[Array, Array]:
    fitted = _sigmoid(log_odds)
    return train * (Y[1] - fitted), train * fitted * (1 - fitted)


def _two_class_probabilities(log_odds: Array) -> Array:
    return _sigmoid(np.stack([-log_odds, log_odds]))


def _smoothed_shares(counts: Array) -> Array:
    return (counts + 0.5) / (counts.sum(axis=0) + 0.5 * len(counts))


def _below_cuts(X: Array) -> Array:
    """Return (features x cuts, n): 1 where a row lies at or below a cut."""
    return (X.T[:, None, :] <= _CUTS[:, None]).reshape(-1, len(X)).astype(np.float32)
