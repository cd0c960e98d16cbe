"""Models and data that leave a trace of what was done with them, in whichever process."""

import os
import signal
import threading
import time
from pathlib import Path

import numpy as np

import foldwise as fw
from toys import NearestMean

PATIENCE = 120


def note(path, text=None):
    with open(path, "a") as file:
        file.write(f"{os.getpid() if text is None else text}\n")


def lines(path):
    return Path(path).read_text().split() if Path(path).exists() else []


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def assert_same(first, second, networks=()):
    assert first.names == second.names
    assert first.folds == second.folds
    for name in first.names:
        if name in networks:
            np.testing.assert_allclose(first.scores(name), second.scores(name), atol=1e-4)
        else:
            np.testing.assert_array_equal(first.scores(name), second.scores(name), strict=True)
            np.testing.assert_array_equal(first.predictions(name), second.predictions(name))


def four_frameworks():
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier
    from torch import nn
    from xgboost import XGBClassifier

    from foldwise_torch import TorchClassifier

    return {
        "forest": RandomForestClassifier(5),
        "xgboost": XGBClassifier(n_estimators=5, subsample=0.7),
        "lightgbm": LGBMClassifier(n_estimators=5, min_child_samples=5),
        "net": TorchClassifier(lambda width, n_classes: nn.Linear(width, n_classes), epochs=3),
    }


def few_folds(y):
    return fw.Folds.stratified(y, 2, 3)


class Logged(NearestMean):
    """Notes the process id of each fit that starts."""

    def __init__(self, log, width=None, seconds=0.0):
        super().__init__(width)
        self.log, self.seconds = str(log), seconds

    def fit(self, X, y, sample_weight=None):
        note(self.log)
        time.sleep(self.seconds)
        super().fit(X, y, sample_weight)


class Endless(Logged):
    """Keeps noting its process id for far longer than any test waits."""

    def fit(self, X, y, sample_weight=None):
        for _ in range(100 * PATIENCE):
            note(self.log)
            time.sleep(0.05)


class Crashes(NearestMean):
    """Kills its process on the folds that do not train on the row `marked`."""

    def __init__(self, marked):
        super().__init__()
        self.marked = marked

    def fit(self, X, y, sample_weight=None):
        if not (self.marked == X).all(axis=1).any():
            os.kill(os.getpid(), signal.SIGKILL)
        super().fit(X, y, sample_weight)


class TrackedRows:
    """Features that note each process that unpacks them."""

    def __init__(self, X, log):
        self.X, self.log, self.shape = X, str(log), X.shape

    def __len__(self):
        return len(self.X)

    def __getitem__(self, rows):
        return self.X[rows]

    def __setstate__(self, state):
        vars(self).update(state)
        note(self.log)


def without_the_callers_disk(task):
    exists, Path.exists = Path.exists, lambda path: False
    try:
        return task()
    finally:
        Path.exists = exists


def wait_until_quiet(log):
    """Return once no `Endless` fit is writing to `log`."""

    def is_quiet():
        before = len(lines(log))
        time.sleep(0.7)
        return len(lines(log)) == before

    wait_until(is_quiet)


def interrupt_once_fitting(log):
    """Return a started thread that presses Ctrl-C in this process once `log` has a line."""

    def press():
        wait_until(lambda: lines(log))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    thread = threading.Thread(target=press, daemon=True)
    thread.start()
    return thread
