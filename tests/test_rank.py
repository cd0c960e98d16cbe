"""`rank`: the layouts it reads, and what its result says about named models."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scikit_posthocs
from pytest import approx

from foldwise import rank, stats
from foldwise.errors import FoldwiseWarning
from foldwise.results.grouping import consecutive_groups, maximal_groups
from foldwise.results.ranking import PairTest, pairs_to_test, rank_on_one_data_set

CSV = """dataset,tree,forest,svm
iris,0.931,0.953,0.967
wine,0.902,0.978,0.983
glass,0.671,0.793,0.705
sonar,0.712,0.834,0.817
"""


def read(text=CSV, **options):
    return pd.read_csv(io.StringIO(text), **options)


WIDE = read()
INDEXED = WIDE.set_index("dataset")
LONG = WIDE.melt("dataset", var_name="model", value_name="accuracy")
POSTHOCS = [
    {},
    {"adjust": "shaffer"},
    {"control": "c"},
    {"posthoc": "nemenyi"},
    {"posthoc": "bonferroni-dunn", "control": "c"},
    {"posthoc": "mean-rank", "adjust": "hochberg"},
]


def accuracies(n=20):
    scores = np.random.default_rng(0).normal([0.8, 0.79, 0.77, 0.72, 0.72], 0.02, (n, 5))
    return pd.DataFrame(scores.round(2), columns=list("abcde"))


LAYOUTS = {
    "read_csv": (WIDE, {}),
    "index": (INDEXED, {}),
    "nameless index": (INDEXED.rename_axis(None), {}),
    "nameless index saved": (read(INDEXED.rename_axis(None).to_csv()), {}),
    "row counter saved": (read(WIDE.to_csv()), {}),
    "filtered rows": (WIDE.set_axis([7, 3, 9, 4]), {}),
    "any heading": (WIDE.rename(columns={"dataset": "corpus"}), {}),
    "names last": (WIDE[["svm", "tree", "forest", "dataset"]], {}),
    "padding": (read(CSV.replace("\n", ",\n") + ",,,,\n"), {}),
    "spaces": (read(CSV.replace(",", " , ")), {}),
    "read as text": (read(dtype=str), {}),
    "nullable": (WIDE.convert_dtypes(), {}),
    "extra columns": (WIDE.assign(rows=150, area="x"), {"names": ["tree", "forest", "svm"]}),
    "transposed": (INDEXED.T.rename_axis("model").reset_index(), {"model_column": "model"}),
    "polars": (pl.read_csv(CSV.encode()), {}),
    "polars with row counter": (pl.read_csv(WIDE.to_csv().encode()), {}),
    "long": (LONG.sample(frac=1, random_state=0), {}),
    "long polars": (pl.read_csv(LONG.to_csv(index=False).encode()), {}),
    "long categorical": (LONG.astype({"model": "category", "dataset": "category"}), {}),
    "long with remarks": (LONG.assign(remarks="checked"), {}),
    "long with two scores": (LONG.assign(seconds=1.5), {"score_column": "accuracy"}),
    "long with any headings": (
        LONG.set_axis(["x", "y", "z"], axis=1),
        {"model_column": "y", "data_set_column": "x"},
    ),
    "groupby": (LONG.groupby(["model", "dataset"]).accuracy.mean(), {}),
    "pivot_table": (LONG.pivot_table(index="dataset", columns="model"), {}),
    "records": (LONG.to_dict("records"), {}),
    "lists": (WIDE.to_dict("list"), {}),
    "nested": (INDEXED.to_dict(), {}),
    "series": ({name: INDEXED[name].sort_values() for name in INDEXED}, {}),
    "array": (INDEXED.to_numpy(), {"names": INDEXED.columns, "data_sets": INDEXED.index}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_table(layout):
    table, options = LAYOUTS[layout]
    result = rank(table, higher_is_better=True, **options)
    assert result.names == ("forest", "svm", "tree")
    assert sorted(result.data_sets) == sorted(INDEXED.index)
    expected = INDEXED.loc[list(result.data_sets), list(result.names)]
    assert result.table == approx(expected.to_numpy())


def test_numeric_ids_are_not_a_model_and_scores_are_not_ids():
    table = INDEXED.reset_index(drop=True).assign(task_id=[3, 31, 37, 44], benchmark=0.5)
    result = rank(table, higher_is_better=True)
    assert result.data_sets == ("3", "31", "37", "44")
    assert result.names == ("forest", "svm", "tree", "benchmark")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (read(CSV.replace("0.978", "")), "'forest' on data set 'wine' is missing"),
        (read(CSV.replace("0.902", "failed")), "'tree' on data set 'wine' is 'failed'"),
        (read(CSV.replace("0.978", "inf")), "'forest' on data set 'wine' is inf"),
        (read(CSV.replace("0.902", "oom")).iloc[:, 1:], "'tree' on data set 'data set 2'"),
        (read(CSV.replace(",", ";").replace(".", ","), sep=";"), "decimal"),
        (read(CSV.replace(",", ";")), "separator"),
        (read("Results,,,\n" + CSV), "above the header"),
        (read(CSV.partition("\n")[2]), "header=None"),
        (read(CSV + "Average,0.8,0.9,0.9\n"), "'Average' looks like a summary"),
        (read(CSV + ",0.8,0.9,0.9\n"), "has no name"),
        (WIDE.assign(mean=0.8), "'mean' looks like"),
        (WIDE.assign(rows=[150, 178, 214, 208]), "'rows' looks like a count"),
        (pd.concat([WIDE, WIDE[:1]]), "'iris' has more than one"),
        (pd.concat([LONG, LONG[:1]]), "'iris' has more than one for model 'tree'"),
        (LONG[1:], "'tree' on data set 'iris' is missing"),
        (read(LONG.to_csv().replace("tree", "Tree", 1)), "misspelt.*'Tree', 'tree'"),
        (LONG.assign(seconds=1.5), "score_column"),
        (LONG.set_axis(["x", "y", "z"], axis=1), "model_column"),
        (INDEXED.T.rename_axis("model"), "model_column='model'"),
        (WIDE[:1], "compare_all"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "as many scores"),
        ([[0.1, 0.2], [0.3, None]], "'model 2' on data set 'data set 2' is missing"),
        (np.ones(4), r"shape \(4,\)"),
    ],
)
def test_a_doubtful_table_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        rank(table, higher_is_better=True)


def test_a_repeated_header_is_pointed_out():
    with pytest.warns(FoldwiseWarning, match="second column called 'tree'"):
        rank(read(CSV.replace("svm", "tree")), higher_is_better=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"posthoc": "tukey"}, '"wilcoxon"'),
        ({"posthoc": "bonferroni-dunn"}, "control is None"),
        ({"posthoc": "nemenyi", "control": "svm"}, "bonferroni-dunn"),
        ({"posthoc": "nemenyi", "adjust": "holm"}, "own adjustment"),
        ({"control": "knn"}, "'tree', 'forest', 'svm'"),
        ({"control": "svm", "adjust": "shaffer"}, "all pairs"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        rank(WIDE, higher_is_better=True, **options)


@pytest.mark.parametrize("options", POSTHOCS)
@pytest.mark.parametrize("n", [6, 20])
def test_layout_and_direction_change_no_statement(options, n):
    table = accuracies(n)
    first = rank(table, higher_is_better=True, **options)
    errors = 1 - table.sample(frac=1, random_state=1)[list("dbeac")]
    second = rank(errors, higher_is_better=False, **options)
    for field in ("names", "groups", "best", "mean_ranks", "notes", "critical_difference"):
        assert getattr(first, field) == getattr(second, field)
    assert first.friedman.pvalue == second.friedman.pvalue
    for a, b in zip(first.pairs, second.pairs, strict=True):
        assert (a.pvalue, a.winner, a.wins, a.ties) == (b.pvalue, b.winner, b.wins, b.ties)
        assert a.difference == approx(-b.difference)
    assert first.bayes_signed_rank("a", "b") == second.bayes_signed_rank("a", "b")


def test_single_precision_scores_keep_their_ties():
    double, single = (rank(accuracies().astype(t), higher_is_better=True) for t in ("f8", "f4"))
    assert [pair.pvalue for pair in single.pairs] == [pair.pvalue for pair in double.pairs]


def test_wilcoxon_holm_agrees_with_scikit_posthocs():
    table = accuracies() + np.random.default_rng(1).normal(0, 1e-4, (20, 5))
    expected = scikit_posthocs.posthoc_wilcoxon(
        table.melt(), "value", "variable", p_adjust="holm", zero_method="zsplit"
    )
    result = rank(table, higher_is_better=True)
    for a, b in combinations("abcde", 2):
        assert result.pvalue(a, b) == result.pvalue(b, a) == approx(expected.loc[a, b])
    assert result.best == result.groups[0] == ("a", "b")
    assert result.pair("e", "a").winner == "a"
    assert result.pair("e", "a").losses == 20
    assert result.bayes_signed_rank("a", "e").better == 1


@pytest.mark.parametrize("options", POSTHOCS[3:5])
def test_critical_difference_decides_mean_rank_tests(options):
    result = rank(accuracies(), higher_is_better=True, **options)
    assert {pair.significant for pair in result.pairs} == {True, False}
    for pair in result.pairs:
        gap = result.mean_ranks[pair.second] - result.mean_ranks[pair.first]
        assert pair.significant == (gap > result.critical_difference)


def test_untested_pairs_are_not_found_alike():
    result = rank(accuracies(), higher_is_better=True, control="a")
    assert sorted(result.groups) == [("a", "b"), ("c",), ("d",), ("e",)]
    with pytest.raises(ValueError, match="only with the control"):
        result.pvalue("d", "e")


@pytest.mark.parametrize("options", POSTHOCS)
def test_a_note_appears_exactly_when_no_pair_could_separate(options):
    for n in range(2, 11):
        sweep = np.tile([0.9, 0.8, 0.7], (n, 1))
        result = rank(sweep, names=list("abc"), higher_is_better=True, **options)
        hopeless = any("no pair can be significant" in note for note in result.notes)
        if options.get("adjust") != "hochberg":
            assert hopeless == (not any(pair.significant for pair in result.pairs))
        assert not (hopeless and any(pair.significant for pair in result.pairs))


def test_two_models_and_all_ties():
    two = rank(accuracies()[["a", "e"]], higher_is_better=True)
    assert two.friedman.pvalue == approx(two.pair("a", "e").sign_pvalue)
    tied = rank(np.full((8, 3), 0.5), higher_is_better=True)
    assert tied.groups == (tied.names,)
    assert tied.friedman.pvalue == tied.pvalue("model 1", "model 3") == 1


@pytest.mark.parametrize("seed", range(20))
def test_groups_are_the_maximal_sets(seed):
    upper = np.triu(np.random.default_rng(seed).random((7, 7)) < 0.6, 1)
    alike = upper | upper.T
    sets = [
        set(members)
        for size in range(1, 8)
        for members in combinations(range(7), size)
        if all(alike[pair] for pair in combinations(members, 2))
    ]
    runs = [s for s in sets if max(s) - min(s) < len(s)]
    bits = (alike @ 2 ** np.arange(7)).tolist()
    for found, family in ((maximal_groups(bits), sets), (consecutive_groups(bits), runs)):
        assert found == sorted(tuple(sorted(s)) for s in family if not any(s < t for t in family))


def test_exponentially_many_groups_fall_back_on_runs():
    names = [f"m{i:02}" for i in range(60)]
    # Splitting only the pairs within each of 20 triples leaves 3^20 maximal groups.
    tests = [
        PairTest(a, b, -0.01, float(int(a[1:]) // 3 != int(b[1:]) // 3))
        for a, b in pairs_to_test(names)
    ]
    result = rank_on_one_data_set(
        {name: i / 100 for i, name in enumerate(names)},
        dict.fromkeys(names, stats.Interval(0, 1)),
        tests,
        test="corrected",
        metric="error",
        higher_is_better=False,
    )
    assert len(result.groups) <= 60
    assert "too many overlapping groups" in result.notes[0]
