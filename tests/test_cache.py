"""A cached run does only the missing fits, and never returns a stale one."""

import errno
import os
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from toys import NearestMean, blobs
from witnesses import Logged, assert_same, few_folds, four_frameworks, lines, note

X, y = blobs(n_classes=3)
N_FOLDS = 6


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "new" / "cache"


@pytest.fixture
def run(log, cache):
    """Return a function that gives an evaluation and the number of fits that it took."""

    def run(models=None, X=X, y=y, **options):
        before = len(lines(log))
        options = {"folds": few_folds(y), "n_jobs": 1, "cache": cache} | options
        evaluation = fw.evaluate(models or {"a": Logged(log)}, X, y, **options)
        return evaluation, len(lines(log)) - before

    return run


def entries(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file())


def test_a_rerun_fits_nothing_and_equals_a_run_without_a_cache(run):
    (first, n_first), (second, n_second) = run(), run()
    assert (n_first, n_second) == (N_FOLDS, 0)
    assert_same(second, run(cache=None)[0])
    np.testing.assert_array_equal(second.seconds("a"), first.seconds("a"))


def test_names_order_other_models_the_metric_and_n_jobs_are_not_in_the_key(run, log):
    run({"a": Logged(log, 1), "b": Logged(log, 2)})
    models = {"new": Logged(log, 3), "a": Logged(log, 2), "z": Logged(log, 1)}
    evaluation, n_fits = run(models, metric="brier", n_jobs=2)
    assert n_fits == N_FOLDS
    assert_same(evaluation, run(models, cache=None)[0])


def test_a_longer_run_reuses_the_rounds_of_one_that_stopped_early(log, cache):
    pair = Logged(log), Logged(log, 0)
    short = fw.compare(*pair, X, y, n_jobs=1, cache=cache)
    assert short.evaluation.stopped_early
    full = fw.compare(*pair, X, y, n_jobs=1, cache=cache, stop_early=False)
    n_fits = len(lines(log))
    assert full.pvalue == fw.compare(*pair, X, y, n_jobs=1, stop_early=False).pvalue
    assert len(lines(log)) == 2 * n_fits


def changed(array, at, value):
    copy = array.copy()
    copy[at] = value
    return copy


