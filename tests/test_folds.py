import numpy as np
import pytest
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB

import foldwise as fw
from foldwise.folds import validation_split
from toys import blobs


def class_counts(assignment, y):
    return np.array(
        [np.bincount(assignment[y == c], minlength=assignment.max() + 1) for c in set(y)]
    )


@pytest.mark.parametrize("seed", range(20))
def test_folds_and_classes_are_balanced_to_one_row(seed):
    rng = np.random.default_rng(seed)
    y, k = rng.integers(rng.integers(2, 7), size=rng.integers(30, 200)), int(rng.integers(2, 11))
    for assignment in fw.Folds.stratified(y, 3, k, rng=seed).assignment:
        assert np.ptp(class_counts(assignment, y), axis=1).max() <= 1
        assert np.ptp(np.bincount(assignment)) <= 1


@pytest.mark.parametrize("n_groups", [12, 60, 3000])
def test_groups_stay_whole_and_repeats_differ(n_groups):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(n_groups), rng.integers(2, 12, n_groups))
    y = groups % 3 == 0
    folds = fw.Folds.stratified(y, 10, 4, groups=groups)
    for train, test in folds.split():
        assert not set(groups[train]) & set(groups[test])
        assert 0 < y[test].mean() < 1
    if n_groups >= 60:
        assert np.abs([y[test].mean() - y.mean() for _, test in folds.split()]).max() < 0.06
    together = folds.assignment[:, :300, None] == folds.assignment[:, None, :300]
    assert len(np.unique(together.reshape(10, -1), axis=0)) == 10


def test_folds_ignore_what_classes_and_groups_are_called():
    y, groups = np.arange(90) % 3, np.arange(90) // 2
    renamed = np.array(["z", "a", "m"])[y]
    assert fw.Folds.stratified(y, 3, 5) == fw.Folds.stratified(renamed, 3, 5)
    assert fw.Folds.stratified(y, 3, 5, groups) == fw.Folds.stratified(renamed, 3, 5, -groups)


def test_more_repeats_extend_fewer_and_seeds_differ():
    y = np.arange(50) % 2
    assert fw.Folds.stratified(y, 10, 5).first(3) == fw.Folds.stratified(y, 3, 5)
    assert fw.Folds.stratified(y, 3, 5, rng=1) != fw.Folds.stratified(y, 3, 5)


def test_a_splitter_round_trips_and_folds_serve_as_one():
    X, y = blobs()
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    folds = fw.Folds.from_splitter(cv, X, y)
    assert folds.assignment.shape == (2, 120)
    np.testing.assert_array_equal(
        cross_val_score(GaussianNB(), X, y, cv=folds), cross_val_score(GaussianNB(), X, y, cv=cv)
    )
    assert fw.Folds.from_splitter(KFold(4), X, y).n_folds == 4


@pytest.mark.parametrize("cv", [ShuffleSplit(5, random_state=0), TimeSeriesSplit(3)])
def test_a_splitter_that_does_not_partition_is_refused(cv):
    with pytest.raises(ValueError, match="does not partition"):
        fw.Folds.from_splitter(cv, *blobs())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fw.Folds([[0, 0, 1, 1], [1, 1, 0, 0]]), "same partition"),
        (lambda: fw.Folds([[0, 0, 2, 2]]), "leaves one empty"),
        (lambda: fw.Folds([[0.0, 1.0]]), "integer"),
        (lambda: fw.Folds.stratified([0, 1, 0], 1, 5), "at least 5 rows"),
        (lambda: fw.Folds.stratified([0, 1] * 9, 1, 5, [0, 1, 2] * 6), "at least 5 groups"),
        (lambda: fw.Folds.stratified([0, 1] * 9, 2, 3, [0, 1, 2] * 6), "too few groups"),
        (lambda: fw.Folds.stratified([0, 1] * 9, 2, 1), "n_folds"),
    ],
)
def test_unusable_folds_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("grouped", [False, True])
def test_validation_rows_are_stratified_and_leave_every_class_to_fit(grouped):
    y = np.r_[np.arange(200) % 2, 2]
    groups = np.arange(201) // 4 if grouped else None
    for seed in range(20):
        fit, held = validation_split(y, 0.2, groups=groups, seed=seed)
        assert sorted([*fit, *held]) == list(range(201))
        assert set(y[fit]) == {0, 1, 2}
        assert np.bincount(y[held]) == pytest.approx([20, 20], abs=4)
        assert not grouped or not set(groups[fit]) & set(groups[held])
