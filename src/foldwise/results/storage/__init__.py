"""The saved form of an evaluation: one file, with a format version and no pickle."""

from foldwise.results.storage.reading import read
from foldwise.results.storage.writing import write

__all__ = ["read", "write"]
