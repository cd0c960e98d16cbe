import itertools
import warnings

import numpy as np
import pytest

import foldwise as fw
from foldwise import stats
from toys import Constant, NearestMean, blobs, spy

TESTS = ["guarded", "corrected", "5x2F", "5x2t", "10x10t", "kfold"]
MIRROR = {"better": "worse", "worse": "better"}


def compare(X, y, first=None, second=None, **options):
    return fw.compare(first or NearestMean(), second or NearestMean(1), X, y, n_jobs=1, **options)


def random_case(seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(int(rng.integers(90, 150)), int(rng.integers(2, 4)), seed=seed)
    metric = rng.choice(["error", "auc", "log_loss", "mcc", "balanced_accuracy", "brier"])
    return X, y, {"test": TESTS[seed % 6], "metric": str(metric), "rng": seed}


@pytest.mark.parametrize("seed", range(12))
def test_swapping_the_models_mirrors_the_result(seed):
    X, y, options = random_case(seed)
    result, swapped = (
        compare(X, y, **options),
        compare(X, y, NearestMean(1), NearestMean(), **options),
    )
    assert swapped.pvalue == pytest.approx(result.pvalue)
    assert swapped.difference == pytest.approx(-result.difference)
    assert swapped.verdict == MIRROR.get(result.verdict, result.verdict)
    np.testing.assert_array_equal(swapped.values2, result.values1)


@pytest.mark.parametrize("seed", range(12))
def test_relabelling_the_classes_changes_nothing(seed):
    X, y, options = random_case(seed)
    result, renamed = compare(X, y, **options), compare(X, np.array(["z", "m", "a"])[y], **options)
    np.testing.assert_allclose(renamed.values1, result.values1)
    assert renamed.pvalue == pytest.approx(result.pvalue)


@pytest.mark.parametrize("seed", range(12))
def test_rescaling_the_weights_changes_nothing(seed):
    X, y, options = random_case(seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(y))
    result = compare(X, y, weights=weights, **options)
    rescaled = compare(X, y, weights=weights * 10.0 ** (seed - 6), **options)
    np.testing.assert_allclose(rescaled.values1, result.values1, atol=1e-12)
    assert rescaled.pvalue == pytest.approx(result.pvalue)


@pytest.mark.parametrize("seed", range(12))
def test_a_model_against_itself_is_inconclusive_with_p_one(seed):
    X, y, options = random_case(seed)
    margin = None if options["test"].startswith("5x2") else 0.1
    with warnings.catch_warnings(action="error"):
        result = compare(X, y, NearestMean(), NearestMean(), margin=margin, **options)
    assert (result.pvalue, result.difference, result.verdict) == (1, 0, "inconclusive")


@pytest.mark.parametrize(
    ("test", "shape", "function"),
    [
        ("5x2F", (5, 2), stats.ftest_5x2),
        ("5x2t", (5, 2), stats.ttest_5x2),
        ("10x10t", (10, 10), stats.ttest_10x10),
        ("corrected", (10, 10), stats.ttest_corrected),
        ("kfold", (1, 10), stats.ttest_kfold),
    ],
)
def test_a_named_test_runs_its_full_design(test, shape, function):
    result = compare(*blobs(), test=test)
    expected = function(result.values1, result.values2)
    assert result.values1.shape == shape
    assert (result.statistic, result.pvalue, result.df) == (
        expected.statistic,
        expected.pvalue,
        expected.df,
    )


@pytest.mark.parametrize("alternative", ["two-sided", "better", "worse"])
def test_error_and_accuracy_tell_the_same_story(alternative):
    options = {"test": "corrected", "alternative": alternative, "second": Constant()}
    error, accuracy = compare(*blobs(), **options), compare(*blobs(), metric="accuracy", **options)
    assert error.difference < 0 < accuracy.difference
    assert accuracy.pvalue == pytest.approx(error.pvalue)
    assert accuracy.statistic == pytest.approx(-error.statistic)
    assert (
        accuracy.verdict
        == error.verdict
        == ("inconclusive" if alternative == "worse" else "better")
    )
    low, high = error.confidence_interval(0.95)
    assert accuracy.confidence_interval(0.95) == pytest.approx((-high, -low))
    assert accuracy.posterior().better == pytest.approx(error.posterior().better)


def test_a_difference_inside_the_margin_is_equivalent_even_if_significant():
    result = compare(*blobs(), second=Constant(), test="corrected", margin=0.9)
    assert result.reject and result.verdict == "equivalent"


def test_the_default_test_falls_back_on_rows_when_folds_do_not_vary():
    y = np.arange(200) % 2
    with warnings.catch_warnings(action="error"):
        result = compare(y[:, None] * 1.0, y, second=Constant())
    low, high = result.confidence_interval()
    assert (result.test, result.verdict, result.degenerate) == ("guarded", "better", False)
    assert result.pvalue > 0 and low < -0.5 < high
    with pytest.warns(fw.FoldwiseWarning, match="zero variance"):
        assert compare(y[:, None] * 1.0, y, second=Constant(), test="corrected").degenerate


def test_a_stopped_run_is_the_start_of_the_full_one_and_answers_one_question():
    stopped = compare(*blobs(400), second=Constant())
    full = compare(*blobs(400), second=Constant(), stop_early=False)
    assert stopped.stopped_early and not full.stopped_early
    np.testing.assert_array_equal(stopped.values1, full.values1[: stopped.n_repeats])
    assert stopped.evaluation.compare(*stopped.names).pvalue == stopped.pvalue
    for other in ({"test": "corrected"}, {"metric": "auc"}, {"alpha": 0.01}, {"margin": 0.1}):
        with pytest.raises(ValueError, match="stop_early=False"):
            stopped.evaluation.compare(*stopped.names, **other)
        assert full.evaluation.compare(*full.names, **other).reject


def test_given_folds_default_to_the_corrected_test_and_follow_dropped_rows():
    X, y = blobs(90, 3)
    folds = fw.Folds.stratified(y, 2, 3)
    result = compare(X, y, folds=folds, classes=[0, 2])
    assert result.test == "corrected"
    np.testing.assert_array_equal(result.evaluation.folds.assignment, folds.assignment[:, y != 1])


@pytest.mark.parametrize("test", ["guarded", "5x2F"])
def test_no_fit_sees_a_row_or_group_that_it_is_tested_on(test):
    class Guard(Constant):
        def fit(self, X, y, sample_weight=None):
            super().fit(X, y)
            self.groups = set(X[:, 0])

        def predict(self, X):
            assert not self.groups & set(X[:, 0])
            return super().predict(X)

    groups = np.arange(120) // 3
    evaluation = fw.evaluate(
        [Guard()], groups[:, None], np.arange(120) % 2, groups=groups, test=test, n_jobs=1
    )
    assert evaluation.predictions("Guard").shape[1] == 120


def test_a_constant_predictor_is_named():
    notes = compare(*blobs(), second=Constant(), test="5x2F").notes
    assert [note.split()[0] for note in notes if "constant predictor" in note] == ["'Constant'"]


def test_a_drawn_seed_is_recorded_and_reproduces_the_run():
    result = compare(*blobs(), test="5x2F", rng=None)
    assert compare(*blobs(), test="5x2F", rng=result.evaluation.seed).pvalue == result.pvalue


def test_four_models_on_5x2_cost_forty_fits_whatever_is_asked():
    model, calls = spy()
    evaluation = fw.evaluate(dict.fromkeys("abcd", model), *blobs(), test="5x2F", n_jobs=1)
    evaluation.compare_all()
    evaluation.compare("a", "d", metric="auc", test="corrected")
    assert len(calls) == 40


@pytest.mark.parametrize("test", ["guarded", "corrected", "5x2F"])
@pytest.mark.parametrize("metric", ["error", "auc"])
def test_compare_all_adjusts_the_pairwise_tests(test, metric):
    models = {
        "one": NearestMean(1),
        "none": Constant(),
        "all": NearestMean(),
        "three": NearestMean(3),
    }
    evaluation = fw.evaluate(models, *blobs(200), test=test, metric=metric, n_jobs=1)
    ranking = evaluation.compare_all()
    raw = [evaluation.compare(pair.first, pair.second).pvalue for pair in ranking.pairs]
    assert [pair.pvalue for pair in ranking.pairs] == pytest.approx(stats.adjust(raw, "holm"))
    assert ranking.names[-1] == "none" and "none" not in ranking.best
    for name, (low, high) in ranking.intervals.items():
        assert 0 <= low < ranking.estimates[name] < high <= 1
    assert len(evaluation.compare_all(control="none").pairs) == 3


def test_a_new_metric_does_not_inherit_the_margin_or_cost():
    options = {"cost": [[0, 1], [5, 0]], "margin": 0.5, "test": "corrected", "n_jobs": 1}
    evaluation = fw.evaluate({"a": NearestMean(), "b": NearestMean(1)}, *blobs(), **options)
    same, other = evaluation.compare("a", "b"), evaluation.compare("a", "b", metric="auc")
    assert (same.metric, same.margin, other.metric, other.margin) == ("cost", 0.5, "auc", None)
    assert evaluation.compare("a", "b", cost=None).metric == "error"
    with pytest.raises(ValueError, match="no model named 'c'"):
        evaluation.compare("a", "c")


def test_benchmark_keeps_what_evaluate_gives_for_each_data_set():
    models = {"none": Constant(), "all": NearestMean(), "one": NearestMean(1)}
    data_sets = {f"set {seed}": blobs(60, 2 + seed % 2, seed=seed) for seed in range(8)}
    data_sets["grouped"] = (*blobs(), {"groups": np.arange(120) // 2})
    ranking = fw.benchmark(models, data_sets, metric="accuracy", test="5x2F", n_jobs=2)
    assert ranking.names == ("all", "one", "none")
    assert ranking.pvalue("all", "none") < 0.05
    alone = fw.evaluate(models, *data_sets["set 3"], metric="accuracy", test="5x2F", n_jobs=1)
    np.testing.assert_array_equal(ranking.evaluations["set 3"].scores("one"), alone.scores("one"))


def test_benchmark_checks_every_data_set_before_any_fit():
    model, calls = spy()
    with pytest.raises(ValueError, match="The data set is 'bad'"):
        fw.benchmark([model, Constant()], {"good": blobs(), "bad": (np.ones((9, 1)), [0] * 9)})
    assert not calls


def test_a_5x2_t_statistic_that_points_against_the_mean_names_no_winner():
    first_fold_misleads = np.array([[-0.3, -0.29], *[[0.2, 0.21]] * 4])
    values = itertools.cycle([*first_fold_misleads.ravel(), *np.zeros(10)])
    metric = fw.Metric(lambda y, predicted: next(values), higher_is_better=False)
    models = {"a": Constant(), "b": Constant()}
    evaluation = fw.evaluate(models, *blobs(), test="5x2t", metric=metric, n_jobs=1)
    result, pair = evaluation.compare("a", "b"), evaluation.compare_all().pairs[0]
    assert result.reject and result.verdict == "inconclusive"
    assert pair.significant and pair.winner is None
