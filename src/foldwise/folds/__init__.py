"""Partitions of the rows into folds."""

from foldwise.folds.dealing import validation_split
from foldwise.folds.halves import Halves
from foldwise.folds.repeated import Folds

__all__ = ["Folds", "Halves", "validation_split"]
