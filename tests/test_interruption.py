"""A run that is interrupted or killed leaves no work running, and loses no finished fit."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import foldwise as fw
from toys import NearestMean, blobs
from witnesses import (
    PATIENCE,
    Crashes,
    Endless,
    assert_same,
    interrupt_once_fitting,
    lines,
    wait_until,
    wait_until_quiet,
)

X, y = blobs()
N_FITS = 20

SCRIPT = """
import os, signal, sys
import foldwise as fw
from toys import blobs
from witnesses import Endless, Logged, lines

class Doomed(Logged):
    def fit(self, X, y):
        super().fit(X, y)
        # Two workers can both write before either counts.
        if len(lines(self.log)) >= float(os.environ.get("DIE_IN_FIT", "inf")):
            os.kill(int(os.environ["CALLER"]), signal.SIGKILL)

os.environ["CALLER"] = str(os.getpid())
if os.environ.get("DIE_IN_WRITE"):
    os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL)
kind = {"doomed": Doomed, "endless": Endless}[sys.argv[1]]
models = {"a": kind("log", 1, 0.02), "b": kind("log", 2, 0.02)}
fw.evaluate(models, *blobs(), test="5x2F", n_jobs=int(sys.argv[2]), cache="cache").save("result")
"""


@pytest.fixture
def start(tmp_path):
    """Return a function that starts the script in a process group of its own."""
    (tmp_path / "script.py").write_text(SCRIPT)
    paths = [str(Path(__file__).parent), *filter(None, [os.getenv("PYTHONPATH")])]
    started = []

    def start(kind, n_jobs, **environment):
        command = [sys.executable, "script.py", kind, str(n_jobs)]
        environment |= os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        started.append(
            subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_run_killed_at_several_points_resumes_with_only_the_missing_fits(start, tmp_path):
    def count():
        return len(lines(tmp_path / "log")), len(list(tmp_path.glob("cache/*/*.fit")))

    # Each kill costs the one fit that was under way.
    for doom, expected in (
        ({"DIE_IN_FIT": "1"}, (1, 0)),
        ({"DIE_IN_FIT": "5"}, (5, 3)),
        ({"DIE_IN_WRITE": "1"}, (6, 3)),
        ({"DIE_IN_FIT": "12"}, (12, 8)),
    ):
        assert start("doomed", 1, **doom).wait(PATIENCE) == -signal.SIGKILL
        assert count() == expected
    assert start("doomed", 2, DIE_IN_FIT="18").wait(PATIENCE) == -signal.SIGKILL
    wait_until_quiet(tmp_path / "log")
    n_started, n_stored = count()
    assert 8 < n_stored < N_FITS
    assert start("doomed", -1).wait(PATIENCE) == 0
    assert count() == (n_started + N_FITS - n_stored, N_FITS)
    models = {"a": NearestMean(1), "b": NearestMean(2)}
    assert_same(fw.load(tmp_path / "result"), fw.evaluate(models, X, y, test="5x2F", n_jobs=1))


@pytest.mark.parametrize(
    ("n_jobs", "send", "sign"),
    [(-1, os.killpg, signal.SIGINT), (2, os.killpg, signal.SIGINT), (2, os.kill, signal.SIGKILL)],
)
def test_a_script_that_is_stopped_takes_its_workers_along(start, tmp_path, n_jobs, send, sign):
    process = start("endless", n_jobs)
    wait_until(lambda: len(set(lines(tmp_path / "log"))) >= n_jobs and lines(tmp_path / "log"))
    send(process.pid, sign)
    assert process.wait(PATIENCE) == -sign
    wait_until_quiet(tmp_path / "log")


@pytest.fixture
def where(request):
    if isinstance(request.param, int):
        yield {"n_jobs": request.param}
    else:
        threads = request.param == "threads"
        with (
            ThreadPoolExecutor(2)
            if threads
            else ProcessPoolExecutor(2, get_context("spawn")) as pool
        ):
            yield {"executor": pool}


@pytest.mark.parametrize("where", [1, -1, 2, "threads", "processes"], indirect=True)
def test_ctrl_c_in_a_session_stops_the_fits_and_the_next_run_works(where, tmp_path):
    interrupt_once_fitting(tmp_path / "log")
    with pytest.raises(KeyboardInterrupt):
        fw.evaluate([Endless(tmp_path / "log")], X, y, **where)
    wait_until_quiet(tmp_path / "log")
    after, plain = (
        fw.evaluate([NearestMean()], X, y, test="5x2F", **options)
        for options in (where, {"n_jobs": 1})
    )
    assert_same(after, plain)


@pytest.mark.parametrize("where", [2, "processes"], indirect=True)
def test_a_worker_that_dies_gives_an_error_naming_the_model_and_fold(where):
    folds = fw.Folds.stratified(y, 1, 5)
    place = f"model 'bad' in repeat 1, fold {folds.assignment[0, 0] + 1}"
    with pytest.raises(fw.WorkerDiedError, match=place):
        fw.evaluate({"good": NearestMean(), "bad": Crashes(X[0])}, X, y, folds=folds, **where)
