"""Hand a description's unrounded figures to other programs."""

from __future__ import annotations

from collections.abc import Mapping
from math import isfinite
from typing import Any

import numpy as np

from foldwise.presentation.description import Description
from foldwise.presentation.optional import require


def as_dict(description: Description) -> dict[str, Any]:
    """Return the data, headline and notes in the types of strict JSON."""
    whole = {**description.data(), "headline": description.headline(), "notes": description.notes()}
    return {key: _strict(value) for key, value in whole.items()}


def as_frame(description: Description, name: str | None) -> Any:
    """Return one table as a pandas frame."""
    return require("pandas", "to_frame()").DataFrame(description.table(name).records)


def _strict(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float):
        return value if isfinite(value) else None
    # Class labels can be of any type, such as dates or bytes.
    return value if value is None or isinstance(value, str | int) else str(value)
