"""MATLAB's `testckfold`, for people porting code: its names and conventions, foldwise's engine."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.api.study import Study, read_models
from foldwise.data.containers import as_features, column_names, get_column, n_columns
from foldwise.data.dataset import FeatureChoice
from foldwise.data.labels import as_vector, listing, same_labels
from foldwise.data.target import Target
from foldwise.engine import Engine, Fit, Job
from foldwise.metrics import Metric, Repeat
from foldwise.protocol import score_kind_of

__all__ = ["testckfold"]

Floats = NDArray[np.float64]

_DEFAULTS: dict[str, Any] = {
    "Alpha": 0.05,
    "Alternative": "unequal",
    "Test": "5x2F",
    "X1CategoricalPredictors": None,
    "X2CategoricalPredictors": None,
    "ClassNames": None,
    "Cost": None,
    "LossFun": "classiferror",
    "Prior": "empirical",
    "Weights": None,
    "Verbose": 0,
    "Options": {},
}
_OPTIONS: dict[str, Any] = {"UseParallel": True, "Streams": 0, "UseSubstreams": False}
_ALTERNATIVES = {"unequal": "two-sided", "greater": "better", "less": "worse"}
_TESTS = {name: name for name in ("5x2F", "5x2t", "10x10t")}
_LOSSES = {"classiferror": "error"} | {
    name: name for name in ("binodeviance", "exponential", "hinge")
}


def testckfold(
    C1: Any, C2: Any, X1: Any, X2: Any, Y: Any = None, *pairs: Any, **options: Any
) -> tuple[bool, float, Floats, Floats]:
    """Compare two classifiers by repeated cross-validation, as MATLAB's function does.

    Parameters
    ----------
    C1, C2
        The models, as for `foldwise.compare`.
    X1, X2
        Each model's features.
    Y
        The labels, or the name of a column that both tables hold. It may be left out when both
        models have the same `response_name` attribute.
    *pairs, **options
        MATLAB's name-value arguments, in pairs after `Y` or as keywords.
        Names and text values ignore letter case.

        - `Alpha`: the significance level, 0.05 by default.
        - `Alternative`: "unequal" (the default), "greater" (C1 is more accurate) or "less".
        - `Test`: "5x2F" (the default), "5x2t" or "10x10t".
        - `X1CategoricalPredictors`, `X2CategoricalPredictors`: positions counted from 1, names,
          a boolean mask or "all".
        - `ClassNames`: the class order, or a subset of the classes.
        - `Cost`: a matrix, or a mapping with `ClassNames` and `ClassificationCosts`. If both
          models give probabilities, each predicts the class of least expected cost.
        - `Prior`: "empirical", "uniform", a vector, or a mapping with `ClassNames` and
          `ClassProbs`.
        - `LossFun`: "classiferror" (the default), "binodeviance", "exponential", "hinge", or a
          function of `(C, S, W, Cost)`: a boolean truth matrix, scores, weights that sum to 1,
          and the cost matrix.
        - `Weights`: a weight for each row, or a column name.
        - `Verbose`: 1 prints a line for each repeat, and 2 one for each fold.
        - `Options`: a mapping with `UseParallel` (true by default), `Streams` (the seed) and
          `UseSubstreams` (no effect: results never depend on parallelism).

    Returns
    -------
    h : bool
        Whether the null hypothesis of equal accuracy is rejected.
    p : float
        The p-value.
    e1, e2 : ndarray
        Each model's losses, of shape (repeats, folds).
    """
    if Y is None and "y" in options:
        Y = options.pop("y")
    if len(pairs) % 2:
        raise TypeError(f"Options after Y come in name-value pairs, but there are {len(pairs)}.")
    options = dict(**dict(zip(pairs[::2], pairs[1::2], strict=True)), **options)
    given = _fields(options, _DEFAULTS, "testckfold")
    run = _fields(given["Options"] or {}, _OPTIONS, "Options")
    if given["Verbose"] not in (0, 1, 2):
        raise ValueError(f"Verbose must be 0, 1 or 2, but it is {given['Verbose']!r}.")
    models = read_models({"C1": C1, "C2": C2})
    loss = given["LossFun"]
    if callable(loss):
        loss = _MatrixLoss(loss, "scores", higher_is_better=False)
    elif not isinstance(loss, Metric):
        loss = _choice(loss, _LOSSES, "LossFun")
    cost = _cost(given["Cost"])
    probabilities = all(score_kind_of(plan.template) == "probability" for plan in models.values())
    by_expected_cost = cost is not None and loss == "error" and probabilities
    study = Study.plan(
        models,
        X1,
        _response(Y, C1, C2, X1, X2),
        [
            _features(X1, given["X1CategoricalPredictors"], "X1"),
            _features(X2, given["X2CategoricalPredictors"], "X2"),
        ],
        test=_choice(given["Test"], _TESTS, "Test"),
        metric=loss,
        alternative=_choice(given["Alternative"], _ALTERNATIVES, "Alternative"),
        alpha=given["Alpha"],
        cost=cost,
        prior=_prior(given["Prior"]),
        weights=given["Weights"],
        classes=given["ClassNames"],
        decision="expected_cost" if by_expected_cost else "predict",
        rng=run["Streams"],
    )
    n_jobs = -1 if _is_on(run["UseParallel"]) else 1
    with Engine([study.job], n_jobs=n_jobs, on_fit=_printer(study.job, given["Verbose"])) as engine:
        engine.run()
    result = study.evaluation(engine).compare("C1", "C2")
    return result.reject, result.pvalue, result.values1, result.values2


testckfold.__test__ = False  # type: ignore[attr-defined]


class _MatrixLoss(Metric):
    """A loss in MATLAB's form, `LossFun(C, S, W, Cost)`."""

    uses_cost = True

    def fold_values(self, repeat: Repeat) -> Floats:
        target = repeat.target
        cost = 1 - np.eye(target.n_classes) if repeat.cost is None else repeat.cost
        weights = np.ones(target.n_rows) if target.weights is None else target.weights
        values = np.empty(repeat.n_folds)
        for fold in range(repeat.n_folds):
            rows = repeat.fold_of == fold
            truth = target.codes[rows, None] == np.arange(target.n_classes)
            shares = weights[rows] / weights[rows].sum()
            loss = self.function(truth, repeat.scores[rows], shares, cost.copy())
            values[fold] = self.one_number(loss)
        return values

    def check(self, target: Target, positive: int | None) -> None:
        pass


