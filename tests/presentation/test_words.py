"""The printout and the methods paragraph say what the result holds."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

import foldwise as fw
from foldwise.presentation.descriptions import describe
from foldwise.presentation.names import printable
from foldwise.presentation.references import cited_in
from presentation.specimens import KINDS, NAMES, X, compare, evaluation, ranked, specimen, y
from toys import NearestMean


def methods(result):
    return " ".join(describe(result).methods())


@pytest.mark.parametrize("kind", KINDS)
def test_text_and_html_hold_every_name_and_note(kind):
    result = specimen(kind)
    text, html = str(result), result._repr_html_()
    assert repr(result) == text
    for words in map(printable, (*result.names, *result.notes)):
        assert words in text
        assert words in unescape(html)
    assert "<b>" not in html
    assert not re.search(r"\b(nan|inf|None)\b|p = 0(\.0*)?(?![.\d])", text)


@pytest.mark.parametrize(("metric", "way"), [("error", "lower"), ("accuracy", "higher")])
def test_the_headline_follows_the_direction_of_the_metric(metric, way):
    result = compare(metric=metric, test="corrected")
    size = f"{abs(result.difference):.3f}"
    assert str(result).startswith(f"wide is better than narrow: its {metric} is {way} by {size}.")
    assert str(result.evaluation.compare("narrow", "wide")).startswith("narrow is worse than wide")


def test_the_printed_figures_are_the_results():
    result = specimen("comparison")
    text = str(result)
    low, high = re.search(r"95% interval: (\S+) to (\S+)\)", text).groups()
    assert (float(low), float(high)) == pytest.approx(result.confidence_interval(), abs=5e-4)
    assert float(re.search(r"p [=<] (\S+)", text)[1]) == pytest.approx(result.pvalue, 0.01, 1e-4)


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("one-sided", "one-sided 95% interval: at least"),
        ("holdout cost", "one-sided 95% interval: at most"),
        ("5x2", "gives no interval"),
        ("identical", "95% interval: unbounded"),
        ("identical", "equivalence not shown"),
        ("zero variance", "the test is no evidence"),
        ("stopped", "gives no intervals"),
        ("control", "Of 4 models tested against"),
        ("nemenyi", "critical difference"),
        ("holdout ranking", "Cochran's Q"),
    ],
)
def test_special_cases_are_spelled_out(kind, words):
    assert words in str(specimen(kind))


def test_a_large_p_is_not_called_equal():
    assert str(specimen("identical")).startswith("Inconclusive")
    wrong_way = compare(alternative="worse")
    assert str(wrong_way).startswith("Inconclusive: wide was not shown to be worse than narrow.")


@pytest.mark.parametrize("alternative", ["two-sided", "better"])
@pytest.mark.parametrize("metric", ["error", "auc"])
def test_the_equivalence_interval_decides_equivalence(metric, alternative):
    def ask(margin):
        options = {"metric": metric, "alternative": alternative, "margin": margin}
        return evaluation().compare(NAMES[0], NAMES[4], **options)

    reach = max(map(abs, ask(1.0).equivalence_interval))
    assert "significant, but within the margin" in str(ask(reach * 1.001))
    assert "equivalence not shown" in str(ask(reach * 0.999))


def test_models_share_a_letter_just_when_their_pair_is_not_significant():
    ranking = ranked([f"m{i}" for i in range(8)])
    cells = describe(ranking).table().columns[-1].cells
    letters = dict(zip(ranking.names, map(set, cells), strict=True))
    assert {pair.significant for pair in ranking.pairs} == {True, False}
    for pair in ranking.pairs:
        assert letters[pair.first].isdisjoint(letters[pair.second]) == pair.significant


def test_a_tie_for_first_is_not_called_a_lead():
    scores = np.linspace(0.7, 0.9, 12)
    ranking = fw.rank({"a": scores, "b": scores, "c": scores - 0.1}, higher_is_better=True)
    assert str(ranking).startswith("a ties for first and is significantly better than 1 of the 2")


def test_the_headline_follows_cochran_when_the_verdict_does():
    ranking = replace(specimen("holdout ranking"), verdict="inconclusive")
    assert str(ranking).startswith("Inconclusive")


def test_a_long_ranking_is_cut_short_and_says_so():
    text = str(ranked([f"m{i}" for i in range(45)], posthoc="nemenyi"))
    assert "40 of 45 rows" in text


def test_a_loaded_evaluation_prints_without_its_metric_function(tmp_path):
    metric = fw.Metric(lambda a, b: (a == b).mean(), higher_is_better=True, name="hits")
    run = fw.evaluate({"a": NearestMean(), "b": NearestMean(1)}, X, y, metric=metric, n_jobs=1)
    run.save(tmp_path / "run")
    assert str(fw.load(tmp_path / "run")) == str(run)


@pytest.mark.parametrize("kind", KINDS)
def test_every_citation_has_its_reference(kind):
    paragraph = methods(specimen(kind))
    assert len(cited_in(paragraph)) == len(set(re.findall(r"[\w.]+ (?:19|20)\d\d\b", paragraph)))
    assert "foldwise 0." in paragraph


def test_methods_give_the_design_that_was_run():
    result = compare(rng=7, weights=np.linspace(1, 2, len(y)), groups=np.arange(len(y)) // 3)
    paragraph = methods(result)
    assert f"{result.n_repeats} repeats of stratified 5-fold" in paragraph
    assert ("stopping rule" in paragraph) == result.stopped_early
    for words in ("seed 7", "50 groups", "both the fits and the metric", "Nadeau and Bengio 2003"):
        assert words in paragraph


def test_methods_do_not_call_the_callers_own_folds_stratified():
    paragraph = methods(compare(folds=fw.Folds(np.arange(len(y)) % 3)))
    assert "1 repeat of 3-fold" in paragraph


def test_another_test_on_a_guarded_run_does_not_claim_the_halves():
    result = evaluation().compare(*NAMES[:2], test="corrected")
    assert "hal" not in methods(result) + str(result)
