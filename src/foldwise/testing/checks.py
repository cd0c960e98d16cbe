"""The checks. Each names one promise, and raises if the model breaks it."""

from __future__ import annotations

import pickle
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from foldwise.dispatch import fresh_classifier, is_factory
from foldwise.engine.isolation import seed_global_generators
from foldwise.protocol import TrainingFold, accepts_weights, score_kind_of
from foldwise.testing.subject import CONTEXT, Sample, Subject, fit, predict, require


def check_labels(subject: Subject) -> None:
    """`predict` returns the user's own labels, of any type, also for a single row."""
    n = subject.n_classes
    for labels in (range(1, n + 1), [f"class {code}" for code in range(n)], [-1, 1], [True, False]):
        sample = subject.sample(labels=labels)
        model = fit(subject.fresh(), sample)
        predict(model, sample)
        predict(model, sample, slice(1))


def check_score_order(subject: Subject) -> None:
    """Score columns follow the sorted labels."""
    # These first appear in neither order, and sort one way as numbers and another as text.
    numbers = [10, 2, *range(30, 28 + subject.n_classes)]
    for labels in (numbers, [str(number) for number in reversed(numbers)], ["2", "10"]):
        sample = subject.sample(labels=labels)
        answer = subject.answer(sample)
        if answer.scores is None:
            return
        classes, truth = np.unique(sample.y, return_inverse=True)
        for codes in (truth, answer.codes):
            columns = _evident_columns(answer.scores, codes)
            require(
                (columns == np.arange(len(classes))).all(),
                f"predict_scores must have its columns in sorted label order, {classes.tolist()}, "
                f"but they behave as {classes[np.argsort(columns)].tolist()}. Order them as "
                "np.unique(y) does.",
            )


def check_probabilities(subject: Subject) -> None:
    """Scores are what `score_kind` says before `fit`."""
    declared, sample = score_kind_of(subject.fresh()), subject.sample()
    model = fit(subject.fresh(), sample)
    require(
        score_kind_of(model) == declared,
        f"score_kind must be right before fit, but fit changed it from {declared!r} to "
        f"{score_kind_of(model)!r}.",
    )
    scores = predict(model, sample).scores
    if declared == "probability" and scores is not None:
        totals = scores.sum(axis=1)
        require(
            scores.min() >= 0 and np.allclose(totals, 1, atol=1e-4),
            f"Probabilities must be at least 0 and sum to 1, but the least is {scores.min():.3g} "
            f"and the sums run from {totals.min():.3g} to {totals.max():.3g}. Normalise them, or "
            'set score_kind = "margin".',
        )


def check_repeatable(subject: Subject) -> None:
    """The same rows and seed give the same result."""
    subject.reference(subject.sample(separation=1))


def check_refit(subject: Subject) -> None:
    """`fit` discards all earlier learning."""
    if is_factory(subject.model):
        return  # Its models are only ever fitted once.
    sample = subject.sample(separation=1)
    expected = subject.reference(sample)
    trained = fit(subject.fresh(), _contradicting(subject))
    for model in (fresh_classifier(trained, CONTEXT), trained):
        require(
            subject.answer(sample, model).matches(expected),
            "A model that had been trained on other rows gave a different result from a fresh "
            "one, so test rows could leak into a fold. Make fit start from nothing, or pass a "
            "function that builds the model.",
        )


def check_independent_copies(subject: Subject) -> None:
    """Fitting one fold's model leaves another's alone."""
    sample = subject.sample(separation=1)
    model = fit(subject.fresh(), sample)
    before = predict(model, sample)
    fit(subject.fresh(), _contradicting(subject))
    require(
        predict(model, sample).matches(before),
        "Fitting a second copy of the model changed what the first predicts. Keep what is learned "
        "on the instance, and have for_fold return an object that shares none of it.",
    )


def check_inputs_unchanged(subject: Subject) -> None:
    """`fit` and `predict` only read their arguments, which may be read-only."""
    for writeable in (True, False):
        model, sample = subject.fresh(), subject.sample()
        options = {"sample_weight": _favouring(sample, 0)} if accepts_weights(model) else {}
        inputs = {"X": sample.X, "y": sample.y, **options}
        originals = {name: array.copy() for name, array in inputs.items()}
        for array in inputs.values():
            array.flags.writeable = writeable
        model.fit(sample.X, sample.y, **options)
        model.predict(sample.X)
        if predict(model, sample).scores is not None:
            model.predict_scores(sample.X)
        for name, array in inputs.items():
            require(
                np.array_equal(array, originals[name]),
                f"The model changed {name} in place. Work on a copy.",
            )


