"""The scikit-learn adapter gives scikit-learn's own answers, seeded and on one thread."""

import enum
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

from foldwise.adapting import FitContext, as_classifier

X, CODES = make_classification(
    120, 6, n_informative=4, n_redundant=0, n_classes=3, flip_y=0.2, random_state=0
)
Y = np.array(["10", "2", "b"])[CODES]
TWO = np.where(CODES == 0, "yes", "no")
TRAIN, TEST = slice(0, 80), slice(80, None)


def fitted(model, X=X, y=Y, **context):
    return as_classifier(model).for_fold(FitContext(**context)).fit(X[TRAIN], y[TRAIN])


def assert_same_as_sklearn(model, X=X, y=Y):
    declared = as_classifier(model).score_kind
    ours, own = fitted(model, X, y), clone(model).fit(X[TRAIN], y[TRAIN])
    assert ours.score_kind == declared
    assert_array_equal(ours.predict(X[TEST]), own.predict(X[TEST]))
    if declared is None:
        assert not hasattr(own, "predict_proba") and not hasattr(own, "decision_function")
        return
    expected = (own.predict_proba if declared == "probability" else own.decision_function)(X[TEST])
    expected = np.column_stack([-expected, expected]) if expected.ndim == 1 else expected
    labels, scores = ours.predict_with_scores(X[TEST])
    assert_array_equal(labels, own.predict(X[TEST]))
    assert_array_equal(scores, expected)
    assert_array_equal(ours.predict_scores(X[TEST]), expected)


def stock_classifiers():
    small = {"random_state": 0, "n_estimators": 5, "radius": 50.0, "Cs": 2}
    for name, kind in all_estimators("classifier"):
        try:
            model = kind()
        except TypeError:
            continue
        if name != "SelfTrainingClassifier":
            yield model.set_params(**{k: v for k, v in small.items() if k in model.get_params()})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("y", [Y, TWO], ids=["three", "two"])
@pytest.mark.parametrize("model", [*stock_classifiers()], ids=lambda model: type(model).__name__)
def test_every_stock_classifier_gives_its_own_answers(model, y):
    counts = np.abs(X).round().clip(max=2)
    assert_same_as_sklearn(model, counts if type(model).__name__.endswith("NB") else X, y)


TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
COMPOSITES = {
    "nested pipeline": make_pipeline(
        make_pipeline(StandardScaler(), "passthrough", PCA(3)), make_pipeline(None, SVC())
    ),
    "search": GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 9]}, cv=2),
    "search in pipeline": make_pipeline(PCA(3), GridSearchCV(TREE, {"max_depth": [1, 4]}, cv=2)),
    "calibrated": CalibratedClassifierCV(SVC(), cv=2),
    "fixed threshold": FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
    "tuned threshold": TunedThresholdClassifierCV(GaussianNB(), cv=2, thresholds=5),
    "hard voting": VotingClassifier([("a", TREE), ("b", GaussianNB())]),
    "stack": StackingClassifier([("a", TREE), ("b", SVC())], cv=2),
    "tied neighbours": KNeighborsClassifier(2),
    "class weights": LogisticRegression(class_weight={"no": 1, "yes": 9}),
    "in place": make_pipeline(FunctionTransformer(np.copy), StandardScaler(copy=False), SVC()),
}


@pytest.mark.parametrize("name", COMPOSITES)
def test_composite_models_give_their_own_answers(name):
    assert_same_as_sklearn(COMPOSITES[name], y=TWO)


def test_a_cached_pipeline_is_run_whole(tmp_path):
    assert_same_as_sklearn(make_pipeline(StandardScaler(), TREE, memory=str(tmp_path)))
    assert any(tmp_path.iterdir())


def test_texts_reach_a_vectorizer():
    texts = [f"{label} word{at % 7}" for at, label in enumerate(TWO)]
    assert_same_as_sklearn(make_pipeline(TfidfVectorizer(), LogisticRegression()), texts, TWO)


def test_threshold_decisions_are_not_the_highest_score():
    model = fitted(COMPOSITES["fixed threshold"], y=TWO)
    labels, scores = model.predict_with_scores(X)
    assert (labels != model.classes_[scores.argmax(axis=1)]).any()


def test_a_subclass_keeps_its_own_predict():
    class Contrary(GaussianNB):
        def predict(self, X):
            return self.classes_[self.predict_proba(X).argmin(axis=1)]

    assert_same_as_sklearn(Contrary())


@pytest.mark.parametrize(
    "wrap", [lambda m: m, make_pipeline, lambda m: GridSearchCV(m, {"C": [1]}, cv=2)]
)
def test_one_against_one_margins_are_given_per_class(wrap):
    scores = fitted(wrap(SVC(decision_function_shape="ovo"))).predict_scores(X)
    assert_array_equal(scores, SVC().fit(X[TRAIN], Y[TRAIN]).decision_function(X))


