"""Keep finished fits on disk, under keys that cover everything that decides their result."""

from foldwise.engine.cache.store import FitCache

__all__ = ["FitCache"]
