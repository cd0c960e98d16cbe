import gc
import importlib
import io
import os
import random
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import foldwise as fw
from foldwise.engine.isolation import abandon, isolated
from toys import Constant, Margins, NearestMean, blobs, spy

X, Y = blobs()


class Noisy(NearestMean):
    """Draws from both global generators, and is slow enough for workers to take part."""

    def fit(self, X, y, sample_weight=None):
        time.sleep(0.005)
        super().fit(X + np.random.normal(size=X.shape) * random.random(), y)  # noqa: NPY002


class Reporter(Margins):
    """Gives the value of `probe` in its fit as every score."""

    def __init__(self, probe):
        super().__init__()
        self.probe = probe

    def predict_scores(self, X):
        return np.full((len(X), 2), float(self.probe()))


def probe(function, **options):
    evaluation = fw.evaluate({"m": Reporter(function)}, X, Y, test="5x2F", **options)
    return set(evaluation.scores("m").ravel().tolist())


def test_results_depend_on_neither_n_jobs_nor_names_nor_order():
    first = fw.evaluate({"a": Noisy(), "b": Noisy(2)}, X, Y, n_jobs=1)
    for n_jobs in (2, -1):
        again = fw.evaluate({"y": Noisy(2), "x": Noisy()}, X, Y, n_jobs=n_jobs)
        np.testing.assert_array_equal(again.scores("x"), first.scores("a"))
        assert again.compare("x", "y").pvalue == first.compare("a", "b").pvalue
    assert not np.array_equal(
        fw.evaluate({"a": Noisy()}, X, Y, rng=1).scores("a"), first.scores("a")
    )


@pytest.mark.parametrize("n_jobs", [1, -1])
def test_the_process_is_left_as_it_was(n_jobs):
    def state():
        pools = [pool["num_threads"] for pool in threadpool_info()]
        return (
            random.getstate(),
            str(np.random.get_state()),  # noqa: NPY002
            list(warnings.filters),
            pools,
            gc.get_freeze_count(),
        )

    model, before = Noisy(), state()
    fw.compare(model, model, X, Y, test="5x2F", n_jobs=n_jobs)
    assert state() == before
    assert vars(model) == {"width": None}


@pytest.mark.parametrize("n_jobs", [1, 2, -1])
def test_native_pools_are_held_to_one_thread(n_jobs):
    assert probe(lambda: max(pool["num_threads"] for pool in threadpool_info()), n_jobs=n_jobs) == {
        1
    }


def test_explicit_workers_keep_fits_out_of_this_process():
    assert probe(os.getpid, n_jobs=1) == {os.getpid()}
    assert os.getpid() not in probe(os.getpid, n_jobs=2)


def test_a_factory_is_called_for_each_fold_and_a_shared_object_is_still_copied():
    made, shared = [], NearestMean()

    def factory():
        made.append(NearestMean())
        return made[-1]

    result = fw.compare(factory, lambda: shared, X, Y, test="5x2F", n_jobs=1)
    assert sum(hasattr(model, "means") for model in made) == 10
    assert result.pvalue == 1 and not hasattr(shared, "means")


def test_a_model_that_cannot_be_sent_runs_here_by_default_and_is_refused_for_workers():
    lock = threading.Lock()

    def factory():
        with lock:
            return Noisy()

    with pytest.raises(TypeError, match="n_jobs=1"):
        fw.evaluate([factory], X, Y, n_jobs=2)
    with warnings.catch_warnings(action="ignore"):
        here = fw.evaluate([factory], X, Y)
    np.testing.assert_array_equal(
        here.scores("Noisy"), fw.evaluate([Noisy()], X, Y).scores("Noisy")
    )


def test_workers_run_the_code_that_this_process_has_loaded(tmp_path, monkeypatch):
    source = tmp_path / "edited_model.py"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source.write_text("def value():\n    return 1\n")
    module = importlib.import_module("edited_model")
    try:
        source.write_text("def value():\n    return 22\n")
        assert probe(module.value, n_jobs=2) == {1}
        assert probe(importlib.reload(module).value, n_jobs=2) == {22}
    finally:
        del sys.modules["edited_model"]


@pytest.mark.parametrize("holds_lock", [False, True])
def test_workers_see_a_modules_globals_as_they_are_now(tmp_path, monkeypatch, holds_lock):
    source = tmp_path / "settings.py"
    guard = "threading.Lock()" if holds_lock else "True"
    source.write_text(f"import threading\nC, GUARD = 1, {guard}\ndef value(): return GUARD and C")
    os.utime(source, (0, 0))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("settings")
    try:
        module.C = 1 if holds_lock else 7
        assert probe(module.value, n_jobs=2) == {module.C}
    finally:
        del sys.modules["settings"]


class Awkward(Exception):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")