def test_a_model_without_scores_says_so():
    with pytest.raises(TypeError, match="only labels"):
        fitted(COMPOSITES["hard voting"]).predict_scores(X)


def test_a_search_over_model_types_promises_the_weakest_scores():
    def search(*candidates):
        return GridSearchCV(Pipeline([("m", SVC())]), {"m": list(candidates)}, cv=2)

    assert as_classifier(search(TREE, GaussianNB())).score_kind == "probability"
    mixed = search(GaussianNB(), SVC(C=1e-9, gamma=99))
    assert as_classifier(mixed).score_kind == "margin"
    assert fitted(mixed).score_kind == "probability"


def test_score_columns_are_sorted_whatever_the_models_own_order():
    class Backwards(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.inner_ = GaussianNB().fit(X, y)
            self.classes_ = self.inner_.classes_[::-1]
            return self

        def predict(self, X):
            return self.inner_.predict(X)

        def predict_proba(self, X):
            return self.inner_.predict_proba(X)[:, ::-1]

    expected = fitted(GaussianNB()).predict_scores(X)
    assert_array_equal(fitted(Backwards()).predict_scores(X), expected)


class Grade(enum.Enum):
    LOW, MID, HIGH = range(3)

    def __lt__(self, other):
        return self.value < other.value


@pytest.mark.parametrize(
    "names",
    [np.array([0.5, 1.5, 2.5]), np.array(list(Grade)), np.array([1, 2, 3], dtype=object)],
    ids=["fractions", "enum", "objects"],
)
def test_labels_that_sklearn_refuses_are_numbered_for_it(names):
    expected = names[fitted(TREE, y=CODES).predict(X)]
    assert_array_equal(fitted(TREE, y=names[CODES]).predict(X), expected)


@pytest.mark.filterwarnings("ignore:y contains no unlabeled")
@pytest.mark.parametrize("model", [SelfTrainingClassifier(GaussianNB()), LabelSpreading(gamma=1)])
@pytest.mark.parametrize("names", [np.array([-1, 0, 1]), np.array(list("abc"))])
def test_minus_one_is_a_class_for_semi_supervised_models(model, names):
    expected = names[clone(model).fit(X[TRAIN], CODES[TRAIN]).predict(X)]
    assert_array_equal(fitted(model, y=names[CODES]).predict(X), expected)


FOREST = RandomForestClassifier(3)
RANDOM = {
    "bare": FOREST,
    "in an ensemble": make_pipeline(PCA(3), VotingClassifier([("f", FOREST)], voting="soft")),
    "inner splitter": CalibratedClassifierCV(GaussianNB(), cv=StratifiedKFold(2, shuffle=True)),
    "candidate": GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [FOREST]}, cv=2),
    "sampled grid": RandomizedSearchCV(
        GaussianNB(), {"var_smoothing": np.linspace(0, 1, 99)}, n_iter=1, cv=2
    ),
    "target encoder": make_pipeline(FunctionTransformer(np.round), TargetEncoder(), GaussianNB()),
}


