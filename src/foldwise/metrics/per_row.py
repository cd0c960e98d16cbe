"""Metrics that are a weighted mean of one value for each row."""

from __future__ import annotations

import numpy as np

from foldwise.metrics.base import Floats, Repeat

PROBABILITY_FLOOR = 1e-7


def error(repeat: Repeat) -> Floats:
    """1 for a wrong label, or its cost."""
    if repeat.cost is not None:
        return np.asarray(repeat.cost[repeat.target.codes, repeat.predicted])
    return np.asarray(repeat.target.codes != repeat.predicted, dtype=np.float64)


def accuracy(repeat: Repeat) -> Floats:
    """1 for a right label."""
    return np.asarray(repeat.target.codes == repeat.predicted, dtype=np.float64)


def binodeviance(repeat: Repeat) -> Floats:
    """log(1 + exp(-2m)) of the true class's margin m."""
    return np.asarray(np.logaddexp(0, -2 * _margin(repeat)))


def exponential(repeat: Repeat) -> Floats:
    """exp(-m) of the true class's margin m."""
    with np.errstate(over="ignore"):
        return np.exp(-_margin(repeat))


def hinge(repeat: Repeat) -> Floats:
    """max(0, 1 - m) of the true class's margin m."""
    return np.maximum(0, 1 - _margin(repeat))


def log_loss(repeat: Repeat) -> Floats:
    """Minus the log of the true class's probability."""
    return -np.log(_clipped(true_class_score(repeat)))


def brier(repeat: Repeat) -> Floats:
    """The squared distance from the truth; halved for two classes, so that it is (p - y)^2."""
    residuals = repeat.scores.astype(np.float64)
    residuals[np.arange(len(residuals)), repeat.target.codes] -= 1
    squares: Floats = np.einsum("ij,ij->i", residuals, residuals)
    return squares / 2 if repeat.target.n_classes == 2 else squares


def true_class_score(repeat: Repeat) -> Floats:
    """Each row's score for its true class."""
    codes = repeat.target.codes
    return repeat.scores[np.arange(len(codes)), codes].astype(np.float64)


def _margin(repeat: Repeat) -> Floats:
    score = true_class_score(repeat)
    if not repeat.are_probabilities:
        return score
    probability = _clipped(score)
    return np.log(probability / (1 - probability)) / 2


def _clipped(probability: Floats) -> Floats:
    return probability.clip(PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
