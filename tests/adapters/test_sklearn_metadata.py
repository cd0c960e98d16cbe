"""Weights and groups reach the parts that take them, with metadata routing on or off."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeClassifierCV
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from foldwise.adapting import FitContext, as_classifier

X, Y = make_classification(80, 4, flip_y=0.2, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 1.9, 80)
GROUPS = np.arange(80) // 8
GROUP_OF = dict(zip(X[:, 0], GROUPS, strict=True))
WEIGHT_OF = dict(zip(X[:, 0], WEIGHTS, strict=True))
SEEN = []


@pytest.fixture(autouse=True, params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    SEEN.clear()
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield


def note_weights(X, sample_weight):
    SEEN.append(sample_weight is not None and [WEIGHT_OF[x] for x in X[:, 0]] == [*sample_weight])


class Weighed(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        note_weights(X, sample_weight)
        return super().fit(X, y, sample_weight)


class WeighedStep(StandardScaler):
    def fit(self, X, y=None, sample_weight=None):
        note_weights(X, sample_weight)
        return super().fit(X, y, sample_weight)

    def transform(self, X):
        return X


class Grouped(GroupKFold):
    def split(self, X, y=None, groups=None):
        SEEN.append([GROUP_OF[x] for x in X[:, 0]] == [*groups])
        return super().split(X, y, groups)


def search(model, **options):
    return GridSearchCV(model, {}, **{"cv": 2, "error_score": "raise", **options})


STEPS = make_pipeline(WeighedStep(), Weighed())
WEIGHTED = {
    "bare": (Weighed(), 1),
    "pipeline": (STEPS, 2),
    "column transformer": (
        make_pipeline(
            make_column_transformer((WeighedStep(), [0]), (MinMaxScaler(), [1])), Weighed()
        ),
        2,
    ),
    "union": (make_pipeline(make_union(WeighedStep(), MinMaxScaler()), Weighed()), 2),
    "selector": (make_pipeline(SelectFromModel(Weighed()), GaussianNB()), 1),
    "search": (search(STEPS), 6),
    "scored search": (search(STEPS, scoring=["f1", "roc_auc"], refit="f1"), 6),
    "candidates": (GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [Weighed()]}, cv=2), 3),
    "calibrated": (CalibratedClassifierCV(STEPS, cv=2), 4),
    "tuned threshold": (TunedThresholdClassifierCV(STEPS, cv=2, thresholds=3), 6),
    "fixed threshold": (FixedThresholdClassifier(STEPS), 2),
    "voting": (VotingClassifier([("a", STEPS), ("b", AdaBoostClassifier(n_estimators=2))]), 2),
    "stack": (StackingClassifier([("a", STEPS)], cv=2), 6),
    "one against rest": (OneVsRestClassifier(STEPS), 2),
}


@pytest.mark.parametrize("name", WEIGHTED)
def test_each_fit_inside_gets_the_weights_of_its_rows(name):
    model, n_fits = WEIGHTED[name]
    adapted = as_classifier(model)
    assert adapted.accepts_weights
    assert len(adapted.fit(X, Y, WEIGHTS).predict(X)) == len(X)
    assert [True] * n_fits == SEEN


TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
BOOSTED = AdaBoostClassifier(TREE, n_estimators=3, random_state=0)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "model",
    [
        BOOSTED,
        BaggingClassifier(TREE, 3, random_state=0),
        BaggingClassifier(KNeighborsClassifier(), 3, random_state=0),
        CalibratedClassifierCV(TREE, cv=2),
        search(CalibratedClassifierCV(RidgeClassifierCV(), cv=2)),
        search(LogisticRegressionCV(Cs=3, cv=2)),
        search(LogisticRegressionCV(Cs=3, cv=2, scoring="neg_log_loss")),
        search(BaggingClassifier(KNeighborsClassifier(), 3, random_state=0)),
        CalibratedClassifierCV(BOOSTED, cv=2),
        GradientBoostingClassifier(n_estimators=2, init=GaussianNB(), random_state=0),
        GridSearchCV(BOOSTED, {"estimator__max_depth": [1]}, cv=2),
        StackingClassifier([("a", TREE), ("b", BOOSTED)], cv=2),
        VotingClassifier([("a", TREE), ("b", GaussianNB())], voting="soft"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weighted_results_equal_sklearns_own(model):
    with sklearn.config_context(enable_metadata_routing=False):
        expected = clone(model).fit(X, Y, sample_weight=WEIGHTS).predict_proba(X)
    assert_allclose(as_classifier(model).fit(X, Y, WEIGHTS).predict_scores(X), expected)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_a_search_picks_by_weighted_scores(scoring):
    grid = {"class_weight": [{0: 1e9, 1: 1}, {0: 1, 1: 1e9}]}
    stump = DecisionTreeClassifier(min_samples_split=999)
    model = as_classifier(GridSearchCV(stump, grid, cv=2, scoring=scoring))
    for favoured in (0, 1):
        assert set(model.fit(X, Y, np.where(favoured == Y, 1.8, 0.2)).predict(X)) == {favoured}


def test_a_search_over_a_committee_scores_with_weights():
    committee = VotingClassifier([("a", TREE)])
    scores = [
        as_classifier(VotingClassifier([("s", search(model))]))
        .fit(X, Y, WEIGHTS)
        .model_.estimators_[0]
        .best_score_
        for model in (committee, TREE)
    ]
    assert scores[0] == scores[1]


def test_a_target_encoder_beside_a_weighted_step():
    columns = make_column_transformer((WeighedStep(), [0]), (TargetEncoder(), [1]))
    as_classifier(make_pipeline(columns, Weighed())).fit(X, Y, WEIGHTS)
    assert SEEN == [True, True]


def test_a_step_that_declines_weights_gets_none():
    with sklearn.config_context(enable_metadata_routing=True):
        step = WeighedStep().set_fit_request(sample_weight=False)
    as_classifier(make_pipeline(step, Weighed())).fit(X, Y, WEIGHTS)
    as_classifier(FixedThresholdClassifier(make_pipeline(step, Weighed()))).fit(X, Y, WEIGHTS)
    assert SEEN == [False, True, False, True]


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        search(KNeighborsClassifier()),
        GridSearchCV(Pipeline([("m", TREE)]), {"m": [TREE, KNeighborsClassifier()]}),
        VotingClassifier([("a", TREE), ("b", KNeighborsClassifier())]),
    ],
)
def test_weights_are_never_dropped_silently(model):
    adapted = as_classifier(model)
    assert not adapted.accepts_weights
    with pytest.raises(TypeError, match="takes no sample_weight"):
        adapted.fit(X, Y, WEIGHTS)


BY_GROUP = search(TREE, cv=Grouped(2))
GROUPED = {
    "search": (BY_GROUP, 1),
    "search in pipeline": (
        make_pipeline(StandardScaler(with_mean=False, with_std=False), BY_GROUP),
        1,
    ),
    "nested searches": (search(BY_GROUP, cv=Grouped(2)), 4),
    "search in voting": (VotingClassifier([("a", BY_GROUP)]), 1),
    "calibrated": (CalibratedClassifierCV(TREE, cv=Grouped(2)), 1),
    "stack": (StackingClassifier([("a", TREE)], cv=Grouped(2)), 1),
    "stack in search": (search(StackingClassifier([("a", TREE)], cv=Grouped(2))), 3),
    "threshold": (TunedThresholdClassifierCV(TREE, cv=Grouped(2), thresholds=3), 1),
    "logistic": (LogisticRegressionCV(Cs=2, cv=Grouped(2)), 1),
    "selector": (make_pipeline(RFECV(TREE, cv=Grouped(2)), TREE), 1),
    "forward": (make_pipeline(SequentialFeatureSelector(TREE, cv=Grouped(2)), TREE), 1),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", GROUPED)
def test_each_inner_splitter_gets_the_groups_of_its_rows(name, weights):
    model, n_splitters = GROUPED[name]
    as_classifier(model).for_fold(FitContext(groups=GROUPS)).fit(X, Y, weights)
    assert [True] * n_splitters == SEEN


def test_groups_change_nothing_for_a_model_without_a_use_for_them():
    model = as_classifier(search(make_pipeline(StandardScaler(), TREE)))
    grouped = model.for_fold(FitContext(groups=GROUPS)).fit(X, Y)
    assert_array_equal(grouped.predict_scores(X), model.fit(X, Y).predict_scores(X))
