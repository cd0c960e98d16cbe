"""Round numbers for reading, but never onto or across a value that a verdict turns on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import floor, isfinite, isinf, log10

_SMALLEST_P = 1e-4
_PLAIN_SIZES = (1e-4, 1e7)
_MOST_DIGITS = 6


@dataclass(frozen=True)
class Scale:
    """How one result's figures are rounded. No `decimals` means scientific notation."""

    decimals: int | None
    margin: float | None = None

    @classmethod
    def of(
        cls, values: Iterable[float], details: Iterable[float] = (), margin: float | None = None
    ) -> Scale:
        """Give the largest of `values` at least three digits, and the smallest of `details` two."""
        size = max((abs(value) for value in values if isfinite(value)), default=0.0) or 0.1
        if not _PLAIN_SIZES[0] <= size < _PLAIN_SIZES[1]:
            return cls(None, margin)
        detail = min((abs(it) for it in details if it and isfinite(it)), default=size)
        wanted = max(_decimals(size, 4 if size >= 1 else 3), _decimals(detail, 2))
        return cls(min(wanted, _decimals(size, _MOST_DIGITS)), margin)

    def number(self, value: float) -> str:
        """Return a value of the metric."""
        text = f"{value:.3g}" if self.decimals is None else f"{value:.{self.decimals}f}"
        return text.removeprefix("-") if float(text) == 0 else text

    def difference(self, value: float) -> str:
        """Return a difference, on its own side of zero and of the margin."""
        landmarks = [0.0] if self.margin is None else [0.0, self.margin, -self.margin]
        return _faithful(value, self.number(value), landmarks)

    def interval(self, ends: tuple[float, float] | None) -> str:
        """Return an interval in words."""
        if ends is None:
            return "none"
        low, high = ends
        if isinf(low):
            return "unbounded" if isinf(high) else f"at most {self.difference(high)}"
        if isinf(high):
            return f"at least {self.difference(low)}"
        return f"{self.difference(low)} to {self.difference(high)}"


def pvalue(p: float, alpha: float) -> str:
    """Return a p-value that is never 0 and is on its own side of `alpha`."""
    smallest = min(_SMALLEST_P, 10.0 ** (floor(log10(alpha)) - 1))
    return f"< {smallest:g}" if p < smallest else _faithful(p, f"{p:#.3g}", [alpha])


def p_equals(p: float, alpha: float) -> str:
    """Return "p = 0.03" or "p < 0.0001"."""
    text = pvalue(p, alpha)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def statistic(symbol: str, value: float, df: float | Sequence[float] | None = None) -> str:
    """Return a test statistic with its degrees of freedom, such as "t(49) = 2.31"."""
    if df is not None:
        each = df if isinstance(df, Sequence) else [df]
        symbol += f"({', '.join(f'{round(it, 1):.10g}' for it in each)})"
    if isinf(value):
        return f"{symbol} is infinite"
    return f"{symbol} = {Scale(2 if abs(value) < _PLAIN_SIZES[1] else None).number(value)}"


def level(alpha: float) -> str:
    """Return the confidence level that goes with `alpha`, such as "95%"."""
    return f"{100 * (1 - alpha):.14g}%"


def probability(p: float) -> str:
    """Return a posterior probability, which is never shown as certain."""
    return "< 0.1%" if p < 0.001 else "> 99.9%" if p > 0.999 else f"{p:.1%}"


def count(n: int, noun: str, plural: str = "") -> str:
    """Return "1 model" or "3 models"."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - floor(log10(value)))


def _faithful(value: float, text: str, landmarks: Sequence[float]) -> str:
    """Return `text`, or else the fewest digits that compare with `landmarks` as `value` does."""

    def sides(number: float) -> list[tuple[bool, bool]]:
        return [(number < mark, number > mark) for mark in landmarks]

    digits = 1
    while sides(float(text)) != sides(value) and digits <= 17:
        text, digits = f"{value:.{digits}g}", digits + 1
    return text