def _fields(given: Any, defaults: dict[str, Any], owner: str) -> dict[str, Any]:
    """Fill in a MATLAB structure, whose field names ignore letter case."""
    if not isinstance(given, Mapping):
        raise TypeError(f"{owner} must be a mapping with {listing(defaults)}, but it is {given!r}.")
    spelling = {name.lower(): name for name in defaults}
    fields = {}
    for name, value in given.items():
        field = spelling.get(str(name).lower())
        if field is None or field in fields:
            problem = "takes no" if field is None else "was twice given"
            raise TypeError(f"{owner} {problem} {name!r}. It takes {listing(defaults, 20)}.")
        fields[field] = value
    # MATLAB's [] stands for "not given".
    return defaults | {name: value for name, value in fields.items() if not _is_empty(value)}


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple | np.ndarray) and len(value) == 0)


def _is_on(value: Any) -> bool:
    switches = {"true": True, "always": True, "false": False, "never": False}
    return bool(_choice(value, switches, "UseParallel") if isinstance(value, str) else value)


def _choice(value: Any, meanings: Mapping[str, Any], name: str) -> Any:
    by_lower_case = {key.lower(): meaning for key, meaning in meanings.items()}
    if not isinstance(value, str) or value.lower() not in by_lower_case:
        raise ValueError(f"{name} must be one of {listing(meanings)}, but it is {value!r}.")
    return by_lower_case[value.lower()]