def check_weights(subject: Subject) -> None:
    """A model that takes `sample_weight` uses it."""
    if not accepts_weights(subject.fresh()):
        return
    sample = subject.sample(separation=1)
    subject.reference(sample)
    first, second = (
        subject.answer(sample, sample_weight=weights)
        for weights in (_favouring(sample, 0), _favouring(sample, 1))
    )
    require(
        not first.matches(second),
        "fit takes sample_weight, but very different weights gave the same result. Use the "
        "weights, or set accepts_weights = False.",
    )


def check_pickling(subject: Subject) -> None:
    """The model survives the trip to a worker process, both before and after `fit`."""
    sample = subject.sample(separation=1)
    sent = _round_trip(subject.model if is_factory(subject.model) else subject.template)
    expected = subject.reference(sample)
    received = Subject(sent, subject.n_classes, subject.n_features)
    fitted = _round_trip(fit(subject.fresh(), sample))
    require(
        received.answer(sample).matches(expected) and predict(fitted, sample).matches(expected),
        "The model gave a different result after pickling. Make __getstate__ keep every setting "
        "and all that was learned.",
    )


def check_one_pass(subject: Subject) -> None:
    """`predict_with_scores`, if there is one, equals `predict` and `predict_scores`."""
    sample = subject.sample(separation=1)
    model: Any = fit(subject.fresh(), sample)
    if not hasattr(model, "predict_with_scores") or score_kind_of(model) is None:
        return
    labels, scores = model.predict_with_scores(sample.X)
    require(
        np.array_equal(labels, model.predict(sample.X))
        and np.array_equal(scores, model.predict_scores(sample.X)),
        "predict_with_scores(X) must equal (predict(X), predict_scores(X)), but it differs.",
    )


def check_many_folds(subject: Subject) -> None:
    """`fit_folds`, if there is one, equals fitting each fold alone."""
    template: Any = subject.template
    X, y = subject.sample(separation=1)
    if not hasattr(template, "folds_at_once") or template.folds_at_once(X, y) < 2:
        return
    parts = (np.arange(len(y) // 3), np.arange(len(y) // 4, len(y)))
    seed_global_generators(CONTEXT.seed)
    models = template.fit_folds(X, y, [TrainingFold(rows, None, CONTEXT) for rows in parts])
    for rows, model in zip(parts, models, strict=True):
        fold = Sample(X[rows], y[rows])
        require(
            predict(model, fold).matches(subject.reference(fold), tolerance=5e-3),
            "A model from fit_folds differs from one fitted on that fold alone. Give each fold "
            "only its own rows, and the seed of its own context.",
        )


CHECKS = (
    check_labels,
    check_score_order,
    check_probabilities,
    check_repeatable,
    check_refit,
    check_independent_copies,
    check_inputs_unchanged,
    check_weights,
    check_pickling,
    check_one_pass,
    check_many_folds,
)


def _evident_columns(scores: NDArray[Any], codes: NDArray[Any]) -> NDArray[np.intp]:
    """Return the column that belongs to each class, which is its own unless another clearly is.

    A weak model, or one with a decision threshold, is no evidence of a wrong order.
    """
    on_top = scores >= scores.max(axis=1, keepdims=True)
    agreement = np.eye(scores.shape[1])[codes].T @ on_top / len(codes)
    # Imported here to keep `import foldwise` quick.
    from scipy.optimize import linear_sum_assignment

    own, columns = linear_sum_assignment(agreement, maximize=True)
    best = agreement[own, columns].sum()
    return np.asarray(columns if best > 0.8 and best > np.trace(agreement) + 0.2 else own)


def _contradicting(subject: Subject) -> Sample:
    X, y = subject.sample(seed=1)
    return Sample(X, np.roll(y, 1))


def _favouring(sample: Sample, row: int) -> NDArray[np.float64]:
    """Return weights of mean 1 that favour the class of `row`, and vary within each class."""
    uneven = np.random.default_rng(row).uniform(0.1, 2, len(sample.y))
    weights = np.where(sample.y == sample.y[row], 20.0, 1.0) * uneven
    return np.asarray(weights / weights.mean())


def _round_trip(model: Any) -> Any:
    try:
        return pickle.loads(cloudpickle.dumps(model))
    except Exception as error:
        raise AssertionError(
            f"The model cannot be pickled ({error}), so it cannot reach a worker process. Leave "
            "locks, files and connections out in __getstate__."
        ) from error
