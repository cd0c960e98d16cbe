"""Write labels that NumPy holds as Python objects in JSON, and restore them with their types."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

from foldwise.results.storage.archive import Unsupported

NUMPY_KINDS = "biufcSUMm"


def encode_label(label: Any) -> list[Any]:
    """Return a label as its type's name and a JSON value, if it comes back just as it is."""
    try:
        entry = _encode(label)
        restored = decode_label(entry)
    except (KeyError, TypeError, ValueError):
        pass
    else:
        if type(restored) is type(label) and restored == label:
            return entry
    raise TypeError(
        f"The label {label!r} cannot be saved, since a {type(label).__name__} cannot be restored "
        "without running code. Evaluate with labels that are strings, bytes, numbers, booleans, "
        "dates, times or tuples of those."
    )


def decode_label(entry: list[Any]) -> Any:
    """Return the label that `encode_label` wrote."""
    name, value = entry
    return _CODECS[name][1](value)


def _encode(label: Any) -> list[Any]:
    name = "numpy" if isinstance(label, np.generic) else type(label).__name__
    return [name, _CODECS[name][0](label)]


def _write_moment(moment: dt.datetime) -> list[str | None]:
    return [moment.isoformat(), getattr(moment.tzinfo, "key", None)]


def _in_zone(moment: Any, zone: str | None) -> Any:
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))


def _read_scalar(value: list[str]) -> Any:
    dtype = np.dtype(value[0])
    if dtype.kind not in NUMPY_KINDS:
        raise ValueError(f"a label has the dtype {dtype}")
    return np.frombuffer(bytes.fromhex(value[1]), dtype)[0]


def _pandas() -> Any:
    try:
        return import_module("pandas")
    except ImportError:
        raise Unsupported("has labels that are pandas objects. Run pip install pandas.") from None


# By the name of the type: how to write a label, and how to read it.
_CODECS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    **{kind.__name__: (kind, kind) for kind in (str, bool, int, float)},
    "bytes": (bytes.hex, bytes.fromhex),
    "Decimal": (str, Decimal),
    "Fraction": (Fraction.as_integer_ratio, lambda ratio: Fraction(ratio[0], ratio[1])),
    "UUID": (str, UUID),
    "date": (dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time.isoformat, dt.time.fromisoformat),
    "datetime": (_write_moment, lambda it: _in_zone(dt.datetime.fromisoformat(it[0]), it[1])),
    "timedelta": (lambda it: [it.days, it.seconds, it.microseconds], lambda it: dt.timedelta(*it)),
    "tuple": (lambda it: list(map(_encode, it)), lambda it: tuple(map(decode_label, it))),
    "numpy": (lambda it: [it.dtype.str, it.tobytes().hex()], _read_scalar),
    "Timestamp": (_write_moment, lambda it: _in_zone(_pandas().Timestamp(it[0]), it[1])),
    "Timedelta": (lambda it: it.value, lambda it: _pandas().Timedelta(it)),
    "Period": (
        lambda it: [it.ordinal, it.freqstr],
        lambda it: _pandas().Period(ordinal=it[0], freq=it[1]),
    ),
    "Interval": (
        lambda it: _encode((it.left, it.right, it.closed)),
        lambda it: _pandas().Interval(*decode_label(it)),
    ),
}
