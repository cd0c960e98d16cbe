"""Every check passes sound classifiers, and catches one that is broken in just that way."""

import itertools
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from foldwise.testing import check_classifier, classifier_checks


class Centroids:
    def fit(self, X, y, sample_weight=None):
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.classes = self.order(y)
        self.centres = np.array(
            [np.average(X[y == label], 0, weights[y == label]) for label in self.classes]
        )

    def order(self, y):
        return np.unique(y)

    def closeness(self, X):
        return -np.linalg.norm(X[:, None] - self.centres, axis=2)

    def predict(self, X):
        return self.classes[self.closeness(X).argmax(axis=1)]

    def predict_scores(self, X):
        odds = np.exp(self.closeness(X))
        return odds / odds.sum(axis=1, keepdims=True)


class LabelsOnly(Centroids):
    score_kind = None


class UsesGlobalGenerator(Centroids):
    def fit(self, X, y, sample_weight=None):
        super().fit(X + np.random.normal(size=X.shape), y, sample_weight)  # noqa: NPY002


class ReturnsCodes(Centroids):
    def predict(self, X):
        return self.closeness(X).argmax(axis=1)


class SqueezesOneRow(Centroids):
    def predict_scores(self, X):
        return super().predict_scores(X).squeeze()


class OrdersByAppearance(Centroids):
    def order(self, y):
        return np.array(list(dict.fromkeys(y)))


class OrdersAsText(Centroids):
    def order(self, y):
        return np.array(sorted(set(y), key=str))


class UndeclaredMargins(Centroids):
    def predict_scores(self, X):
        return self.closeness(X)


class DeclaresMarginsLate(UndeclaredMargins):
    def fit(self, X, y, sample_weight=None):
        self.score_kind = "margin"
        super().fit(X, y, sample_weight)


class Unseeded(Centroids):
    seeds = itertools.count()

    def fit(self, X, y, sample_weight=None):
        noise = np.random.default_rng(next(Unseeded.seeds)).normal(size=X.shape)
        super().fit(X + noise, y, sample_weight)


class WarmStarts(Centroids):
    centres = None

    def fit(self, X, y, sample_weight=None):
        earlier = self.centres
        super().fit(X, y, sample_weight)
        if earlier is not None:
            self.centres = (self.centres + earlier) / 2


class LearnsOnTheClass(Centroids):
    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, sample_weight)
        type(self).centres = vars(self).pop("centres")


class ScalesInPlace(Centroids):
    def fit(self, X, y, sample_weight=None):
        X *= 1.01
        super().fit(X, y, sample_weight)


class NormalisesWeightsInPlace(Centroids):
    def fit(self, X, y, sample_weight=None):
        if sample_weight is not None:
            sample_weight /= sample_weight.sum()
        super().fit(X, y, sample_weight)


class IgnoresWeights(Centroids):
    def fit(self, X, y, sample_weight=None):
        super().fit(X, y)


class DeclinesWeights(IgnoresWeights):
    accepts_weights = False


class HoldsALock(Centroids):
    def fit(self, X, y, sample_weight=None):
        self.lock = threading.Lock()
        super().fit(X, y, sample_weight)

    def __deepcopy__(self, memo):
        return HoldsALock()


class RoundsWhenPickled(Centroids):
    def __getstate__(self):
        return {k: v.round() if k == "centres" else v for k, v in vars(self).items()}


class WrongShortcut(Centroids):
    def predict_with_scores(self, X):
        return self.predict(X), self.predict_scores(2 * X)


class PoolsFolds(Centroids):
    def folds_at_once(self, X, y):
        return 10

    def fit_folds(self, X, y, folds):
        model = Centroids()
        model.fit(X, y)
        return [model] * len(folds)


BROKEN = {
    ReturnsCodes: "check_labels",
    SqueezesOneRow: "check_labels",
    OrdersByAppearance: "check_score_order",
    OrdersAsText: "check_score_order",
    UndeclaredMargins: "check_probabilities",
    DeclaresMarginsLate: "check_probabilities",
    Unseeded: "check_repeatable",
    WarmStarts: "check_refit",
    LearnsOnTheClass: "check_independent_copies",
    ScalesInPlace: "check_inputs_unchanged",
    NormalisesWeightsInPlace: "check_inputs_unchanged",
    IgnoresWeights: "check_weights",
    HoldsALock: "check_pickling",
    RoundsWhenPickled: "check_pickling",
    WrongShortcut: "check_one_pass",
    PoolsFolds: "check_many_folds",
}
# Other checks need valid labels or a repeatable result, and say so too.
FAIL_MANY = (ReturnsCodes, Unseeded)


def failed_checks(model, **shape):
    failed = []
    for check in classifier_checks(model, **shape):
        try:
            check()
        except AssertionError:
            failed.append(check.__name__)
    return failed


@pytest.mark.parametrize("broken", BROKEN)
def test_a_broken_classifier_fails_the_check_meant_for_it(broken):
    failed = failed_checks(broken())
    assert BROKEN[broken] in failed
    assert broken in FAIL_MANY or len(failed) == 1


def test_every_check_has_a_broken_classifier():
    assert {check.__name__ for check in classifier_checks(Centroids())} == set(BROKEN.values())


@pytest.mark.parametrize(
    "model",
    [
        Centroids(),
        LabelsOnly(),
        DeclinesWeights(),
        UsesGlobalGenerator(),
        WarmStarts,
        DummyClassifier(),
        MultinomialNB(),
        KNeighborsClassifier(),
        SVC(),
    ],
    ids=lambda model: getattr(model, "__name__", type(model).__name__),
)
def test_sound_classifiers_pass(model):
    assert failed_checks(model) == []


def test_a_binary_classifier_with_a_threshold_passes():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.999)
    assert failed_checks(model, n_classes=2, n_features=1) == []


def test_one_call_reports_every_failure_with_its_fix():
    class TwiceBroken(IgnoresWeights, OrdersAsText):
        pass

    with pytest.raises(AssertionError, match="TwiceBroken failed 2 of") as failure:
        check_classifier(TwiceBroken())
    assert "[2, 10, 30], but they behave as [10, 2, 30]" in str(failure.value)
    assert "accepts_weights = False" in str(failure.value)


def test_the_model_is_left_unchanged():
    model = Centroids()
    check_classifier(model)
    assert vars(model) == {}


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="Cannot use str"):
        check_classifier("forest")
    with pytest.raises(ValueError, match="n_classes must be an integer of at least 2"):
        check_classifier(Centroids(), n_classes=1)


@pytest.mark.parametrize("check", classifier_checks(Centroids()))
def test_checks_serve_as_named_pytest_cases(check, request):
    check()
    assert request.node.callspec.id == check.__name__


def test_importing_the_checks_loads_no_test_runner_or_framework():
    # Some releases of SciPy load pytest themselves.
    script = (
        "import sys, scipy.sparse, scipy.special; before = set(sys.modules); import foldwise; "
        "foldwise.testing.check_classifier; print(*sys.modules.keys() - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"pytest", "sklearn", "torch", "xgboost", "lightgbm", "pandas"}.isdisjoint(loaded)
