"""Plots draw what the result says, legibly, and change nothing else."""

import warnings
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import foldwise as fw
from foldwise.presentation.descriptions import describe
from foldwise.presentation.names import printable
from foldwise.results.ranking import conclusions
from presentation.specimens import KINDS, NAMES, compare, ranked, specimen


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("Agg")
    yield
    pyplot.close("all")


def draw(result, kind=None, **options):
    return result.plot(kind, Figure().add_subplot(), **options)


def lines(ax, gid):
    return [line for line in ax.lines if line.get_gid() == gid]


def texts(ax):
    return [text for text in ax.findobj(Text) if text.get_visible() and text.get_text()]


@pytest.mark.parametrize("kind", KINDS)
def test_every_plot_renders_and_changes_no_setting(kind):
    result, before = specimen(kind), dict(matplotlib.rcParams)
    for name in describe(result).reported_charts():
        ax = Figure().add_subplot()
        with warnings.catch_warnings(action="error"):
            assert result.plot(name, ax) is ax
            ax.figure.draw_without_rendering()
    assert dict(matplotlib.rcParams) == before
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("result", "kind", "names"),
    [
        ("comparison", "posterior", NAMES[2:4]),
        ("comparison", "differences", NAMES[2:4]),
        ("one data set", "estimates", NAMES),
        ("one data set", "pairs", NAMES),
        ("wilcoxon", "critical_difference", NAMES),
    ],
)
def test_names_stay_text(result, kind, names):
    shown = texts(draw(specimen(result), kind, titles=False))
    for name in map(printable, names):
        holders = [text for text in shown if name in text.get_text()]
        assert holders
        assert not any(text.get_parse_math() for text in holders)


@pytest.mark.parametrize("kind", ["critical_difference", "nemenyi", "pairs"])
@pytest.mark.parametrize("k", [2, 12])
def test_long_names_neither_overlap_nor_leave_the_figure(kind, k):
    names = [f"Pipeline(StandardScaler(), LogisticRegression(C={i}))" for i in range(k)]
    ax = ranked(names, posthoc="nemenyi").plot(kind)
    ax.figure.draw_without_rendering()
    labels = [*ax.texts, *ax.get_yticklabels(), ax.xaxis.label]
    labels += [text for text in texts(ax) if "ranks first" in text.get_text().replace("\n", " ")]
    boxes = [label.get_window_extent() for label in labels]
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_difference_plot_shows_the_folds_and_both_intervals():
    result = specimen("comparison")
    ax = draw(result)
    assert np.array_equal(lines(ax, "folds")[0].get_xdata(), (result.values1 - result.values2).flat)
    drawn = [tuple(line.get_xdata()) for line in lines(ax, "interval")]
    assert drawn == [result.confidence_interval(), result.equivalence_interval]
    assert lines(ax, "estimate")[0].get_xdata() == result.difference


def test_an_open_end_runs_to_the_edge_and_a_5x2_test_has_no_interval():
    result = specimen("one-sided")
    ax = draw(result)
    ends = tuple(lines(ax, "interval")[0].get_xdata())
    assert ends == (result.confidence_interval().low, ax.get_xlim()[1])
    assert not lines(draw(specimen("5x2")), "interval")


@pytest.mark.parametrize(("metric", "side"), [("error", 0), ("accuracy", 2)])
def test_the_better_model_is_named_on_its_own_side(metric, side):
    result = compare(10, 8, metric=metric, test="corrected", margin=0.1)
    assert ("← favours wide" if side == 0 else "favours wide →") in [
        text.get_text() for text in draw(result).texts
    ]
    label = draw(result, "posterior").get_legend().get_texts()[side].get_text()
    assert label == f"{result.posterior().better:.1%}: wide is better by more than 0.1"
    grid, density = result.posterior_density()
    mass = (density * (grid[1] - grid[0]))[grid * (side - 1) > 0.1].sum()
    assert mass == pytest.approx(result.posterior().better, abs=0.01)


