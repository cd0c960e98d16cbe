"""Users' names as visible text of a known width."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

# Control characters, line separators, lone surrogates, and marks that reorder the text after them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    r"""Spell out characters that would break a line or a file: a newline becomes ``\n``."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def width(text: str) -> int:
    """Return how many terminal cells `text` takes."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in text
        if unicodedata.category(letter) not in ("Mn", "Me", "Cf")
    )


def wrap(text: str, limit: int) -> list[str]:
    """Break `text` into lines of at most `limit` cells, between words where possible."""
    lines = [""]
    # "p = 0.03" counts as one word.
    for word in re.findall(r"[^ ]+(?: [=<] [^ ]+)? *| +", printable(text)):
        for piece in _pieces(word, limit):
            if lines[-1] and width((lines[-1] + piece).rstrip()) > limit:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]


def in_words(items: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _pieces(word: str, limit: int) -> list[str]:
    if width(word.rstrip()) <= limit:
        return [word]
    # Long names are often code, which reads best when broken at punctuation or a capital.
    parts = re.split(r"(?<=[_(,/=+-])|(?<=[a-z])(?=[A-Z])", word)
    return [piece for part in parts for piece in ([part] if width(part) <= limit else part)]
