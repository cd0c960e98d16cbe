"""Metrics: how one repeat's stored predictions become one value for each fold."""

from foldwise.metrics.base import Metric, Repeat
from foldwise.metrics.builtin import BUILT_IN
from foldwise.metrics.scoring import Scoring

__all__ = ["BUILT_IN", "Metric", "Repeat", "Scoring"]