@pytest.mark.parametrize(
    ("result", "options", "error", "words"),
    [
        ("5x2", {"kind": "posterior"}, ValueError, 'Use test="corrected"'),
        ("identical", {"kind": "posterior"}, ValueError, "zero variance"),
        ("5x2", {"kind": "pairs"}, ValueError, "one of 'differences', 'posterior'"),
        ("5x2", {"ax": "left"}, TypeError, "one matplotlib Axes"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused(result, options, error, words):
    with pytest.raises(error, match=words):
        specimen(result).plot(**options)
    assert not pyplot.get_fignums()


def test_a_letter_without_a_font_gets_one_warning():
    with pytest.warns(fw.FoldwiseWarning, match="No font") as caught:
        draw(ranked(["a\U000e0fff", "b"]))
    assert len(caught) == 1


@pytest.mark.parametrize("kind", ["one data set", "control"])
def test_the_matrix_has_just_the_tested_pairs(kind):
    ranking = specimen(kind)
    chart = describe(ranking).chart("pairs")
    assert len(chart.cells) == len(ranking.pairs) * (1 if ranking.control else 2)
    for (row, column), cell in chart.cells.items():
        pair = ranking.pair(ranking.names[row], ranking.names[column])
        assert float(cell.difference) == pytest.approx(pair.difference, abs=5e-4)
        expected = {pair.first: "better", pair.second: "worse", None: "inconclusive"}
        assert cell.finding == expected[pair.winner]


def test_nemenyi_segments_overlap_just_when_the_pair_is_not_significant():
    ranking = specimen("nemenyi")
    segments = [line.get_xdata() for line in lines(draw(ranking, "nemenyi"), "interval")]
    ends = dict(zip(ranking.names, segments, strict=True))
    assert np.diff(segments) == pytest.approx(ranking.critical_difference)
    for pair in ranking.pairs:
        assert (ends[pair.first][1] < ends[pair.second][0]) == pair.significant


def test_a_critical_difference_that_did_not_decide_is_not_passed_off_as_the_verdict():
    table = np.linspace(0.5, 0.9, 10)[:, None] + [0.02, 0.01, 0]
    ranking = fw.rank(table, higher_is_better=True)
    assert not lines(draw(ranking), "ruler")
    with pytest.warns(fw.FoldwiseWarning, match="disagrees .* on 2 pairs"):
        ax = draw(ranking, "nemenyi")
    assert ax.get_title("left").startswith("For reference only")


@st.composite
def rankings(draw):
    """Rankings with many tied mean ranks, and any pattern of significant pairs."""
    k = draw(st.integers(2, 8))
    row = st.lists(st.integers(0, 3), min_size=k, max_size=k)
    table = np.array(draw(st.lists(row, min_size=2, max_size=3)), dtype=float)
    names = [f"m{i}" for i in range(k)]
    control = draw(st.sampled_from([None, None, "m1"]))
    ranking = fw.rank(table, names=names, higher_is_better=True, control=control)
    pairs = [replace(pair, significant=draw(st.booleans())) for pair in ranking.pairs]
    return replace(ranking, **conclusions(ranking.names, pairs, control, "holm", ()))


@given(rankings())
@settings(max_examples=100, deadline=None)
def test_the_diagram_joins_just_the_pairs_that_were_tested_and_not_significant(ranking):
    ax = draw(ranking, titles=False)
    stems = {}
    for stem in lines(ax, "stem"):
        (label,) = [text for text in ax.texts if text.xy == tuple(stem.get_xydata()[-1])]
        name = label.get_text().split()[0]
        assert stem.get_xdata()[0] == ranking.mean_ranks[name]
        stems[name] = stem.get_xdata()[1]
    assert len(set(stems.values())) == len(ranking.names)

    # A reader takes a bar to join every stem that it crosses, and a dotted line only its dots.
    bars, dotted = lines(ax, "bar"), lines(ax, "dots")
    groups = [
        [name for name, x in stems.items() if bar.get_xdata()[0] <= x <= bar.get_xdata()[1]]
        for bar in bars
    ]
    groups += [[name for name, x in stems.items() if x in line.get_xdata()] for line in dotted]
    joined = {frozenset(pair) for group in groups for pair in combinations(group, 2)}
    assert joined == {
        frozenset((it.first, it.second)) for it in ranking.pairs if not it.significant
    }

    for one, other in combinations(bars + dotted, 2):
        if one.get_ydata()[0] == other.get_ydata()[0]:
            left, right = sorted((it.get_xdata()[0], it.get_xdata()[-1]) for it in (one, other))
            assert left[1] < right[0]
