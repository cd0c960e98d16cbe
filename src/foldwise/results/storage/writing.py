"""Lay an evaluation out as a manifest and arrays."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from foldwise.metrics import BUILT_IN
from foldwise.results.question import Question
from foldwise.results.record import Record
from foldwise.results.storage import own_metric
from foldwise.results.storage.archive import write_archive
from foldwise.results.storage.labels import NUMPY_KINDS, encode_label


def write(
    path: str | os.PathLike[str], record: Record, question: Question, stopped_early: bool
) -> None:
    """Save the parts of an evaluation."""
    target, halves = record.target, record.halves
    arrays: dict[str, NDArray[Any] | None] = {
        "y": target.codes,
        "rows": target.rows,
        "weights": target.weights,
        "groups": target.groups,
        "cost": question.scoring.cost,
        "folds/assignment": record.folds.assignment,
        "halves/assignment": None if halves is None else halves.assignment,
    }
    object_labels = {}
    for name, labels in (("classes", target.classes), ("all_classes", target.all_classes)):
        if labels.dtype.kind in NUMPY_KINDS:
            arrays[name] = labels
        else:
            object_labels[name] = [encode_label(label) for label in labels]
    score_kinds: dict[str, list[str | None]] = {}
    for part, by_name in (("folds", record.predictions), ("halves", record.half_predictions)):
        # Members go by position, since a model's name can be any text.
        for position, name in enumerate(record.predictions if by_name else ()):
            predictions = by_name[name]
            score_kinds.setdefault(part, []).append(predictions.score_kind)
            for field in ("labels", "scores", "seconds"):
                arrays[f"{part}/{position}/{field}"] = getattr(predictions, field)
    present = {name: array for name, array in arrays.items() if array is not None}
    manifest = {
        "models": list(record.predictions),
        "score_kinds": score_kinds,
        "arrays": list(present),
        "object_labels": object_labels,
        "n_input_rows": int(target.n_input_rows),
        "fit_weights": bool(record.fit_weights),
        "seed": record.seed,
        "versions": dict(record.versions),
        "stopped_early": bool(stopped_early),
        "question": _question(record, question),
    }
    try:
        write_archive(Path(path).expanduser(), manifest, present)
    except OSError as error:
        # The system's own message would name the temporary file.
        raise OSError(
            error.errno, f"Cannot save to {os.fspath(path)!r}: {error.strerror}."
        ) from error


def _question(record: Record, question: Question) -> dict[str, Any]:
    scoring = question.scoring
    is_built_in = BUILT_IN.get(scoring.metric.name) is scoring.metric
    return {
        "test": question.test,
        "metric": scoring.metric.name if is_built_in else own_metric.describe(record, question),
        "positive": scoring.positive,
        "decision": scoring.decision,
        "alternative": question.alternative,
        "alpha": float(question.alpha),
        "margin": None if question.margin is None else float(question.margin),
    }
