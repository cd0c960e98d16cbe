"""Each way in which the adapter saves time gives the very bits that scikit-learn gives."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from foldwise.adapting import FitContext, as_classifier

MODELS = [
    GaussianNB(),
    GaussianNB(var_smoothing=0.1),
    DecisionTreeClassifier(max_features=2, random_state=3),
    ExtraTreeClassifier(ccp_alpha=0.01, class_weight="balanced", random_state=3),
    RandomForestClassifier(8, max_samples=0.7, min_samples_leaf=2, random_state=3),
    RandomForestClassifier(50, oob_score=True, class_weight="balanced_subsample", random_state=3),
    ExtraTreesClassifier(8, criterion="entropy", random_state=3),
    SVC(),
    SVC(kernel="linear", C=0.1),
    SVC(break_ties=True),
    NuSVC(nu=0.2),
]


def noise(seed, n_classes):
    """Labels that follow no rule, and coarse features, make for ties of every kind."""
    rng = np.random.default_rng(seed)
    labels = np.array(list("ecadb"))[np.arange(80) % n_classes]
    return rng.integers(4, size=(80, 4)).astype(float), labels, rng.normal(1.5, 2, (400, 4))


def assert_as_plain(model, X, y, new, weights=None, n_threads=1):
    plain = clone(model).fit(X, y, sample_weight=weights)
    adapted = as_classifier(model).for_fold(FitContext(n_threads=n_threads)).fit(X, y, weights)
    labels, scores = adapted.predict_with_scores(new)
    expected = getattr(plain, "predict_proba", None) or plain.decision_function
    assert_array_equal(labels, plain.predict(new))
    assert_array_equal(scores if expected(new).ndim == 2 else scores[:, 1], expected(new))
    assert_array_equal(adapted.predict_scores(new), scores)
    assert_array_equal(adapted.predict(new), labels)
    return adapted


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_labels_and_scores_are_those_of_plain_scikit_learn(model, n_classes, weighted):
    X, y, new = noise(n_classes, n_classes)
    assert_as_plain(model, X, y, new, np.linspace(0.5, 1.5, len(y)) if weighted else None)


@pytest.mark.parametrize("model", MODELS[2:], ids=repr)
def test_sparse_rows(model):
    X, y, new = noise(0, 4)
    assert_as_plain(model, sparse.csr_matrix(X), y, sparse.csr_matrix(new))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_svm_settles_a_drawn_contest_as_libsvm_does(n_classes):
    X, y = np.array([[-1.0], [1.0], [9.0]])[:n_classes], np.arange(n_classes)
    drawn = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y).decision_function([[0]])
    assert drawn.flat[0] == 0
    assert_as_plain(SVC(kernel="linear"), X, y, np.array([[0.0], [2.0]]))


def test_an_svm_computes_its_kernel_once(monkeypatch):
    X, y, new = noise(0, 3)
    model = as_classifier(SVC()).fit(X, y)
    expected = model.predict(new)
    monkeypatch.setattr(SVC, "predict", None)
    assert_array_equal(model.predict_with_scores(new)[0], expected)


def test_a_fitted_forest_is_an_ordinary_one():
    X, y, new = noise(0, 3)
    forest = assert_as_plain(MODELS[4], X, y, new, n_threads=2).model_
    assert {type(tree) for tree in forest.estimators_} == {DecisionTreeClassifier}
    assert_array_equal(pickle.loads(pickle.dumps(forest)).predict(new), forest.predict(new))


def test_a_fitted_tree_keeps_its_seed():
    X, y, _ = noise(0, 3)
    assert as_classifier(MODELS[2]).fit(X, y).model_.random_state == 3


def test_a_subclass_of_logistic_regression_gets_no_thread_count_to_warn_of():
    class Mine(LogisticRegression):
        pass

    X, y, _ = noise(0, 2)
    with warnings.catch_warnings(action="error", category=FutureWarning):
        assert as_classifier(Mine()).fit(X, y).model_.n_jobs is None
