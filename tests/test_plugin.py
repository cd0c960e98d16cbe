"""A separately installed package adds a framework through the entry point alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PLUGIN = Path(__file__).parent / "plugin"

USE_THE_PLUGIN = """
import json, sys
import numpy as np
import foldwise as fw
import midpoint

class Derived(midpoint.Model):
    pass

loaded_early = "foldwise_midpoint" in sys.modules
fw.testing.check_classifier(midpoint.Model())
y = np.arange(60) % 2
noise = np.random.default_rng(0).normal(size=(60, 3))
result = fw.compare(
    midpoint.Model(), Derived(norm=1), noise + 9 * y[:, None], y, X2=noise, test="5x2F", n_jobs=2
)
print(json.dumps({
    "loaded_early": loaded_early,
    "adapters": sorted(name for name in sys.modules if name.startswith("foldwise_")),
    "error": result.values1.mean(),
    "verdict": result.verdict,
}))
"""


def python(*arguments, path):
    environment = {**os.environ, "PYTHONPATH": str(path)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture
def installed(tmp_path):
    source, site = shutil.copytree(PLUGIN, tmp_path / "source"), tmp_path / "site"
    options = ("--no-build-isolation", "--no-deps", "--no-index", "--target", site)
    run = python("-m", "pip", "install", *options, source, path=site)
    assert run.returncode == 0, run.stderr
    return site


def test_an_installed_plugin_is_found_and_runs_in_workers(installed):
    run = python("-c", USE_THE_PLUGIN, path=installed)
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == {
        "loaded_early": False,
        "adapters": ["foldwise_midpoint"],
        "error": 0.0,
        "verdict": "better",
    }


def test_the_same_code_is_unknown_without_its_entry_point():
    run = python("-B", "-c", USE_THE_PLUGIN, path=PLUGIN)
    assert "TypeError: Cannot use Model as a model" in run.stderr
