"""A real scheduler and two worker processes, on loopback, give the local result."""

import logging
import os
import signal
import threading

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import foldwise as fw
from foldwise.engine.backends import dask
from toys import Margins, NearestMean, blobs
from witnesses import (
    PATIENCE,
    Crashes,
    Endless,
    Logged,
    TrackedRows,
    assert_same,
    few_folds,
    four_frameworks,
    interrupt_once_fitting,
    lines,
    note,
    wait_until,
    wait_until_quiet,
)

X, y = blobs(n_classes=3)


def evaluate(models, X=X, **options):
    return fw.evaluate(models, X, y, folds=few_folds(y), **options)


def start_cluster(**options):
    return LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        # Without this the scheduler serves its health routes on port 8787.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        **options,
    )


@pytest.fixture(scope="module")
def cluster():
    with start_cluster(n_workers=2, threads_per_worker=1) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=PATIENCE)
        yield client


def test_all_four_frameworks_give_the_local_result(client):
    there = evaluate(four_frameworks(), executor=client)
    assert_same(there, evaluate(four_frameworks(), n_jobs=1), networks=["net"])


def test_each_worker_gets_the_data_once_and_nothing_is_left_behind(client, cluster, tmp_path):
    rows = TrackedRows(np.tile(X, 100), tmp_path / "unpacked")
    evaluate({"a": Logged(tmp_path / "fits", 4, seconds=0.2)}, rows, executor=client)
    assert len(lines(rows.log)) == 2
    assert set(lines(rows.log)) == set(lines(tmp_path / "fits"))
    wait_until(lambda: not cluster.scheduler.tasks)


def test_early_stopping_progress_and_benchmarks_work(client, capsys):
    pair = NearestMean(), NearestMean(0)
    there = fw.compare(*pair, X, y, executor=client, progress=True)
    assert there.evaluation.stopped_early
    assert there.pvalue == fw.compare(*pair, X, y, n_jobs=1).pvalue
    assert "Fitting" in capsys.readouterr().err
    models, data_sets = [NearestMean(), Margins(1)], {"a": blobs(seed=1), "b": blobs(seed=2)}
    there, here = (
        fw.benchmark(models, data_sets, test="5x2F", **where).evaluations
        for where in ({"executor": client}, {"n_jobs": 1})
    )
    for title in data_sets:
        assert_same(there[title], here[title])


def test_the_cache_is_the_clients_and_a_cached_run_sends_nothing(client, tmp_path, monkeypatch):
    # The workers started in another directory, so they cannot see this relative path.
    monkeypatch.chdir(tmp_path)
    models, rows = {"a": Logged(tmp_path / "fits")}, TrackedRows(X, tmp_path / "unpacked")
    first = evaluate(models, rows, executor=client, cache="cache")
    n_unpacked = len(lines(rows.log))
    for where in ({"executor": client}, {"n_jobs": 1}):
        assert_same(first, evaluate(models, rows, cache="cache", **where))
    assert (len(lines(tmp_path / "fits")), len(lines(rows.log))) == (6, n_unpacked)


def test_joblibs_dask_backend_is_respected(client, tmp_path):
    with joblib.parallel_config("dask", client=client):
        evaluate({"a": Logged(tmp_path / "fits")})
    assert set(map(int, lines(tmp_path / "fits"))) == set(client.run(os.getpid).values())


def test_a_worker_with_another_version_of_a_library_is_reported(client, monkeypatch):
    monkeypatch.setattr(np, "__version__", "2.0.99")
    with pytest.warns(fw.FoldwiseWarning, match=r"fitted with numpy .* client's 2\.0\.99"):
        evaluate([NearestMean()], executor=client)


def test_ctrl_c_frees_the_workers(client, tmp_path):
    interrupt_once_fitting(tmp_path / "log")
    with pytest.raises(KeyboardInterrupt):
        evaluate({"a": Endless(tmp_path / "log")}, executor=client)
    wait_until_quiet(tmp_path / "log")
    assert_same(evaluate([NearestMean()], executor=client), evaluate([NearestMean()], n_jobs=1))


def test_killing_a_worker_changes_nothing(client, tmp_path):
    log, killed = tmp_path / "fits", []

    def kill_a_busy_worker():
        wait_until(lambda: len(lines(log)) >= 3)
        killed.append(lines(log)[-1])
        os.kill(int(killed[0]), signal.SIGKILL)

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    there = evaluate({"a": Logged(log, seconds=0.5)}, executor=client)
    assert killed
    assert_same(there, evaluate({"a": NearestMean()}, n_jobs=1))


def test_a_fit_that_kills_every_worker_it_is_tried_on_is_named(client, cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 1)
    folds = fw.Folds.stratified(y, 1, 3)
    place = f"model 'bad' in repeat 1, fold {folds.assignment[0, 0] + 1}"
    with pytest.raises(fw.WorkerDiedError, match=f"2 attempts.* {place}\\."):
        fw.evaluate({"bad": Crashes(X[0])}, X, y, folds=folds, executor=client)


def test_the_thread_budget_is_the_workers(tmp_path):
    class Budgeted(NearestMean):
        def for_fold(self, context):
            note(tmp_path / "budgets", context.n_threads)
            return NearestMean()

    options = {"processes": False, "protocol": "tcp://"}
    with start_cluster(n_workers=3, threads_per_worker=5, **options) as big, Client(big) as client:
        fw.evaluate([Budgeted()], X, y, folds=fw.Folds.stratified(y, 1, 2), executor=client)
        fw.evaluate([Budgeted()], X, y, folds=fw.Folds.stratified(y, 8, 2), executor=client)
    assert lines(tmp_path / "budgets") == ["5"] * 2 + ["1"] * 16


def test_a_run_waits_for_its_first_worker_but_not_for_ever_after_its_last(tmp_path, monkeypatch):
    monkeypatch.setattr(dask, "_SECONDS_WITHOUT_WORKERS", 0.5)
    waiting, log = threading.Event(), tmp_path / "log"
    monkeypatch.setattr(dask, "warn", lambda message: waiting.set())
    with start_cluster(n_workers=0, threads_per_worker=1) as cluster, Client(cluster) as client:

        def come_and_go():
            waiting.wait(PATIENCE)
            cluster.scale(1)
            wait_until(lambda: len(lines(log)) > 40)
            cluster.scale(0)

        threading.Thread(target=come_and_go, daemon=True).start()
        with pytest.raises(fw.WorkerDiedError, match=r"none left.*model 'a'"):
            evaluate({"a": Endless(log)}, executor=client)
    with pytest.raises(ValueError, match="this one is closed"):
        evaluate([NearestMean()], executor=client)
