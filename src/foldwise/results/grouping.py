"""Find the groups of models within which no test found a difference."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

# k models can form 3^(k/3) maximal groups. Past these limits nobody could read the list.
MOST_GROUPS = 1000
_MOST_STEPS = 50_000


def maximal_groups(alike: Sequence[int]) -> list[tuple[int, ...]] | None:
    """Return every maximal set of mutually alike models, or None if there are too many.

    Bit j of ``alike[i]`` says that models i and j were tested and not told apart. This is the
    Bron-Kerbosch search with a pivot.
    """
    groups: list[tuple[int, ...]] = []
    stack = [(0, (1 << len(alike)) - 1, 0)]
    for _ in range(_MOST_STEPS):
        if not stack:
            return sorted(groups)
        chosen, candidates, excluded = stack.pop()
        if not candidates | excluded:
            groups.append(tuple(_members(chosen)))
            if len(groups) > MOST_GROUPS:
                break
            continue
        reach = {i: (alike[i] & candidates).bit_count() for i in _members(candidates | excluded)}
        # A candidate that is like all the others belongs to every group on this branch.
        others = candidates.bit_count() - 1
        certain = [i for i in _members(candidates) if reach[i] == others]
        if certain:
            for i in certain:
                chosen, candidates = chosen | 1 << i, candidates & alike[i]
                excluded &= alike[i]
            stack.append((chosen, candidates, excluded))
            continue
        for i in _members(candidates & ~alike[max(reach, key=reach.__getitem__)]):
            stack.append((chosen | 1 << i, candidates & alike[i], excluded & alike[i]))
            candidates, excluded = candidates & ~(1 << i), excluded | 1 << i
    return None


def consecutive_groups(alike: Sequence[int]) -> list[tuple[int, ...]]:
    """Return the longest runs of consecutive models that are mutually alike: at most k."""
    runs: list[tuple[int, ...]] = []
    end = 0
    for start in range(len(alike)):
        previous = end
        while end < len(alike) and not ((1 << end) - (1 << start)) & ~alike[end]:
            end += 1
        if end > previous:
            runs.append(tuple(range(start, end)))
    return runs


def _members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
