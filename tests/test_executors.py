"""Executors and joblib's configuration move the fits, and leave the result as it is."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import joblib
import numpy as np
import pytest
from joblib.parallel import BACKENDS

import foldwise as fw
from toys import Margins, NearestMean, blobs
from witnesses import Logged, TrackedRows, assert_same, few_folds, lines, without_the_callers_disk

X, y = blobs(n_classes=3)
MODELS = {"a": NearestMean(4), "b": Margins(2)}


def evaluate(models=MODELS, X=X, **options):
    return fw.evaluate(models, X, y, folds=few_folds(y), **options)


class Measured(ProcessPoolExecutor):
    """Notes the size of each task."""

    def __init__(self, n_workers=2):
        super().__init__(n_workers, get_context("spawn"))
        self.sizes = []

    def submit(self, fn):
        self.sizes.append(len(pickle.dumps(fn)))
        return super().submit(fn)


@pytest.fixture(scope="module")
def processes():
    with Measured() as pool:
        yield pool


@pytest.fixture(params=["threads", "processes"])
def executor(request):
    if request.param == "processes":
        yield request.getfixturevalue("processes")
    else:
        with ThreadPoolExecutor(2) as pool:
            yield pool


def test_an_executor_gives_the_local_results(executor):
    assert_same(evaluate(executor=executor), evaluate(n_jobs=1))
    there, here = (
        fw.compare(NearestMean(), NearestMean(0), X, y, **where)
        for where in ({"executor": executor}, {"n_jobs": 1})
    )
    assert there.evaluation.stopped_early
    assert there.pvalue == here.pvalue
    data_sets = {str(seed): blobs(seed=seed) for seed in range(3)}
    there, here = (
        fw.benchmark(MODELS, data_sets, test="5x2F", **where).evaluations
        for where in ({"executor": executor}, {"n_jobs": 1})
    )
    for title in data_sets:
        assert_same(there[title], here[title])


def test_a_failed_fit_names_its_model_and_leaves_the_executor_usable(executor):
    with pytest.raises(TypeError) as caught:
        evaluate({"bad": NearestMean("wide")}, executor=executor)
    assert any("model 'bad' in repeat 1" in note for note in caught.value.__notes__)
    assert_same(evaluate(executor=executor), evaluate(n_jobs=1))


def test_processes_on_this_machine_get_the_data_once_and_in_no_task(processes, tmp_path):
    rows = TrackedRows(np.tile(X, 100), tmp_path / "unpacked")
    processes.sizes.clear()
    evaluate({"a": Logged(tmp_path / "fits", 4, seconds=0.1)}, rows, executor=processes)
    assert sorted(lines(rows.log)) == sorted(set(lines(tmp_path / "fits")))
    assert max(processes.sizes) < rows.X.nbytes / 100


def test_a_worker_on_another_machine_asks_for_the_data_once(tmp_path):
    class Elsewhere(Measured):
        def submit(self, fn):
            return super().submit(partial(without_the_callers_disk, fn))

    rows = TrackedRows(np.tile(X, 100), tmp_path / "unpacked")
    with Elsewhere(1) as pool:
        # A cache makes each fit a task of its own.
        there = evaluate(MODELS, rows, executor=pool, n_jobs=1, cache=tmp_path / "cache")
    assert_same(there, evaluate(MODELS, rows.X, n_jobs=1))
    assert len(lines(rows.log)) == len(set(lines(rows.log)))
    assert sum(size > rows.X.nbytes for size in pool.sizes) == 1


def test_only_processes_need_models_that_can_be_pickled(processes):
    lock = threading.Lock()
    models = {"a": lambda: lock and NearestMean()}
    with ThreadPoolExecutor(2) as threads:
        assert_same(evaluate(models, executor=threads), evaluate(models, n_jobs=1))
    with pytest.raises(TypeError, match="pickle") as caught:
        evaluate(models, executor=processes)
    assert "could not be sent" in caught.value.__notes__[0]


SCRIPT = """
import sys
from concurrent.futures import ProcessPoolExecutor
import numpy as np
import foldwise as fw

if __name__ == "__main__":
    class Guesses:
        def fit(self, X, y):
            self.classes = np.unique(y)
        def predict(self, X):
            return np.random.choice(self.classes, len(X))

    def run(**where):
        return fw.evaluate([Guesses()], np.eye(20), [0, 1] * 10, test="5x2F", **where)

    with ProcessPoolExecutor(2) as pool:
        there = run(executor=pool)
    print((there.predictions("Guesses") == run(n_jobs=1).predictions("Guesses")).all())
    print({"dask", "distributed"} & set(sys.modules))
"""


def test_a_model_from_the_main_script_reaches_processes_and_dask_stays_unloaded(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert output.split() == ["True", "set()"]


def test_what_cannot_run_tasks_is_refused():
    with pytest.raises(TypeError, match=r"executor must be .* but it is 4\."):
        evaluate(executor=4)
    pool = ThreadPoolExecutor()
    pool.shutdown()
    with pytest.raises(RuntimeError, match="after shutdown"):
        evaluate(executor=pool)


@pytest.mark.parametrize(
    ("config", "n_jobs", "in_this_process"),
    [
        ({"backend": "threading", "n_jobs": 2}, -1, True),
        ({"backend": "sequential"}, 2, True),
        ({"n_jobs": 2}, -1, False),
        ({"n_jobs": 1}, -1, True),
        ({"backend": "loky", "n_jobs": 2}, 1, True),
    ],
)
def test_joblibs_configuration_is_respected(config, n_jobs, in_this_process, tmp_path):
    models = {"a": Logged(tmp_path / "log")}
    with joblib.parallel_config(**config):
        there = evaluate(models, n_jobs=n_jobs)
    assert {pid == str(os.getpid()) for pid in lines(tmp_path / "log")} == {in_this_process}
    assert_same(there, evaluate(models, n_jobs=1))


def test_a_third_partys_joblib_backend_gets_the_work():
    class Counting(BACKENDS["threading"]):
        calls = 0

        def start_call(self):
            self.calls += 1

    backend = Counting()
    with joblib.parallel_config(backend, n_jobs=2):
        there = evaluate()
    assert backend.calls > 0
    assert_same(there, evaluate(n_jobs=1))
