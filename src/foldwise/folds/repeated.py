"""R repeats of a partition into K folds."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.data.containers import n_rows
from foldwise.folds.dealing import Codes, deal, read_strata, require_enough
from foldwise.folds.seeds import Seed, Stream, generator, root_seed

_ATTEMPTS_AT_A_NEW_PARTITION = 200


@dataclass(frozen=True, eq=False, init=False)
class Folds:
    """R different partitions of n rows into K folds.

    It also serves as a scikit-learn splitter: pass it as `cv=`.

    Parameters
    ----------
    assignment
        Shape (R, n): the fold, from 0 to K - 1, in which each row is tested in each repeat.

    Examples
    --------
    >>> Folds.stratified(["a", "b"] * 10, n_repeats=5, n_folds=2)
    Folds(5 repeats of 2 folds, 20 rows)
    """

    assignment: NDArray[np.integer[Any]]
    n_folds: int

    def __init__(self, assignment: ArrayLike) -> None:
        numbers = np.atleast_2d(assignment)
        if numbers.ndim != 2 or numbers.dtype.kind not in "iu" or not numbers.size:
            raise ValueError(
                "assignment must hold integer fold numbers of shape (repeats, rows), but it has "
                f"dtype {numbers.dtype} and shape {numbers.shape}."
            )
        n_folds = int(numbers.max()) + 1
        if numbers.min() < 0 or not 2 <= n_folds <= numbers.shape[1]:
            raise ValueError(
                "assignment must number at least two folds, from 0 to K - 1, but it runs from "
                f"{numbers.min()} to {numbers.max()} over {numbers.shape[1]} rows."
            )
        compact = numbers.astype(np.min_scalar_type(-n_folds))
        _require_full_and_distinct(compact, n_folds)
        compact.flags.writeable = False
        object.__setattr__(self, "assignment", compact)
        object.__setattr__(self, "n_folds", n_folds)

    @classmethod
    def stratified(
        cls, y: Any, n_repeats: int, n_folds: int, groups: Any = None, rng: Seed = 0
    ) -> Folds:
        """Draw random folds with balanced classes.

        With `groups`, no group crosses a fold and classes are as balanced as the groups allow.
        The repeats all differ, and the first ones stay the same when more are asked for.
        """
        require_count(n_repeats, "n_repeats", 1)
        require_count(n_folds, "n_folds", 2)
        codes, group_codes = read_strata(y, groups)
        require_enough(codes, group_codes, n_folds, f"A design of {n_folds} folds")
        root = root_seed(rng)
        partitions: dict[bytes, NDArray[Any]] = {}
        for repeat in range(n_repeats):
            random = generator(root, Stream.FOLDS, repeat)
            for attempt in range(_ATTEMPTS_AT_A_NEW_PARTITION):
                # A few groups may balance in only one way; differing repeats matter more.
                if group_codes is not None and attempt >= _ATTEMPTS_AT_A_NEW_PARTITION // 2:
                    one_class = np.zeros(int(group_codes.max()) + 1, dtype=np.intp)
                    parts = deal(one_class, None, n_folds, random)[group_codes]
                else:
                    parts = deal(codes, group_codes, n_folds, random)
                if (key := _partition_key(parts, n_folds)) not in partitions:
                    partitions[key] = parts.astype(np.min_scalar_type(-n_folds))
                    break
            else:
                raise ValueError(
                    f"There are too few {'rows' if groups is None else 'groups'} for {n_repeats} "
                    f"different partitions into {n_folds} folds: only {repeat} could be drawn. "
                    "Use fewer repeats or fewer folds."
                )
        return cls(np.stack(list(partitions.values())))

    @classmethod
    def from_splitter(cls, cv: Any, X: Any, y: Any, groups: Any = None) -> Folds:
        """Take the folds of a scikit-learn style splitter.

        Its test sets must partition the rows, once or several times over, and each training
        set must be all the other rows.
        """
        n = n_rows(X)
        repeats = []
        current, fold = np.full(n, -1), 0
        for train, test in cv.split(X, y) if groups is None else cv.split(X, y, groups):
            times_used = np.bincount(np.concatenate([train, test]), minlength=n)
            if (current[test] >= 0).any() or (times_used != 1).any():
                raise _not_a_partition(cv)
            current[test] = fold
            fold += 1
            if current.min() >= 0:
                repeats.append(current)
                current, fold = np.full(n, -1), 0
        if fold or not repeats:
            raise _not_a_partition(cv)
        return cls(np.stack(repeats))

    @property
    def n_repeats(self) -> int:
        """The number of repeats, R."""
        return int(self.assignment.shape[0])

    @property
    def n_rows(self) -> int:
        """The number of rows, n."""
        return int(self.assignment.shape[1])

    def first(self, n_repeats: int) -> Folds:
        """Return the folds of the first `n_repeats` repeats."""
        shorter = copy.copy(self)
        object.__setattr__(shorter, "assignment", self.assignment[:n_repeats])
        return shorter

    def rows(self, repeat: int, fold: int) -> tuple[Codes, Codes]:
        """Return the training and test positions of one fold, each in ascending order."""
        tested = self.assignment[repeat] == fold
        return np.flatnonzero(~tested), np.flatnonzero(tested)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Codes, Codes]]:
        """Yield the training and test positions of every fold, repeat by repeat."""
        if X is not None and n_rows(X) != self.n_rows:
            raise ValueError(f"These folds are for {self.n_rows} rows, but X has {n_rows(X)}.")
        for repeat, fold in np.ndindex(self.n_repeats, self.n_folds):
            yield self.rows(repeat, fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return R x K."""
        return self.n_repeats * self.n_folds

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Folds) and np.array_equal(self.assignment, other.assignment)

    def __repr__(self) -> str:
        return f"Folds({self.n_repeats} repeats of {self.n_folds} folds, {self.n_rows} rows)"


def require_count(value: Any, argument: str, least: int) -> None:
    """Refuse anything but an integer of at least `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{argument} must be an integer of at least {least}, but it is {value!r}.")


def _require_full_and_distinct(assignment: NDArray[Any], n_folds: int) -> None:
    seen: dict[bytes, int] = {}
    for repeat, parts in enumerate(assignment):
        if not np.bincount(parts, minlength=n_folds).all():
            raise ValueError(
                f"Every repeat must use all folds from 0 to {n_folds - 1}, but repeat "
                f"{repeat + 1} leaves one empty."
            )
        twin = seen.setdefault(_partition_key(parts, n_folds), repeat)
        if twin != repeat:
            raise ValueError(
                f"Repeats {twin + 1} and {repeat + 1} are the same partition, which would make "
                "any test overconfident. Use Folds.stratified, whose repeats differ."
            )


def _partition_key(parts: NDArray[Any], n_folds: int) -> bytes:
    """Identify a partition, whichever way its folds are numbered."""
    first_row = np.full(n_folds, len(parts))
    np.minimum.at(first_row, parts, np.arange(len(parts)))
    renumber = np.argsort(np.argsort(first_row)).astype(np.min_scalar_type(n_folds))
    return hashlib.sha256(renumber[parts].tobytes()).digest()


def _not_a_partition(cv: Any) -> ValueError:
    return ValueError(
        f"{type(cv).__name__} does not partition the rows: each row must be tested once in each "
        "repeat, and trained on in all other folds. Use a k-fold splitter or Folds.stratified."
    )