FRAME = pd.DataFrame(X.round(), columns=list("abcd"))
BASE = {
    "X": FRAME,
    "weights": np.ones(len(y)),
    "groups": np.arange(len(y)),
    "folds": few_folds(y),
}
CHANGES = {
    "one cell": {"X": pd.DataFrame(changed(X.round(), (7, 2), 9), columns=list("abcd"))},
    "a column's name": {"X": FRAME.rename(columns={"a": "e"})},
    "a column's dtype": {"X": FRAME.astype({"a": "float32"})},
    "one label": {"y": changed(y, 0, (y[0] + 1) % 3)},
    "the labels' values": {"y": y + 10},
    "class order": {"classes": [2, 1, 0]},
    "one weight": {"weights": changed(np.ones(len(y)), 3, 2)},
    "unweighted fits": {"fit_weights": False},
    "a prior": {"prior": [0.5, 0.3, 0.2]},
    "groups": {"groups": np.arange(len(y))[::-1]},
    "categorical columns": {"categorical": ["a"]},
    "features": {"features": {"a": ["a", "b"]}},
    "folds": {"folds": fw.Folds.stratified(y, 2, 3, rng=1)},
    "seed": {"rng": 1},
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_to_the_input_misses(run, change):
    assert [run(**options)[1] for options in (BASE, BASE | change, BASE)] == [N_FOLDS, N_FOLDS, 0]


def test_a_changed_setting_closure_or_fit_method_misses(run, log):
    def factory(width):
        return lambda: Logged(log, width)

    def with_body(expression):
        source = f"class Own(Logged):\n def fit(self, X, y): super().fit({expression}, y)"
        exec(source, namespace := {"Logged": Logged})
        return namespace["Own"](log)

    for make, old, new in (
        (lambda width: Logged(log, width), 1, 2),
        (factory, 1, 2),
        (with_body, "X", "X + 1"),
    ):
        assert [run({"a": make(value)})[1] for value in (old, old, new)] == [N_FOLDS, 0, N_FOLDS]


def test_a_factory_counts_with_the_settings_it_reads_but_not_the_weights_it_draws(
    run, log, monkeypatch
):
    def factory():
        model = Logged(log, int(os.environ["WIDTH"]))
        model.start = np.random.rand()  # noqa: NPY002
        return model

    for width, n_fits in (("1", N_FOLDS), ("1", 0), ("2", N_FOLDS)):
        monkeypatch.setenv("WIDTH", width)
        assert run({"a": factory})[1] == n_fits


def test_every_framework_hits_until_a_hyperparameter_changes(run, cache):
    first = run(four_frameworks())[0]
    assert_same(first, run(four_frameworks())[0])
    assert len(entries(cache)) == 4 * N_FOLDS
    edited = four_frameworks()
    for name in ("forest", "xgboost", "lightgbm"):
        edited[name].set_params(max_depth=1)
    edited["net"] = type(edited["net"])(edited["net"]._recipe.make_module, epochs=4)
    run(edited)
    assert len(entries(cache)) == 8 * N_FOLDS


def test_an_unidentifiable_model_is_fitted_every_time_with_one_warning(run, log):
    lock = threading.Lock()

    class Locking(Logged):
        def fit(self, X, y):
            with lock:
                super().fit(X, y)

    models = {"locking": Locking(log), "plain": Logged(log)}
    for expected in (2 * N_FOLDS, N_FOLDS):
        with pytest.warns(fw.FoldwiseWarning, match="'locking' is not cached.*fit > lock") as seen:
            assert run(models)[1] == expected
        assert len(seen) == 1


def test_warnings_from_fits_come_back_with_their_class(run, log):
    class Slow(UserWarning):
        pass

    class Complains(Logged):
        def fit(self, X, y):
            warnings.warn("did not converge", Slow, stacklevel=1)
            super().fit(X, y)

    for expected in (N_FOLDS, 0):
        with pytest.warns(Slow, match="did not converge") as seen:
            assert run({"a": Complains(log)})[1] == expected
        assert [warning.filename for warning in seen] == [__file__]


def test_a_failed_run_keeps_its_finished_fits(run, log):
    class FailsOnce(Logged):
        def fit(self, X, y):
            super().fit(X, y)
            if len(lines(log)) == 4:
                raise RuntimeError("out of luck")

    with pytest.raises(RuntimeError, match="out of luck"):
        run({"a": FailsOnce(log)})
    evaluation, n_fits = run({"a": FailsOnce(log)})
    assert n_fits == N_FOLDS - 3
    assert_same(evaluation, run(cache=None)[0])


def test_damaged_entries_are_refitted_and_repaired(run, cache):
    first = run()[0]
    empty, cut, flipped, swapped, intact, _ = entries(cache)
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-9])
    flipped.write_bytes(flipped.read_bytes()[:-2] + b"\0\0")
    swapped.write_bytes(intact.read_bytes())
    second, n_fits = run()
    assert (n_fits, run()[1]) == (4, 0)
    assert_same(first, second)


def test_a_full_disk_gives_a_clear_error_and_leaves_no_partial_file(run, cache, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(OSError, match=r"Cannot write to the cache .*disk is full") as caught:
        run()
    assert caught.value.errno == errno.ENOSPC
    assert entries(cache) == []


def test_an_unusable_cache_is_refused_before_any_fit(run, log, tmp_path):
    note(tmp_path / "file")
    with pytest.raises(OSError, match="Pass a directory"):
        run(cache=tmp_path / "file")
    with pytest.raises(TypeError, match=r"cache must be the path of a directory.*True"):
        run(cache=True)
    assert lines(log) == []


def test_two_processes_share_a_directory(run, log, cache):
    models = {"a": Logged(log, seconds=0.1)}
    options = {"folds": few_folds(y), "n_jobs": 1, "cache": cache}
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        tasks = [pool.submit(fw.evaluate, models, X, y, **options) for _ in range(2)]
    evaluation, n_fits = run(models)
    assert (n_fits, len(entries(cache))) == (0, N_FOLDS)
    for task in tasks:
        assert_same(task.result(), evaluation)


def test_a_benchmark_and_single_runs_share_fits(log, cache):
    models = {"a": Logged(log), "b": NearestMean(1)}
    options = {"test": "5x2F", "n_jobs": 1, "cache": cache}
    fw.evaluate(models, X, y, **options)
    fw.benchmark(models, {"new": blobs(seed=1), "known": (X, y)}, **options)
    assert len(lines(log)) == 2 * 10
