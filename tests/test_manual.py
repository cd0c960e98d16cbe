"""The examples and the manual's code run as written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if PYTHON_BLOCK.search(page.read_text(encoding="utf-8"))
]


def run_script(path, directory):
    done = subprocess.run(
        [sys.executable, path], cwd=directory, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_prints_a_result(path, tmp_path):
    assert re.search(r"p [=<] ", run_script(path, tmp_path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    script = tmp_path / "page.py"
    blocks = PYTHON_BLOCK.findall(page.read_text(encoding="utf-8"))
    script.write_text("\n".join([*blocks, "print('reached the end')"]), encoding="utf-8")
    assert run_script(script, tmp_path).endswith("reached the end\n")
