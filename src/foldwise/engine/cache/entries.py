"""The bytes of one cached fit: a checksum, a line of JSON, then its arrays. There is no pickle."""

from __future__ import annotations

import hashlib
import io
import json
from collections.abc import Iterator

import numpy as np

from foldwise.engine.plan import Fit, Notice, Outcome

_FORMAT = b"foldwise fit 1"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def encode(key: str, outcome: Outcome) -> bytes:
    """Return the entry that holds `outcome` under `key`."""
    notices = [
        [message, [_name(base) for base in category.__mro__], filename, lineno]
        for message, category, filename, lineno in outcome.notices
    ]
    body = io.BytesIO()
    body.write(json.dumps([outcome.score_kind, outcome.seconds, notices]).encode() + b"\n")
    for array in (outcome.labels, outcome.scores):
        if array is not None:
            np.save(body, array, allow_pickle=False)
    return _checksum(key, body.getvalue()) + body.getvalue()


def decode(key: str, entry: bytes, fit: Fit) -> Outcome | None:
    """Return what an entry holds as the outcome of `fit`, or None if the entry is damaged."""
    checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    if checksum != _checksum(key, content):
        return None
    body = io.BytesIO(content)
    score_kind, seconds, notices = json.loads(body.readline())
    labels = np.load(body, allow_pickle=False)
    scores = None if score_kind is None else np.load(body, allow_pickle=False)
    restored = tuple(
        Notice(message, _category(ancestry), filename, lineno)
        for message, ancestry, filename, lineno in notices
    )
    return Outcome(fit, labels, scores, score_kind, seconds, restored)


def _checksum(key: str, content: bytes) -> bytes:
    # With the key in it, an entry that was copied over another counts as damaged.
    return hashlib.sha256(_FORMAT + key.encode() + content).digest()


def _name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _category(ancestry: list[str]) -> type[Warning]:
    """Return the nearest class that is loaded already, since an entry must not cause an import."""
    loaded = {_name(cls): cls for cls in _family(Warning)}
    return next((loaded[name] for name in ancestry if name in loaded), Warning)


def _family(cls: type[Warning]) -> Iterator[type[Warning]]:
    yield cls
    for subclass in cls.__subclasses__():
        yield from _family(subclass)
