"""Dictionaries, frames, LaTeX and the report."""

import json
import re
import subprocess
import sys
from base64 import b64decode
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest

from foldwise.presentation import report
from foldwise.presentation.descriptions import describe
from foldwise.presentation.latex import escape
from foldwise.presentation.names import printable
from presentation.specimens import KINDS, NAMES, ranked, specimen


@pytest.mark.parametrize("kind", KINDS)
def test_to_dict_is_strict_json(kind):
    result = specimen(kind)
    data = result.to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    assert set(result.notes) <= set(data["notes"])


def test_to_dict_keeps_every_digit_and_opens_infinite_ends():
    result = specimen("one-sided")
    data = result.to_dict()
    assert (data["pvalue"], data["verdict"]) == (result.pvalue, result.verdict)
    assert (data["low"], data["high"]) == (result.confidence_interval().low, None)
    assert specimen("zero variance").to_dict()["statistic"] is None


def test_frames_hold_the_unrounded_figures():
    result, ranking, across = map(specimen, ("comparison", "one data set", "wilcoxon"))
    assert result.to_frame()[["model1", "pvalue"]].to_numpy().tolist() == [
        [NAMES[2], result.pvalue]
    ]
    assert result.to_frame("folds")["value2"].tolist() == result.values2.ravel().tolist()
    assert dict(ranking.to_frame()[["model", "estimate"]].to_numpy()) == ranking.estimates
    assert ranking.to_frame("pairs")["pvalue"].tolist() == [pair.pvalue for pair in ranking.pairs]
    assert np.array_equal(across.to_frame("scores")["score"], across.table.ravel())


def test_an_unknown_table_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"table must be one of 'summary', 'folds'.*'pairs'"):
        specimen("comparison").to_frame("pairs")


@pytest.mark.parametrize("kind", KINDS)
def test_every_table_is_a_frame_and_well_formed_latex(kind):
    result = specimen(kind)
    for name in describe(result).tables():
        assert len(result.to_frame(name))
        latex = result.to_latex(name)
        assert all(escape(note) in latex for note in result.notes)
        bare = re.sub(r"\\\\|\\[&%$#_{}]", "", latex)
        assert not re.search(r"[%#_]", bare)
        assert bare.count("{") == bare.count("}")
        for sides, body in re.findall(r"tabular\}\{(\w+)\}\n(.*?)\\bottomrule", bare, re.DOTALL):
            rows = [row for row in body.splitlines() if not row.endswith("rule")]
            assert {row.count("&") for row in rows} == {len(sides) - 1}


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a_b & 5%", r"a\_b \& 5\%"),
        ("$x$ \\frac", r"\$x\$ \textbackslash{}frac"),
        ("<b>", r"\textless{}b\textgreater{}"),
        ("[a]--b", "{[}a{]}-{}-b"),
        ("a\n\nb", r"a\textbackslash{}n\textbackslash{}nb"),
        ("森林", "森林"),
    ],
)
def test_names_stay_text_in_latex(text, latex):
    assert escape(text) == latex


def test_latex_takes_the_callers_caption_as_it_is():
    latex = specimen("5x2").to_latex(caption=r"Error at $\alpha$", label="tab:a_b")
    assert r"\caption{Error at $\alpha$}\label{tab:a_b}" in latex


def test_a_table_too_large_for_a_page_is_continued_without_loss():
    ranking = ranked([f"m{i}" for i in range(12)])
    pairs, scores = ranking.to_latex("pairs"), ranking.to_latex("scores")
    assert "(continued)" in pairs
    assert "(continued)" in scores
    assert len(re.findall(r"^m\d+ & m\d+", pairs, re.MULTILINE)) == len(ranking.pairs)
    assert len(re.findall(r"\$ \(\$", scores)) == ranking.table.size


@pytest.mark.parametrize("kind", ["comparison", "zero variance", "stopped", "benchmark", "holdout"])
def test_a_report_is_complete_and_self_contained(kind, tmp_path):
    result = specimen(kind)
    page = result.report(str(tmp_path / "report.html")).read_text(encoding="utf-8")
    assert printable(" ".join(describe(result).methods())) in unescape(page)
    assert all(note in unescape(page) for note in result.notes)
    assert not re.search(r"<b>|<script|<link|https?:|url\(", page)
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    assert len(images) == page.count("src=") > 0
    assert all(ElementTree.fromstring(b64decode(image)).tag.endswith("svg") for image in images)


def test_a_report_leaves_letters_without_a_font_to_the_browser(tmp_path):
    name = "a\U000e0fff<"
    page = ranked([name, "b"]).report(tmp_path / "report.html").read_text(encoding="utf-8")
    image = ElementTree.fromstring(b64decode(re.search(r'base64,([^"]*)"', page)[1]))
    assert name in "".join(image.itertext())


@pytest.mark.parametrize("failing", [(report, "as_svg"), (report.os, "replace")])
def test_a_failed_report_keeps_the_old_file(failing, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("no room")

    path = tmp_path / "report.html"
    path.write_text("old")
    result = specimen("5x2")
    monkeypatch.setattr(*failing, fail)
    with pytest.raises(OSError, match="no room"):
        result.report(path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_report_needs_a_file_in_a_folder_that_exists(tmp_path):
    with pytest.raises(IsADirectoryError, match="must name a file"):
        specimen("5x2").report(tmp_path)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        specimen("5x2").report(tmp_path / "absent" / "report.html")


@pytest.mark.parametrize(
    ("library", "call"),
    [
        ("pandas", lambda result, _: result.to_frame()),
        ("matplotlib", lambda result, _: result.plot()),
        ("matplotlib", lambda result, path: result.report(path)),
    ],
)
def test_a_missing_library_is_named(library, call, tmp_path, monkeypatch):
    result = specimen("5x2")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=f"pip install {library}$"):
        call(result, tmp_path / "report.html")


def test_text_outputs_load_neither_pandas_nor_matplotlib():
    code = """
import sys, foldwise
k = foldwise.rank({"a": [1, 2, 3], "b": [2, 3, 5]}, higher_is_better=True)
str(k), k._repr_html_(), k.to_dict(), k.to_latex()
print({"pandas", "matplotlib"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
