from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import label_binarize
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw
from toys import Constant, Margins, NearestMean, NeverFitted, blobs

QUICK = {"test": "5x2F", "n_jobs": 1}


def one_against_rest(function):
    def macro(y, scores, sample_weight):
        if scores.shape[1] == 2:
            return function(y, scores[:, 1], sample_weight=sample_weight)
        return function(
            label_binarize(y, classes=np.unique(y)), scores, sample_weight=sample_weight
        )

    return macro


def clipped_log_loss(y, scores, sample_weight):
    true = scores[np.arange(len(y)), y].clip(1e-7, 1 - 1e-7)
    return np.average(-np.log(true), weights=sample_weight)


ON_LABELS = {
    "error": metrics.zero_one_loss,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": lambda *args, **weights: metrics.f1_score(*args, average=None, **weights)[1],
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "mcc": metrics.matthews_corrcoef,
}
ON_SCORES = {
    "auc": one_against_rest(metrics.roc_auc_score),
    "average_precision": one_against_rest(metrics.average_precision_score),
    "log_loss": clipped_log_loss,
    "binodeviance": clipped_log_loss,
    "brier": lambda y, scores, sample_weight: np.average(
        ((scores - np.eye(scores.shape[1])[y]) ** 2).sum(1) / (2 if scores.shape[1] == 2 else 1),
        weights=sample_weight,
    ),
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_metric_equals_a_plain_scikit_learn_loop(n_classes, weighted):
    X, y = blobs(160, n_classes)
    weights = np.random.default_rng(0).integers(0, 5, len(y)) * 0.3 if weighted else None
    # The tree's scores are full of ties.
    models = {
        "linear": LogisticRegression(),
        "tree": DecisionTreeClassifier(max_depth=3, random_state=0),
    }
    folds = fw.Folds.stratified(y, 2, 3)
    evaluation = fw.evaluate(models, X, y, weights=weights, folds=folds, positive=1, n_jobs=1)
    for name, model in models.items():
        for index, (train, test) in enumerate(folds.split()):
            fit_weights = weights[train] / weights[train].mean() if weighted else None
            model.fit(X[train], y[train], sample_weight=fit_weights)
            labels, scores = model.predict(X[test]), model.predict_proba(X[test])
            for metric, oracle in (ON_LABELS | ON_SCORES).items():
                expected = oracle(
                    y[test],
                    labels if metric in ON_LABELS else scores,
                    sample_weight=weights[test] if weighted else None,
                )
                found = evaluation.values(metric)[name].ravel()[index]
                assert found == pytest.approx(expected, abs=1e-12), metric


@pytest.mark.parametrize("model", [NearestMean(), Margins()])
def test_margin_losses_follow_their_formulas(model):
    X, y = blobs()
    evaluation = fw.evaluate({"m": model}, X, y, **QUICK)
    tested = evaluation.folds.assignment[0] == 0
    m = evaluation.scores("m")[0, tested, y[tested]]
    if not isinstance(model, Margins):
        m = np.log(m / (1 - m)) / 2
    formulas = {
        "hinge": np.maximum(0, 1 - m),
        "exponential": np.exp(-m),
        "binodeviance": np.log(1 + np.exp(-2 * m)),
    }
    for metric, per_row in formulas.items():
        assert evaluation.values(metric)["m"][0, 0] == pytest.approx(per_row.mean())


def test_own_metrics_get_what_scikit_learn_functions_expect():
    X, y = blobs()
    labels = np.array(["no", "yes"])[y]
    evaluation = fw.evaluate(
        {"m": NearestMean()}, X, labels, classes=["yes", "no"], weights=1 + y, **QUICK
    )
    pairs = [
        ("mcc", fw.Metric(metrics.matthews_corrcoef, higher_is_better=True), None),
        ("auc", fw.Metric(metrics.roc_auc_score, "scores", higher_is_better=True), None),
        ("log_loss", fw.Metric(metrics.log_loss, "probabilities", higher_is_better=False), None),
        (
            "average_precision",
            fw.Metric(metrics.average_precision_score, "scores", higher_is_better=True),
            "no",
        ),
    ]
    for name, own, positive in pairs:
        np.testing.assert_allclose(
            evaluation.values(own, positive=positive)["m"],
            evaluation.values(name, positive=positive)["m"],
            atol=1e-6,
        )


def test_cost_is_indexed_true_then_predicted_in_every_spelling():
    import pandas as pd
    import polars as pl

    X, y = blobs()
    evaluation = fw.evaluate({"m": Constant()}, X, np.array(["a", "b"])[y], **QUICK)
    spellings = [
        [[0, 1], [6, 0]],
        {"b": {"a": 6}, "a": {"b": 1}},
        pd.DataFrame([[0, 6], [1, 0]], index=["b", "a"], columns=["b", "a"]),
        pd.DataFrame([[0, 1], [6, 0]]),
        pl.DataFrame({"true": ["b", "a"], "a": [6, 0], "b": [0, 1]}),
    ]
    for cost in spellings:
        np.testing.assert_allclose(evaluation.values(cost=cost)["m"], 3)


def test_expected_cost_picks_the_cheapest_class():
    X, y = blobs()
    cost = np.array([[0, 1], [9, 0]])
    evaluation = fw.evaluate(
        {"m": NearestMean()}, X, y, cost=cost, decision="expected_cost", **QUICK
    )
    tested = evaluation.folds.assignment[0] == 0
    decided = (evaluation.scores("m")[0, tested, 1] > 0.1).astype(int)
    assert evaluation.values()["m"][0, 0] == pytest.approx(cost[y[tested], decided].mean())
    assert evaluation.values("auc")["m"].shape == (5, 2)


def test_margins_and_probabilities_share_only_rank_metrics():
    evaluation = fw.evaluate({"p": NearestMean(), "m": Margins()}, *blobs(), **QUICK)
    assert evaluation.compare("p", "m", metric="auc").pvalue == 1
    with pytest.raises(ValueError, match="one scale"):
        evaluation.compare("p", "m", metric="hinge")
    with pytest.raises(ValueError, match="needs probabilities, but 'm' gives margins"):
        evaluation.compare("p", "m", metric="log_loss")


def test_false_probabilities_are_refused_only_where_they_matter():
    class Pretender(Margins):
        score_kind = "probability"

    evaluation = fw.evaluate({"m": Pretender()}, *blobs(), **QUICK)
    assert evaluation.values("auc")["m"].min() > 0.5
    for metric in ("log_loss", "brier", "hinge"):
        with pytest.raises(ValueError, match="not probabilities"):
            evaluation.values(metric)


def test_an_undefined_metric_is_refused_with_a_design_that_works():
    X, _ = blobs(100)
    y = np.arange(100) < 4
    with pytest.raises(ValueError, match=r"class True.*Folds.stratified\(y, 10, 4\)"):
        fw.compare(NeverFitted(), NeverFitted(), X, y, metric="auc", test="corrected")
    folds = fw.Folds.stratified(y, 10, 4)
    assert (
        0 < fw.compare(NearestMean(), NearestMean(1), X, y, metric="auc", folds=folds).pvalue <= 1
    )


def test_a_metric_that_gives_nan_is_an_error():
    metric = fw.Metric(lambda y, predicted: np.nan, higher_is_better=False)
    with pytest.raises(ValueError, match=r"is nan for .* repeat 1, fold 1"):
        fw.compare(Constant(), Constant(), *blobs(), metric=metric, **QUICK)


def test_clipping_is_named_when_it_drives_the_result():
    result = fw.compare(
        DecisionTreeClassifier(), NearestMean(), *blobs(), metric="log_loss", **QUICK
    )
    assert ["DecisionTreeClassifier" in note for note in result.notes if "clipping" in note] == [
        True
    ]


def test_a_positive_class_is_honoured_by_own_metrics_and_among_many_classes():
    X, y = blobs(150, 3)
    evaluation = fw.evaluate({1: NearestMean()}, X, y, **QUICK)
    own = fw.Metric(metrics.f1_score, higher_is_better=True)
    np.testing.assert_allclose(
        evaluation.values(own, positive=0)["1"], evaluation.values("f1", positive=0)["1"]
    )
    tested = evaluation.folds.assignment[0] == 0
    expected = metrics.roc_auc_score(y[tested] == 2, evaluation.scores(1)[0, tested, 2])
    assert evaluation.values("auc", positive=2)["1"][0, 0] == pytest.approx(expected)
