"""Recover from a trained LightGBM `Booster` the recipe that made it."""

from __future__ import annotations

from typing import Any

import lightgbm

from foldwise.adapting import column_names, n_columns, warn
from foldwise_lightgbm import settings
from foldwise_lightgbm.native import NativeClassifier

# What a model file records for these when the user set no seed.
_DEFAULT_SEEDS = {
    "data_random_seed": 1,
    "feature_fraction_seed": 2,
    "bagging_seed": 3,
    "drop_seed": 4,
    "objective_seed": 5,
    "extra_seed": 6,
}
_PATIENCE = 10
_FIX = "Pass foldwise_lightgbm.NativeClassifier(params, rounds)"


class BoosterTemplate(NativeClassifier):
    """The settings of a trained `Booster`, without its trees."""

    def __init__(self, booster: lightgbm.Booster) -> None:
        params = settings.canonical(booster.params)
        if "objective" not in params:
            # LightGBM 4.6 leaves `params` empty in a booster that was read from text.
            params = settings.canonical(booster._get_loaded_param())
        _require_classifier(params)
        if all(name in params for name in _DEFAULT_SEEDS):
            _forget_recorded_defaults(params)
        listed = settings.listed_columns(params.pop("categorical_feature", None))
        rounds = _rounds(booster, params)
        super().__init__(params, rounds)
        self.response_name = getattr(booster, "response_name", None)
        self._features = booster.feature_name()
        self._categorical = [self._features[at] if isinstance(at, int) else at for at in listed]

    def own_categorical(self, X: Any) -> list[int]:
        """Find the booster's categorical columns in `X`, which may be another feature set."""
        if not self._categorical:
            return []
        names = column_names(X)
        if names is not None and self._features[0] != "Column_0":
            # LightGBM stores names with underscores for spaces.
            stored = [str(name).replace(" ", "_") for name in names]
            return [at for at, name in enumerate(stored) if name in self._categorical]
        if self.context.categorical is not None:
            return []
        if n_columns(X) != len(self._features):
            raise ValueError(
                f"The Booster knows its categorical columns by position among "
                f"{len(self._features)}, but X has {n_columns(X)} columns. Say which are "
                "categorical with categorical=."
            )
        return [self._features.index(name) for name in self._categorical]


def _require_classifier(params: dict[str, Any]) -> None:
    objective = params.get("objective", "regression")
    if objective in ("none", "custom"):
        raise ValueError(
            f"The Booster was trained with a custom objective, which it does not keep. {_FIX} "
            'with the function as params["objective"].'
        )
    if objective not in settings.BINARY + settings.MULTICLASS:
        raise ValueError(
            f"The Booster must be a classifier, but its objective is {objective!r}. {_FIX}."
        )


def _forget_recorded_defaults(params: dict[str, Any]) -> None:
    """Drop the defaults that a loaded or deep-copied booster lists as if they had been set."""
    unset = [name for name, default in _DEFAULT_SEEDS.items() if params[name] == default]
    for name in unset:
        del params[name]
    if unset and params.get("seed") == 0:
        del params["seed"]
    params.pop("verbosity", None)
    if not params.get("deterministic"):
        params.pop("deterministic", None)


def _rounds(booster: lightgbm.Booster, params: dict[str, Any]) -> int:
    """Return the number of rounds to ask for, and turn early stopping on if it chose them."""
    trained = booster.current_iteration()
    requested = int(params.pop("num_iterations", trained))
    # best_iteration is 0 if early stopping was off, and -1 if a file or a copy has lost it.
    stopped = booster.best_iteration > 0 or (booster.best_iteration < 0 and trained < requested)
    if stopped and params.get("early_stopping_round", 0) <= 0:
        params["early_stopping_round"] = _PATIENCE
        warn(
            f"The Booster stopped at {trained} of {requested} rounds, by a rule that it does not "
            "keep. That number may have been chosen on test rows, so each fold stops early by "
            f"itself, after {_PATIENCE} rounds without improvement. {_FIX} to set the rule."
        )
    return max(requested, trained)
