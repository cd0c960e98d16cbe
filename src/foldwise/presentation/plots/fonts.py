"""Find installed fonts for letters that matplotlib's own font lacks."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from matplotlib import font_manager, rcParams


def families_for(text: str) -> tuple[list[str], set[str]]:
    """Return the font families that together cover `text`, and the letters that none has."""
    families = list(rcParams["font.family"])
    missing = {letter for letter in text if not letter.isascii()}
    if missing:
        usual = font_manager.findfont(font_manager.FontProperties())
        missing -= _letters(usual)
    for font in sorted(font_manager.fontManager.ttflist if missing else [], key=_preference):
        # The Last Resort fonts claim every letter, and draw a box for each.
        if "lastresort" in font.name.replace(" ", "").lower() or font.style != "normal":
            continue
        if found := missing & _letters(font.fname):
            families.append(font.name)
            missing -= found
        if not missing:
            break
    return families, missing


@contextmanager
def ignoring_missing_glyphs() -> Iterator[None]:
    """Silence matplotlib's warning for each missing letter, while text is only being measured."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def _preference(font: font_manager.FontEntry) -> tuple[bool, bool, str]:
    return font.weight not in (400, "normal"), "Sans" not in font.name, font.name


@cache
def _letters(path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, font_manager.get_font(path).get_charmap()))
    except (OSError, RuntimeError):
        # matplotlib's list of fonts is cached, and can name files that have gone.
        return frozenset()
