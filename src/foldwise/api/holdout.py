"""Compare fixed models on one test set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.data.containers import column_names, get_column
from foldwise.data.costs import read_cost
from foldwise.data.fixed_predictions import read_labels, read_scores
from foldwise.data.score_table import distinct_names
from foldwise.results.holdout import HoldoutComparison, HoldoutRanking
from foldwise.results.holdout_question import HoldoutQuestion
from foldwise.results.ranking import check_family
from foldwise.stats.costs import COST_METHODS
from foldwise.stats.discordant import MCNEMAR_METHODS
from foldwise.stats.inputs import check_alternative, check_choice, check_margin, finite_numbers


def compare_holdout(
    y: Any,
    predictions1: Any,
    predictions2: Any = None,
    *more: Any,
    method: str | None = None,
    metric: str = "error",
    cost: Any = None,
    classes: Any = None,
    positive: Any = None,
    alternative: str = "two-sided",
    alpha: float = 0.05,
    margin: float | None = None,
    names: Sequence[str] | None = None,
    control: str | None = None,
    adjust: str | None = "holm",
) -> HoldoutComparison | HoldoutRanking:
    """Compare already fitted models by their predictions for one test set.

    The answer is about these fitted models, not about the methods that produced them: it leaves
    out the variation between training sets, which `compare` covers.

    Parameters
    ----------
    y : array_like, shape (n,)
        The true labels. Rows whose label is missing are dropped, with a warning.
    predictions1, predictions2, *more : array_like, shape (n,)
        Each model's predicted labels. For ``metric="auc"``, its scores for the positive class, or
        both columns of ``predict_proba``. Alternatively `predictions1` alone is a mapping from
        names to predictions, or a frame with a column for each model.
    method : str, optional
        For error rates, McNemar's "midp" (the default), "exact", "asymptotic" or "corrected".
        With `cost`, "likelihood" (the default) or "chisquare". For AUCs, "delong".
    metric : {"error", "auc"}
        What to compare.
    cost : array_like, frame or nested mapping, optional
        ``cost[true, predicted]``, which turns the error rate into the mean cost.
    classes : array_like, optional
        Every label, in the order of `cost`. By default, the sorted labels that occur.
    positive : label, optional
        For ``metric="auc"``, the class with the high scores. By default, the one that sorts last.
    alternative : {"two-sided", "better", "worse"}
        For two models, the alternative hypothesis, said of model 1.
    alpha : float
        The significance level.
    margin : float, optional
        For two models, the largest difference that does not matter in practice.
    names : sequence of str, optional
        The names of models given by position.
    control : str, optional
        For three or more models, the one to compare the others with. By default, all pairs.
    adjust : str
        For three or more models, a method of `stats.adjust`.

    Returns
    -------
    HoldoutComparison or HoldoutRanking
        For two models, a verdict, a p-value and an interval. For more, a `Ranking` by adjusted
        pairwise tests, with Cochran's Q in `cochran`.

    Examples
    --------
    >>> y = [1] * 10 + [0] * 10
    >>> compare_holdout(y, y, [1] * 20).verdict
    'better'
    """
    method = _choose_method(method, metric, cost, classes, positive)
    check_alternative(alternative)
    given = [predictions1] if predictions2 is None and not more else [predictions1, predictions2]
    model_names, by_argument = _name_models([*given, *more], names)
    control, _ = check_family(model_names, control, adjust, alpha)
    if margin is not None:
        check_margin(margin)
    if len(model_names) > 2 and (margin is not None or alternative != "two-sided"):
        raise ValueError(
            f"margin and a one-sided alternative need exactly two models, but there are "
            f"{len(model_names)}. Compare the pair on its own."
        )
    if metric == "auc":
        data = read_scores(y, by_argument, positive)
        for argument, scores in zip(by_argument, data.outputs, strict=True):
            finite_numbers(scores, argument)
    else:
        data = read_labels(y, by_argument, classes)
    matrix = None if cost is None else read_cost(cost, data.classes)
    question = HoldoutQuestion(data, model_names, method, matrix, alpha)
    if len(model_names) == 2:
        return question.compare(alternative, margin)
    return question.rank(control, adjust)


def _choose_method(method: str | None, metric: str, cost: Any, classes: Any, positive: Any) -> str:
    check_choice(metric, "metric", ("error", "auc"))
    unused = {"cost": cost, "classes": classes} if metric == "auc" else {"positive": positive}
    for argument, value in unused.items():
        if value is not None:
            raise ValueError(
                f'{argument} has no effect with metric="{metric}". Leave it out, or change metric.'
            )
    choices: Sequence[str]
    if metric == "auc":
        choices, case = ("delong",), 'With metric="auc"'
    elif cost is None:
        choices, case = MCNEMAR_METHODS, "For error rates without a cost"
    else:
        choices, case = COST_METHODS, "With a cost"
    method = choices[0] if method is None else method
    check_choice(method, f"{case}, method", choices)
    return method


def _name_models(given: list[Any], names: Sequence[str] | None) -> tuple[list[str], dict[str, Any]]:
    """Return the models' names, and their predictions keyed by how an error should cite them."""
    if len(given) > 1:
        labels = [f"model {i + 1}" for i in range(len(given))] if names is None else names
        by_position = {f"predictions{i + 1}": values for i, values in enumerate(given)}
        return distinct_names(labels, "names", len(given)), by_position
    (table,) = given
    if isinstance(table, Mapping):
        keys, columns = list(table), list(table.values())
    elif (header := column_names(table)) is not None:
        keys, columns = header, [get_column(table, i) for i in range(len(header))]
    else:
        raise TypeError(
            "predictions2 is missing. Pass each model's predictions in turn, or one mapping or "
            f"frame that holds them all, not a single {type(table).__name__}."
        )
    if names is not None:
        raise ValueError("names is for models given by position; these already have names.")
    found = distinct_names(keys, "predictions1")
    return found, {
        f"predictions1[{key!r}]": value for key, value in zip(found, columns, strict=True)
    }
