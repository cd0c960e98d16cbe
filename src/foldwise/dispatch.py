"""Turn whatever the user passes as a model into a `Classifier`."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, cast

from foldwise.protocol import Classifier, FitContext

ADAPTER_GROUP = "foldwise.adapters"
SEEDER_GROUP = "foldwise.seeders"


def as_classifier(model: Any) -> Classifier:
    """Return `model` behind the `Classifier` protocol.

    Parameters
    ----------
    model
        An object that already follows the protocol, which is returned as it is; a model of a
        framework that has an adapter; or a function of no arguments that returns either.
        Adapters are found through the entry-point group `foldwise.adapters`, by the top-level
        modules of the model's class hierarchy, most derived first.

    Raises
    ------
    TypeError
        If `model` is none of these.
    """
    return _adapt(_call_factory(model) if is_factory(model) else model)


def is_factory(model: Any) -> bool:
    """Return whether `model` is a recipe for models, such as a class or lambda, and not one."""
    if inspect.isclass(model) or inspect.isroutine(model):
        return True
    return callable(model) and not hasattr(model, "fit") and _entry_point_for(model) is None


def fresh_classifier(template: Classifier, context: FitContext) -> Classifier:
    """Return an unfitted model for one fold, leaving `template` unchanged."""
    for_fold = getattr(template, "for_fold", None)
    return copy.deepcopy(template) if for_fold is None else cast(Classifier, for_fold(context))


def seeders_for(*models: Any) -> tuple[Any, ...]:
    """Return a seeding context for each framework with a global generator that `models` call.

    Only the methods of the models' own classes are read, which is where a training loop is.
    """
    classes = {cls for model in models for cls in type(model).__mro__[:-1]}
    functions = [*models, *(value for cls in classes for value in vars(cls).values())]
    used = set()
    adapters = adapter_packages()
    for function in filter(inspect.isfunction, functions):
        if (function.__module__ or "").partition(".")[0] in adapters:
            continue
        for name in function.__code__.co_names:
            value = function.__globals__.get(name)
            used.add(value.__name__ if inspect.ismodule(value) else name)
            if inspect.isclass(value):
                used.update(cls.__module__ for cls in value.__mro__)
    frameworks = {name.partition(".")[0] for name in used}
    seeders = _registered(SEEDER_GROUP)
    return tuple(seeders[name].load() for name in sorted(frameworks & seeders.keys()))


def supported_frameworks() -> list[str]:
    """Return the top-level modules for which an adapter is installed."""
    return sorted(_registered(ADAPTER_GROUP))


def adapter_packages() -> set[str]:
    """Return the top-level packages that hold adapters."""
    return {
        entry_point.module.partition(".")[0] for entry_point in _registered(ADAPTER_GROUP).values()
    }


def _call_factory(factory: Callable[[], Any]) -> Any:
    try:
        inspect.signature(factory).bind()
    except TypeError as error:
        raise TypeError(
            f"A function passed as a model must take no arguments, but {factory!r} needs some "
            f"({error}). Wrap it in a lambda, or, if it builds a PyTorch module, in "
            "foldwise_torch.TorchClassifier."
        ) from None
    return factory()


def _adapt(model: Any) -> Classifier:
    if not inspect.isclass(model):
        if isinstance(model, Classifier):
            return model
        entry_point = _entry_point_for(model)
        if entry_point is not None:
            return cast(Classifier, entry_point.load()(model))
        if hasattr(model, "fit") and hasattr(model, "predict"):
            return _without_scores(model)
    raise TypeError(
        f"Cannot use {type(model).__name__} as a model. Pass an object with fit, predict and "
        f"predict_scores methods, a model from one of {', '.join(supported_frameworks())}, or a "
        "function of no arguments that returns one."
    )


def _without_scores(model: Any) -> Classifier:
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method):
            raise TypeError(
                f"{type(model).__name__} has {method} but no predict_scores. Add a method "
                "predict_scores that returns one column for each class, in sorted label order, "
                "or inherit from sklearn.base.BaseEstimator."
            )
    return cast(Classifier, model)


def _entry_point_for(model: Any) -> EntryPoint | None:
    frameworks = (cls.__module__.partition(".")[0] for cls in type(model).__mro__)
    adapters = _registered(ADAPTER_GROUP)
    return next((adapters[name] for name in frameworks if name in adapters), None)


@cache
def _registered(group: str) -> dict[str, EntryPoint]:
    return {entry_point.name: entry_point for entry_point in _entry_points().select(group=group)}


# Reading every installed distribution takes as long as a small comparison.
_entry_points = cache(entry_points)
