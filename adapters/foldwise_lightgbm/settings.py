"""LightGBM's parameters, with one spelling for each that foldwise reads or sets."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import lightgbm

from foldwise.adapting import ScoreKind, plain_seed, pop_aliases, warn

# In LightGBM's order of precedence: the main name, then an alias before a wrapper's argument.
_ALIASES = {
    "objective": "objective_type app application loss",
    "num_iterations": "num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "
    "num_boost_round max_iter n_estimators",
    "num_threads": "num_thread nthread nthreads n_jobs",
    "seed": "random_seed random_state",
    "verbosity": "verbose",
    "early_stopping_round": "early_stopping_rounds early_stopping n_iter_no_change",
    "num_class": "num_classes",
    "categorical_feature": "cat_feature categorical_column cat_column categorical_features",
}
ONE_AGAINST_ALL = ("multiclassova", "multiclass_ova", "ova", "ovr")
MULTICLASS = ("multiclass", "softmax", *ONE_AGAINST_ALL)
BINARY = ("binary", "cross_entropy", "xentropy")
_WRAPPER_ONLY = ("class_weight", "importance_type")


def canonical(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `params` with the aliases above resolved and no thread count."""
    resolved = copy.deepcopy(dict(params))
    for name, aliases in _ALIASES.items():
        value = pop_aliases(resolved, name, *aliases.split())
        if value is not None:
            resolved[name] = plain_seed(value)
    resolved.pop("num_threads", None)
    return resolved


def warn_of_unknown(params: Mapping[str, Any]) -> None:
    """Name misspelt parameters, as LightGBM would if it were not silenced."""
    table = getattr(lightgbm.basic, "_ConfigAliases", None)
    if table is None:
        return
    known = {name for names in table._get_all_param_aliases().values() for name in names}
    unknown = sorted(set(params) - known - set(_WRAPPER_ONLY))
    if unknown:
        warn(f"LightGBM has no parameter {', '.join(unknown)}, and ignores it. Check the spelling.")


def for_training(params: Mapping[str, Any], seed: int, n_classes: int) -> dict[str, Any]:
    """Return canonical `params` for one fold: seeded, silent, repeatable and on one thread."""
    fold = {"seed": seed, "verbosity": -1, "deterministic": True, **params, "num_threads": 1}
    fold.pop("categorical_feature", None)
    if not fold.get("force_col_wise") and not fold.get("force_row_wise"):
        # Left alone, LightGBM picks a layout by timing both.
        fold["force_row_wise"] = True
    objective = fold.get("objective")
    asked_for_columns = callable(objective) and fold.get("num_class", 1) > 1
    fold.pop("num_class", None)
    if n_classes > 2 or objective in MULTICLASS or asked_for_columns:
        fold["num_class"] = n_classes
    return fold


def score_kind_for(objective: Any) -> ScoreKind:
    """Return what an objective's scores are, and refuse one that does not classify."""
    if callable(objective):
        return "margin"
    if objective is None or objective in BINARY + MULTICLASS:
        return "probability"
    raise ValueError(
        "objective must be binary, cross_entropy, multiclass, multiclassova or a function, but "
        f"it is {objective!r}. Leave it unset to have one chosen."
    )


def listed_columns(setting: Any) -> list[Any]:
    """Return `categorical_feature` as a list of names and positions, however it is written."""
    if setting is None or (isinstance(setting, str) and setting in ("", "auto")):
        return []
    if not isinstance(setting, str):
        return list(setting)
    if setting.startswith("name:"):
        return list(setting.removeprefix("name:").split(","))
    return [int(position) for position in setting.split(",")]