@pytest.mark.parametrize("name", RANDOM)
def test_unset_seeds_follow_the_fold_and_leave_the_global_generator_alone(name):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, again, other = (fitted(RANDOM[name], seed=s).predict_scores(X) for s in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_random_score_function_is_seeded():
    model = make_pipeline(SelectKBest(mutual_info_classif, k=2), GaussianNB())
    scores = [fitted(model, X.round(), seed=s).steps_[0].transformer.scores_ for s in (1, 1, 2)]
    assert_array_equal(scores[0], scores[1])
    assert not np.array_equal(scores[0], scores[2])


@pytest.mark.parametrize("seed", [7, np.random.RandomState(7), np.random.default_rng(7)])
def test_a_set_seed_is_respected_and_not_advanced(seed):
    model = RandomForestClassifier(3, random_state=seed)
    before = pickle.dumps(model)
    first, second = (fitted(model, seed=fold).predict_scores(X) for fold in (1, 2))
    assert_array_equal(first, second)
    assert pickle.dumps(model) == before


def test_equal_members_get_different_seeds_whatever_they_are_called():
    def seeds(*names):
        model = fitted(VotingClassifier([(name, FOREST) for name in names]), seed=2**31 - 2)
        return [member.random_state for member in model.model_.estimators_]

    assert seeds("a", "b") == seeds("z", "y")
    assert len(set(seeds("a", "b"))) == 2


def test_a_splitter_that_does_not_shuffle_gets_no_seed():
    model = fitted(CalibratedClassifierCV(TREE, cv=KFold(2)))
    assert model.model_.cv.random_state is None


def test_no_part_keeps_the_users_n_jobs():
    inner = BaggingClassifier(RandomForestClassifier(2, n_jobs=-1), 2, n_jobs=4)
    search = GridSearchCV(inner, {"estimator__n_jobs": [8]}, cv=2, n_jobs=-1)
    adapted = fitted(search)
    assert adapted.estimator.n_jobs == 1
    assert (adapted.model_.n_jobs, adapted.model_.estimators_[0].n_jobs) == (1, 1)


def test_logistic_regression_is_not_made_to_warn_of_n_jobs():
    model = LogisticRegression()
    model.n_jobs = -1  # The argument is gone in scikit-learn 1.10.
    with warnings.catch_warnings(action="error"):
        assert fitted(model).model_.get_params().get("n_jobs") is None


def test_a_larger_thread_budget_gives_identical_scores():
    forest = RandomForestClassifier(20, min_samples_leaf=7)
    one, three = (fitted(forest, n_threads=n).predict_scores(X) for n in (1, 3))
    assert_array_equal(one, three)


def test_a_tree_still_checks_what_is_not_a_plain_matrix():
    with pytest.raises(ValueError, match="too large"), np.errstate(over="ignore"):
        fitted(TREE, X * 1e39)
    with pytest.raises(ValueError, match="does not match"):
        as_classifier(TREE).fit(X, Y[:9])
    assert_same_as_sklearn(TREE, (X * 1e9).astype(np.int64)[::-1, ::2])


def test_the_callers_configuration_travels_with_the_model():
    model = make_pipeline(StandardScaler(), GaussianNB())
    with sklearn.config_context(transform_output="pandas"):
        adapted = as_classifier(model)
    adapted = pickle.loads(pickle.dumps(adapted)).fit(X, Y)
    assert list(adapted.model_.feature_names_in_[:2]) == ["x0", "x1"]
    assert sklearn.get_config()["transform_output"] == "default"


def test_set_output_is_kept():
    model = make_pipeline(StandardScaler(), GaussianNB()).set_output(transform="pandas")
    assert hasattr(fitted(model).model_, "feature_names_in_")


def test_a_bad_parameter_fails_on_every_attempt():
    adapted = as_classifier(DecisionTreeClassifier(max_depth=-1))
    for _ in range(2):
        with pytest.raises(ValueError, match="max_depth"):
            adapted.for_fold(FitContext()).fit(X, Y)


@pytest.mark.parametrize("model", [GaussianNB(), TREE], ids=["bayes", "tree"])
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_bad_data_fail_after_good_folds(model, value):
    adapted, bad = as_classifier(model), X.copy()
    bad[3, 2] = value
    good = adapted.for_fold(FitContext()).fit(X, Y)
    with pytest.raises(ValueError, match="infinity"):
        adapted.for_fold(FitContext()).fit(bad, Y)
    with pytest.raises(ValueError, match="infinity"):
        good.predict_with_scores(bad)
    with pytest.raises(ValueError, match="features"):
        good.predict_with_scores(X[:, :3])


@pytest.mark.parametrize("missing", [False, True])
def test_later_folds_equal_the_first(missing):
    data = np.where(missing & (X > 1.5), np.nan, X)
    adapted = as_classifier(TREE)
    own = clone(TREE).fit(data, Y).predict_proba(data)
    for _ in range(2):
        assert_array_equal(adapted.for_fold(FitContext()).fit(data, Y).predict_scores(data), own)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearRegression(), "is a regressor"),
        (KMeans(), "is a clusterer"),
        (SVC(kernel="precomputed"), "precomputed kernel"),
        (make_pipeline(StandardScaler()), "no predict"),
        (GridSearchCV(SVC(), {"C": [1]}, refit=False), "refit=False"),
    ],
)
def test_what_cannot_classify_is_refused_before_any_fit(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_classifier(model)


def test_a_classifier_without_the_mixin_is_accepted():
    class Plain(BaseEstimator):
        def fit(self, X, y):
            self.label_ = y[0]
            return self

        def predict(self, X):
            return np.full(len(X), self.label_)

    assert not is_classifier(Plain())
    assert set(fitted(Plain()).predict(X)) == {Y[0]}


def test_names_and_response_name():
    model = SGDClassifier()
    model.response_name = "species"
    assert as_classifier(model).response_name == "species"
    assert as_classifier(COMPOSITES["search"]).name == "SVC"
    assert as_classifier(DummyClassifier()).name == "DummyClassifier"


def test_predicting_before_fit_says_so():
    with pytest.raises(RuntimeError, match="not fitted"):
        fitted(TREE).for_fold(FitContext()).predict(X)


def test_the_adapter_loads_no_other_framework():
    script = (
        "import sys, foldwise_sklearn; from sklearn.naive_bayes import GaussianNB;"
        "foldwise_sklearn.adapt(GaussianNB()).fit([[0], [1], [2]], [0, 1, 1]);"
        "print({'xgboost', 'lightgbm', 'torch', 'catboost', 'skorch'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "set()", result.stderr
