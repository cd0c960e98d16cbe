"""Rebuild an evaluation from a file, trusting nothing in it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.data.costs import non_negative
from foldwise.data.predictions import Predictions
from foldwise.data.target import Target
from foldwise.folds import Folds, Halves
from foldwise.metrics import Scoring
from foldwise.results.question import Question, read_test
from foldwise.results.record import Record
from foldwise.results.storage.archive import Archive, Unsupported
from foldwise.results.storage.labels import NUMPY_KINDS, decode_label
from foldwise.results.storage.own_metric import StoredMetric


def read(path: str | os.PathLike[str]) -> tuple[Record, Question, bool]:
    """Return the parts of a saved evaluation."""
    with Path(path).expanduser().open("rb") as file:
        try:
            archive = Archive(file)
            record = _record(archive)
            question = _question(archive, record)
            return record, question, _field(archive.manifest, "stopped_early", bool)
        except Unsupported as error:
            raise ValueError(f"The file {os.fspath(path)!r} {error}") from None
        except MemoryError:
            raise
        # Three parsers, each with errors of many classes, all mean the same here.
        except Exception as error:
            cause = f"{type(error).__name__}: {error}" if type(error) is not ValueError else error
            raise ValueError(
                f"The file {os.fspath(path)!r} is a damaged foldwise evaluation: "
                f"{str(cause).rstrip('.')}. Copy or save it again."
            ) from error


def _record(archive: Archive) -> Record:
    manifest, target = archive.manifest, _target(archive)
    folds = Folds(archive.array("folds/assignment", "i", None, target.n_rows))
    halves = _halves(archive, folds) if _has(archive, "halves/assignment") else None
    versions = _field(manifest, "versions", dict)
    return Record(
        target=target,
        folds=folds,
        predictions=_predictions(archive, "folds", folds, target),
        halves=halves,
        half_predictions={} if halves is None else _predictions(archive, "halves", halves, target),
        fit_weights=_field(manifest, "fit_weights", bool),
        seed=_field(manifest, "seed", int),
        versions={name: _field(versions, name, str) for name in versions},
    )


def _target(archive: Archive) -> Target:
    classes, all_classes = _classes(archive, "classes"), _classes(archive, "all_classes")
    codes = _positions(archive, "y", len(classes), None).astype(np.intp)
    n_rows, n_input_rows = len(codes), _field(archive.manifest, "n_input_rows", int)
    _require(len(np.unique(codes)) == len(classes), "a class has no rows")
    rows = _positions(archive, "rows", n_input_rows, n_rows).astype(np.intp)
    _require((np.diff(rows) > 0).all(), "its rows are out of order")
    weights = groups = None
    if _has(archive, "weights"):
        weights = non_negative(archive.array("weights", "f", n_rows), "weights")
    if _has(archive, "groups"):
        groups = _positions(archive, "groups", n_rows, n_rows).astype(np.intp)
    return Target(classes, codes, weights, groups, rows, n_input_rows, all_classes)


def _classes(archive: Archive, name: str) -> NDArray[Any]:
    if _has(archive, name):
        classes = archive.array(name, NUMPY_KINDS, None)
    else:
        entries = archive.manifest["object_labels"][name]
        classes = np.fromiter(map(decode_label, entries), object)
    _require(2 <= len(classes) == len(set(classes.tolist())), f"its {name} are not distinct")
    return classes


def _halves(archive: Archive, folds: Folds) -> Halves:
    assignment = _positions(archive, "halves/assignment", folds.n_rows, None, folds.n_rows)
    n_folds = int(assignment.max()) + 1
    full = all(np.bincount(repeat, minlength=n_folds).all() for repeat in assignment)
    _require(full and n_folds % 2 == 0, "a fold of its half-samples is empty")
    return Halves(assignment, n_folds)


def _predictions(
    archive: Archive, part: str, design: Folds | Halves, target: Target
) -> dict[str, Predictions]:
    names, kinds = _field(archive.manifest, "models", list), archive.manifest["score_kinds"][part]
    distinct = {name for name in names if isinstance(name, str)}
    _require(0 < len(names) == len(distinct) == len(kinds), "its list of models is inconsistent")
    shape, found = design.assignment.shape, {}
    for position, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        _require(kind in ("probability", "margin", "mixed", None), f"a score kind is {kind!r}")
        folder, scores = f"{part}/{position}", None
        if kind is not None:
            scores = archive.array(f"{folder}/scores", "f", *shape, target.n_classes)
            _require(not np.isnan(scores).any(), f"the scores of {name!r} hold NaN")
        found[name] = Predictions(
            _positions(archive, f"{folder}/labels", target.n_classes, *shape),
            scores,
            kind,
            archive.array(f"{folder}/seconds", "f", design.n_repeats, design.n_folds),
        )
    return found


def _question(archive: Archive, record: Record) -> Question:
    asked, target = _field(archive.manifest, "question", dict), record.target
    metric, positive, cost = asked["metric"], asked["positive"], None
    if isinstance(metric, dict):
        for key, kind in (("name", str), ("higher_is_better", bool), ("known", dict)):
            _field(metric, key, kind)
        metric = StoredMetric.restore(**metric)
    if positive is not None:
        _require(positive in range(target.n_classes), "its positive class is no class")
        positive = target.label(positive)
    if _has(archive, "cost"):
        cost = archive.array("cost", "f", target.n_classes, target.n_classes)
    scoring = Scoring.read(target, metric, cost, positive, asked["decision"])
    question = Question(
        read_test(asked["test"]), scoring, asked["alternative"], asked["alpha"], asked["margin"]
    )
    question.require_folds(record.folds, has_halves=record.halves is not None)
    return question


def _has(archive: Archive, name: str) -> bool:
    # By the manifest, which has a checksum. A name in the zip's directory has none, and damage to
    # it would pass for a run without weights.
    return name in _field(archive.manifest, "arrays", list)


def _positions(archive: Archive, name: str, limit: int, *shape: int | None) -> NDArray[Any]:
    array = archive.array(name, "i", *shape)
    _require(int(array.min()) >= 0 and int(array.max()) < limit, f"{name} is out of range")
    return array


def _field(entries: dict[str, Any], key: str, kind: type) -> Any:
    _require(type(entries.get(key)) is kind, f"its entry {key!r} is missing or no {kind.__name__}")
    return entries[key]


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
