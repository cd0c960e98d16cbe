"""The XGBoost settings that its scikit-learn classes and its native API have in common."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from xgboost.callback import EarlyStopping

from foldwise.adapting import BoosterColumns, ScoreKind, n_columns, pop_aliases

_PROBABILITY = ("binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax")
_MARGIN = ("binary:logitraw", "binary:hinge")


def score_kind_for(objective: Any) -> ScoreKind:
    """Return what an objective's scores are, and refuse one that does not classify."""
    if objective is None or objective in _PROBABILITY:
        return "probability"
    if callable(objective) or objective in _MARGIN:
        return "margin"
    raise ValueError(
        f"objective must be a function or one of {', '.join(_PROBABILITY + _MARGIN)}, but it is "
        f"{objective!r}. Leave it unset to have one chosen."
    )


def is_multiclass(objective: Any) -> bool:
    """Return whether `objective` has one output for each class."""
    return isinstance(objective, str) and objective.startswith("multi:")


def take_seed_and_threads(params: dict[str, Any]) -> Any:
    """Remove every spelling of the seed and the thread count, and return the seed or None."""
    if params.get("process_type") == "update":
        raise ValueError(
            'process_type="update" revises the trees of a trained model, so it cannot start '
            "afresh on each fold. Remove it."
        )
    pop_aliases(params, "nthread", "n_jobs")
    return pop_aliases(params, "seed", "random_state")


def renamed_constraints(params: Mapping[str, Any], columns: BoosterColumns) -> dict[str, Any]:
    """Return the constraints in `params` that name columns, with the names that XGBoost sees."""
    renamed: dict[str, Any] = {}
    monotone = params.get("monotone_constraints")
    if isinstance(monotone, Mapping):
        renamed["monotone_constraints"] = {columns.rename(n): way for n, way in monotone.items()}
    sets = params.get("interaction_constraints")
    if isinstance(sets, list | tuple):
        renamed["interaction_constraints"] = [list(map(columns.rename, names)) for names in sets]
    return renamed


def feature_types(X: Any, columns: BoosterColumns) -> list[str] | None:
    """Return the column types of an encoded matrix, or None if XGBoost can tell them itself."""
    if columns.names is not None or not columns.categorical:
        return None
    return ["c" if at in columns.categorical else "q" for at in range(n_columns(X) or 0)]


def stops_early(rounds: int | None, callbacks: Iterable[Any]) -> bool:
    """Return whether training needs validation rows."""
    return bool(rounds) or any(isinstance(callback, EarlyStopping) for callback in callbacks)