@pytest.mark.parametrize("n_jobs", [1, 2, -1])
def test_a_failed_fit_raises_its_own_exception_with_the_model_and_fold(n_jobs):
    folds = fw.Folds.stratified(Y, 3, 2)
    fatal = X[folds.rows(2, 1)[0]]

    class Fragile(Constant):
        def fit(self, X, y, sample_weight=None):
            if np.array_equal(X, fatal):
                raise ZeroDivisionError("singular")
            super().fit(X, y)

    with pytest.raises(ZeroDivisionError, match=r"(?s)singular.*'Fragile' in repeat 3, fold 2"):
        fw.compare(Constant(), Fragile(), X, Y, folds=folds, n_jobs=n_jobs)


def test_an_exception_that_cannot_be_pickled_still_arrives():
    def fail():
        raise Awkward(7, "no luck")

    with pytest.raises(RuntimeError, match=r"(?s)Awkward: 7: no luck.*While fitting"):
        probe(fail, n_jobs=2)


@pytest.mark.parametrize("n_jobs", [1, 2, -1])
def test_each_warning_from_the_fits_is_shown_once(n_jobs):
    class Grumbling(Constant):
        def fit(self, X, y, sample_weight=None):
            warnings.warn(f"gap of {X.sum() ** 2:.4f} remains", RuntimeWarning, stacklevel=1)
            warnings.warn("few rows", stacklevel=1)
            super().fit(X, y)

    with warnings.catch_warnings(record=True, action="always") as caught:
        fw.compare(Grumbling(), Grumbling(), X, Y, test="5x2F", n_jobs=n_jobs)
    assert [warning.category for warning in caught] == [RuntimeWarning, UserWarning]


@pytest.mark.parametrize(
    ("method", "output", "message"),
    [
        ("predict", lambda X: np.full(len(X), "other"), "returned 'other'"),
        ("predict", lambda X: np.zeros((len(X), 2)), "one label for each"),
        ("predict_scores", lambda X: np.zeros((len(X), 3)), "a column for each class"),
        ("predict_scores", lambda X: np.full((len(X), 2), np.nan), "returned NaN"),
    ],
)
def test_malformed_predictions_stop_the_run(method, output, message):
    broken = type("Broken", (NearestMean,), {method: staticmethod(output)})
    with pytest.raises(ValueError, match=message):
        fw.evaluate([broken()], X, Y, n_jobs=1)


def test_a_model_without_scores_still_gets_label_metrics():
    class LabelsOnly(NearestMean):
        def predict_scores(self, X):
            raise NotImplementedError

    result = fw.compare(LabelsOnly(), NearestMean(), X, Y, test="5x2F", n_jobs=1)
    assert result.pvalue == 1
    with pytest.raises(ValueError, match="'LabelsOnly' gives none"):
        result.evaluation.values("auc")


def test_a_training_fold_with_one_class_predicts_it_without_a_fit():
    model, calls = spy()
    y = np.r_[1, np.zeros(19, int)]
    with pytest.warns(fw.FoldwiseWarning, match="rare"):
        evaluation = fw.evaluate({"m": model}, X[:20], y, test="5x2F", n_jobs=1)
    assert len(calls) == 5
    np.testing.assert_array_equal(evaluation.scores("m")[:, 0], [[1, 0]] * 5)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "shown"),
    [
        (Terminal, None, True),
        (Terminal, False, False),
        (io.StringIO, None, False),
        (io.StringIO, True, True),
    ],
)
def test_progress_shows_in_a_terminal_and_stays_out_of_logs(monkeypatch, stream, progress, shown):
    monkeypatch.setattr("foldwise.engine.progress._DELAY_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stderr", stream())
    fw.evaluate([Noisy()], X, Y, test="corrected", n_jobs=1, progress=progress)
    assert ("remaining" in sys.stderr.getvalue()) is shown


def test_a_classifier_written_on_torch_is_repeatable_and_leaves_its_generator_alone():
    import torch

    class Drawing(Margins):
        def predict_scores(self, X):
            import torch

            return torch.randn(len(X), 2).numpy()

    before = torch.get_rng_state()
    runs = [fw.evaluate([Drawing()], X, Y, test="5x2F", n_jobs=n_jobs) for n_jobs in (1, 2)]
    np.testing.assert_array_equal(*(run.scores("Drawing") for run in runs))
    assert torch.equal(torch.get_rng_state(), before)


def test_an_abandoned_fit_does_not_restore_the_generators_later():
    inside, go_on = threading.Event(), threading.Event()

    def stuck():
        with isolated():
            inside.set()
            go_on.wait()

    thread = threading.Thread(target=stuck)
    thread.start()
    inside.wait()
    abandon(thread.ident)
    random.seed(1)
    go_on.set()
    thread.join()
    assert random.random() == random.Random(1).random()


def test_a_child_process_with_warm_workers_can_exit(tmp_path):
    script = tmp_path / "nested.py"
    script.write_text(
        "import multiprocessing, foldwise as fw, toys\n"
        "def job():\n"
        "    print(fw.evaluate([toys.Constant()], *toys.blobs(), n_jobs=2).names)\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.get_context('spawn').Process(target=job).start()\n"
    )
    environment = os.environ | {"PYTHONPATH": os.path.dirname(__file__)}
    printed = subprocess.check_output([sys.executable, script], env=environment, timeout=120)
    assert b"Constant" in printed