def _structure(value: Any, field: str, owner: str) -> tuple[list[Any], Any] | None:
    """Return the class names and values of MATLAB's structure, if `value` is one."""
    if not isinstance(value, Mapping):
        return None
    if not {str(key).lower() for key in value} & {"classnames", field.lower()}:
        return None
    fields = _fields(value, {"ClassNames": None, field: None}, owner)
    if fields["ClassNames"] is None or fields[field] is None:
        raise ValueError(f"{owner}, as a structure, needs both ClassNames and {field}.")
    names, values = (
        as_vector(fields["ClassNames"], "ClassNames").tolist(),
        np.asarray(fields[field]),
    )
    expected = (len(names),) * (2 if owner == "Cost" else 1)
    if values.shape != expected or len(set(names)) < len(names):
        raise ValueError(
            f"{owner} needs distinct ClassNames and {field} of shape {expected}, but they are "
            f"{listing(names)} and of shape {values.shape}."
        )
    return names, values


def _cost(cost: Any) -> Any:
    structure = _structure(cost, "ClassificationCosts", "Cost")
    if structure is None:
        return cost
    names, matrix = structure
    rows = (dict(zip(names, row, strict=True)) for row in matrix)
    return dict(zip(names, rows, strict=True))


def _prior(prior: Any) -> Any:
    structure = _structure(prior, "ClassProbs", "Prior")
    if structure is None:
        if isinstance(prior, list | np.ndarray):
            return np.squeeze(prior)
        return prior.lower() if isinstance(prior, str) else prior
    return dict(zip(*structure, strict=True))


def _features(X: Any, categorical: Any, argument: str) -> FeatureChoice:
    option = f"{argument}CategoricalPredictors"
    if isinstance(categorical, str):
        categorical = "all" if categorical.lower() == "all" else categorical
    elif categorical is not None and (positions := np.atleast_1d(categorical)).dtype.kind in "iuf":
        width = n_columns(X) or 0
        if not np.isin(positions, np.arange(1, width + 1)).all():
            raise ValueError(
                f"{option} counts columns from 1 to {width}, but it is {listing(positions)}."
            )
        categorical = np.isin(np.arange(1, width + 1), positions)
    return FeatureChoice(as_features(X, argument), categorical, argument, option)


def _response(Y: Any, C1: Any, C2: Any, X1: Any, X2: Any) -> Any:
    if Y is None:
        names = [getattr(model, "response_name", None) for model in (C1, C2)]
        if names[0] is None or names[0] != names[1]:
            raise ValueError(
                "Y can be left out only when both models have the same response_name, but theirs "
                f"are {names[0]!r} and {names[1]!r}. Pass Y."
            )
        Y = names[0]
    if not isinstance(Y, str):
        return Y
    columns = []
    for argument, X in (("X1", X1), ("X2", X2)):
        held = column_names(X) or []
        if Y not in held:
            raise ValueError(f"Y names the column {Y!r}, but {argument} has no such column.")
        columns.append(get_column(X, held.index(Y)))
    if not same_labels(*columns):
        raise ValueError(f"The column {Y!r} must be the same in X1 and X2, but they differ.")
    return Y


def _printer(job: Job, verbose: int) -> Callable[[Fit], None] | None:
    n_repeats, n_folds = job.folds.n_repeats, job.folds.n_folds
    by_fold: Counter[tuple[int, int]] = Counter()
    by_repeat: Counter[int] = Counter()

    def announce(fit: Fit) -> None:
        by_fold[fit.repeat, fit.fold] += 1
        by_repeat[fit.repeat] += 1
        repeat = f"repeat {fit.repeat + 1} of {n_repeats}"
        if verbose == 2 and by_fold[fit.repeat, fit.fold] == len(job.models):
            print(f"Finished fold {fit.fold + 1} of {n_folds} in {repeat}")
        elif verbose == 1 and by_repeat[fit.repeat] == len(job.models) * n_folds:
            print(f"Finished {repeat}")

    return announce if verbose else None
