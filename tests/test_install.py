"""The package as users get it: installed outside the checkout, with no extras."""

import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = [
    "foldwise",
    *(f"foldwise_{name}" for name in ("sklearn", "xgboost", "lightgbm", "torch")),
]
HEAVY = {"sklearn", "xgboost", "lightgbm", "torch", "pandas", "polars", "matplotlib", "distributed"}

MAIN_JOB = f"""
import importlib.util, sys
import foldwise as fw
from toys import Constant, NearestMean, blobs

assert fw.__file__.startswith(sys.prefix)
assert not any(importlib.util.find_spec(name) for name in {HEAVY})
result = fw.compare(NearestMean(), Constant(), *blobs(300), n_jobs=2, stop_early=False)
result.evaluation.save("run.foldwise")
assert fw.load("run.foldwise").compare(*result.names).pvalue == result.pvalue
assert fw.stats.friedman([[1, 2, 3], [1, 3, 2], [1, 2, 3]]).pvalue < 1
assert fw.stats.nemenyi([[1, 2, 3], [1, 3, 2], [1, 2, 3]]).critical_difference > 0
assert fw.compare_holdout([0, 1, 1, 0], [0, 1, 1, 0], [1, 1, 0, 0]).pvalue < 1
try:
    result.plot()
except ImportError as error:
    assert "pip install matplotlib" in str(error)
print(result.verdict, result)
"""


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bare")
    venv.create(directory, with_pip=True)
    return directory / "bin" / "python"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that uncommitted changes are tested too."""
    directory = tmp_path_factory.mktemp("repository")
    for name in ("src", "adapters"):
        shutil.copytree(ROOT / name, directory / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, directory)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *command, cwd=directory)
    return directory


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_with_no_extras_runs_the_main_job(source, bare_python, repository, tmp_path):
    requirement = f"git+file://localhost{repository}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
        files = zipfile.ZipFile(requirement).namelist()
        assert all(f"{package}/py.typed" in files for package in PACKAGES)
    run(bare_python, "-m", "pip", "uninstall", "-y", "foldwise")
    run(bare_python, "-m", "pip", "install", "--no-compile", requirement)
    shutil.copy(ROOT / "tests" / "toys.py", tmp_path)
    (tmp_path / "job.py").write_text(MAIN_JOB)
    assert run(bare_python, "job.py", cwd=tmp_path).startswith("better")


def test_importing_loads_no_framework_even_where_they_are_installed():
    loaded = run(sys.executable, "-c", "import sys, foldwise; print(*sys.modules)").split()
    assert not HEAVY & set(loaded)
