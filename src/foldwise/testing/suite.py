"""Run the checks in one call, or hand them to a test runner one by one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from foldwise.dispatch import as_classifier
from foldwise.engine.isolation import isolated
from foldwise.testing.checks import CHECKS
from foldwise.testing.subject import Subject


class Check:
    """One check of one model. Calling it raises `AssertionError` if the model fails."""

    def __init__(self, function: Callable[[Subject], None], subject: Subject) -> None:
        # pytest takes a parameter's __name__ as its id.
        self.__name__ = function.__name__
        self._function = function
        self._subject = subject

    def __repr__(self) -> str:
        return self.__name__

    def __call__(self) -> None:
        try:
            with isolated():
                self._function(self._subject)
        except AssertionError as error:
            raise AssertionError(f"{self}: {error}") from error
        except Exception as error:
            raise AssertionError(f"{self}: {type(error).__name__}: {error}") from error


def classifier_checks(model: Any, *, n_classes: int = 3, n_features: int = 4) -> list[Check]:
    """Return the checks of `check_classifier` one by one, without running any.

    Parameters
    ----------
    model, n_classes, n_features
        As in `check_classifier`.

    Examples
    --------
    ::

        @pytest.mark.parametrize("check", fw.testing.classifier_checks(MyClassifier()))
        def test_my_classifier(check):
            check()
    """
    for name, value, least in (("n_classes", n_classes, 2), ("n_features", n_features, 1)):
        if not isinstance(value, int) or value < least:
            raise ValueError(f"{name} must be an integer of at least {least}, but it is {value!r}.")
    subject = Subject(model, n_classes, n_features)
    return [Check(function, subject) for function in CHECKS]


def check_classifier(model: Any, *, n_classes: int = 3, n_features: int = 4) -> None:
    """Try `model` on small numeric data sets, and raise if it breaks the classifier protocol.

    The checks cover labels of any type, the order and kind of scores, repeatability, state that
    survives a refit or is shared between copies, changed inputs, ignored weights, pickling, and
    the optional methods `predict_with_scores` and `fit_folds`. Accuracy is not checked.

    Parameters
    ----------
    model
        Anything that `compare` takes as a model. It is left unchanged.
    n_classes
        The most classes in the data. Pass 2 for a binary classifier.
    n_features
        The number of columns in the data, for a model of fixed width.

    Raises
    ------
    AssertionError
        With a line for every check that failed.
    TypeError
        If `model` is no classifier at all.
    """
    as_classifier(model)
    failures = []
    for check in classifier_checks(model, n_classes=n_classes, n_features=n_features):
        try:
            check()
        except AssertionError as failure:
            failures.append(failure)
    if failures:
        lines = "".join(f"\n- {failure}" for failure in failures)
        name = getattr(model, "__name__", type(model).__name__)
        raise AssertionError(
            f"{name} failed {len(failures)} of {len(CHECKS)} checks:{lines}"
        ) from failures[0].__cause__
