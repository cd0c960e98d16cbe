"""Measure what a cached rerun costs, and what Dask adds to each task in time and bytes.

Run as `python -m benchmarks.long_runs`. It takes about a minute on two cores.
"""

import argparse
import logging
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from distributed import Client, LocalCluster
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import foldwise as fw

LEAST_SECONDS = 10
TARGET_SHARE = 0.05
N_WORKERS = 2


class Instant:
    """A model whose fit costs nothing, so that all the time measured is overhead."""

    def fit(self, X, y):
        self.classes = np.unique(y)

    def predict(self, X):
        return np.repeat(self.classes[0], len(X))

    def predict_scores(self, X):
        return np.full((len(X), len(self.classes)), 1 / len(self.classes))


def timed_run(cache, n_trees):
    X, y = make_classification(2000, 20, random_state=0)
    models = [RandomForestClassifier(n_trees), LogisticRegression()]
    started = time.perf_counter()
    fw.evaluate(models, X, y, test="corrected", cache=cache)
    return time.perf_counter() - started


def cached_rerun():
    def in_new_process(cache):
        command = [sys.executable, __file__, "--time", cache, str(n_trees)]
        return float(subprocess.check_output(command))

    n_trees, first = 40, 0.0
    while first < LEAST_SECONDS:
        if first:
            n_trees = math.ceil(n_trees * 1.5 * LEAST_SECONDS / first)
        with tempfile.TemporaryDirectory() as cache:
            first, again = in_new_process(cache), in_new_process(cache)
            sizes = [entry.stat().st_size for entry in Path(cache).glob("*/*.fit")]
    print(f"Cache: {len(sizes)} fits on 2,000 rows, with a forest of {n_trees} trees")
    print(f"  first run                 {first:8.2f} s")
    print(f"  rerun in a new process    {again:8.2f} s")
    print(f"  share of the first run    {again / first:8.1%}   (target: under {TARGET_SHARE:.0%})")
    print(f"  size of an entry          {np.mean(sizes) / 1e3:8.1f} kB")
    return again / first


def measure(client, n_rows, n_columns, n_repeats):
    """Return a run's seconds, this process's CPU seconds, and the bytes that crossed loopback."""

    def counters():
        network = psutil.net_io_counters(pernic=True)
        sent = sum(card.bytes_sent for name, card in network.items() if name.startswith("lo"))
        return np.array([time.perf_counter(), time.process_time(), sent])

    X, y = np.random.default_rng(0).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2
    folds = fw.Folds.stratified(y, n_repeats, 10)
    # With a cache each fit is a task of its own, as every slow fit is.
    with tempfile.TemporaryDirectory() as cache:
        before = counters()
        fw.evaluate([Instant()], X, y, folds=folds, executor=client, cache=cache)
        return counters() - before


def dask_overhead():
    cluster = LocalCluster(
        n_workers=N_WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        measure(client, 1000, 10, 2)
        extra = measure(client, 1000, 10, 60) - measure(client, 1000, 10, 10)
        seconds, cpu_seconds, n_bytes = extra / 500
        print(f"Dask: {N_WORKERS} worker processes, with the scheduler in the client's process")
        print(f"  time per task             {seconds * 1e3:8.1f} ms")
        print(f"  client and scheduler CPU  {cpu_seconds * 1e3:8.1f} ms per task")
        print(f"  traffic per task          {n_bytes / 1e3:8.1f} kB   (100 test rows, 2 classes)")
        print(
            f"  threads kept busy         {1 / cpu_seconds:8.0f} for each second that a fit takes"
        )
        n_rows, n_columns = 5000, 1000
        for n_repeats in (1, 10):
            copies = measure(client, n_rows, n_columns, n_repeats)[2] / (8 * n_rows * n_columns)
            print(f"  traffic for {10 * n_repeats:3} fits      {copies:8.2f} copies of a 40 MB X")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", nargs=2, metavar=("CACHE", "TREES"), help="time one cached run")
    if one_run := parser.parse_args().time:
        print(timed_run(one_run[0], int(one_run[1])))
    else:
        share = cached_rerun()
        dask_overhead()
        sys.exit(share >= TARGET_SHARE)
