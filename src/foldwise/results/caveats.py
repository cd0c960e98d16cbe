"""Sentences that a reader of one particular result needs to see."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.data.labels import listing
from foldwise.data.target import Target
from foldwise.metrics import Scoring
from foldwise.metrics.per_row import PROBABILITY_FLOOR, true_class_score
from foldwise.results.question import Question
from foldwise.results.record import Record

_UNEVEN_RATIO = 20
_CLIPPED_SHARE_OF_LOSS = 1 / 3


def caveats(record: Record, question: Question, names: Sequence[str]) -> list[str]:
    """Return the caveats that apply to asking `question` of the models `names`."""
    found = estimate_caveats(record, question.scoring, names)
    found += _unevenness(record.target, question.scoring)
    if question.test == "kfold":
        found.append(
            "The k-fold t test ignores the overlap between training sets, and rejects too often."
        )
    return found


def estimate_caveats(record: Record, scoring: Scoring, names: Sequence[str]) -> list[str]:
    """Return the caveats about the models' mean scores, whichever test is applied to them."""
    target = record.target
    found = [
        *(note for name in names for note in _constant_predictor(record, name)),
        *(note for name in names for note in _clipping(record, name, scoring)),
        *rare_classes(target, record.folds.n_folds),
    ]
    if target.n_rows < target.n_input_rows:
        found.append(
            f"{target.n_input_rows - target.n_rows} of {target.n_input_rows} rows were left out, "
            "as their label was missing or not among the chosen classes."
        )
    return found


def rare_classes(target: Target, n_folds: int) -> Iterator[str]:
    """Say, in one sentence, which classes cannot appear in every test fold."""
    rare = target.classes[target.units_per_class(weighted=False) < n_folds]
    if len(rare):
        yield (
            f"Some test folds lack the rare class{'es' * (len(rare) > 1)} {listing(rare)}, found "
            f"in fewer {'rows' if target.groups is None else 'groups'} than the {n_folds} folds."
        )


def _constant_predictor(record: Record, name: str) -> Iterator[str]:
    labels, folds = record.of(name).labels, record.folds
    for predicted, fold_of in zip(labels, folds.assignment, strict=True):
        one_of_each_fold = np.empty(folds.n_folds, predicted.dtype)
        one_of_each_fold[fold_of] = predicted
        if (one_of_each_fold[fold_of] != predicted).any():
            return
    if labels.min() == labels.max():
        yield (
            f"{name!r} predicted one class, {record.target.label(labels[0, 0])!r}, for every row "
            "of every fold: it is a constant predictor on these data."
        )
    # In folds of a row or two, or of one pure group, a good model predicts one class too.
    elif _every_fold_is_mixed(record):
        yield f"{name!r} predicted one class on every fold: it is a constant predictor there."


def _every_fold_is_mixed(record: Record) -> bool:
    target, folds = record.target, record.folds
    cells = np.unique(folds.assignment[0].astype(np.intp) * target.n_classes + target.codes)
    return bool(np.bincount(cells // target.n_classes).min() > 1)


def _clipping(record: Record, name: str, scoring: Scoring) -> Iterator[str]:
    if not scoring.metric.depends_on_score_scale or record.of(name).score_kind != "probability":
        return
    weights = 1.0 if record.target.weights is None else record.target.weights
    clipped_loss = total_loss = 0.0
    for repeat in record.repeats(name, scoring):
        losses = np.asarray(scoring.metric.row_values(repeat)) * weights
        clipped_loss += losses[true_class_score(repeat) < PROBABILITY_FLOOR].sum()
        total_loss += losses.sum()
    if clipped_loss > _CLIPPED_SHARE_OF_LOSS * total_loss:
        yield (
            f"{clipped_loss / total_loss:.0%} of the {scoring.name} of {name!r} comes from rows "
            f"whose true class had a probability below {PROBABILITY_FLOOR:g}, so the clipping "
            'there drives the result. metric="brier" needs no clipping.'
        )


def _unevenness(target: Target, scoring: Scoring) -> Iterator[str]:
    counts = np.bincount(target.codes)
    costs = np.ones(1) if scoring.cost is None else scoring.cost[scoring.cost > 0]
    uneven = [
        what
        for what, sizes in (("costs", costs), ("classes", counts))
        if len(sizes) and sizes.max() >= _UNEVEN_RATIO * sizes.min()
    ]
    if uneven:
        yield (
            f"The {' and '.join(uneven)} are very uneven, which strains the test's normal "
            "approximation. compare_holdout on a separate test set is a check."
        )
