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


def supported_frameworks() -> list[str]:
    """Return the top-level modules for which an adapter is installed."""
    return sorted(_adapters())


def adapter_packages() -> set[str]:
    """Return the top-level packages that hold adapters."""
    return {entry_point.module.partition(".")[0] for entry_point in _adapters().values()}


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
    adapters = _adapters()
    return next((adapters[name] for name in frameworks if name in adapters), None)


@cache
def _adapters() -> dict[str, EntryPoint]:
    return {entry_point.name: entry_point for entry_point in entry_points(group=ADAPTER_GROUP)}
