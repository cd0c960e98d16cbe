"""Get weights and groups to the parts of an estimator that take them.

Only metadata routing reaches every depth, so it is switched on for the fits that need it,
whatever the user has set, and each part that has not said otherwise is made to ask.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from foldwise.adapting import accepts_weights
from foldwise_sklearn.embedded import Embedded
from foldwise_sklearn.routing_gaps import loses_routed_weights, repair_routing
from foldwise_sklearn.structure import estimator_type, is_search, splits_by_group, variants, walk


def takes_weights(estimator: Any) -> bool:
    """Return whether weights would reach every classifier that decides for `estimator`."""
    if isinstance(estimator, Embedded):
        return accepts_weights(estimator.template)
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator.steps[-1][1])
    if is_search(estimator):
        return all(map(takes_weights, variants(estimator)))
    params = estimator.get_params(deep=False)
    members = [member for _, member in params.get("estimators", ()) if member != "drop"]
    if not members and _names(estimator, "sample_weight"):
        return True
    if not members:
        members = [part for part in params.values() if estimator_type(part) == "classifier"]
    return all(map(takes_weights, members)) if members else False


@contextmanager
def fit_arguments(estimator: Any, X: Any, y: Any, weights: Any, groups: Any) -> Iterator[Any]:
    """Ready a new `estimator` for `weights` and `groups`, and yield the keywords for its fit."""
    if weights is None and groups is None:
        yield {}
        return
    if groups is not None and splits_by_group(estimator):
        # Some estimators that have a splitter, such as stacks, never pass groups on to it.
        estimator.cv = list(estimator.cv.split(X, y, groups))
    parts = list(walk(estimator))
    offered = {} if weights is None else {"sample_weight": weights}
    if groups is not None and any(map(_wants_groups, parts)):
        offered["groups"] = groups
    composite = len(parts) > 1 and not loses_routed_weights(estimator)
    if offered and composite:
        repair_routing(parts)
    if not offered:
        yield {}
    elif not composite or not _routes(estimator):
        with config_context(enable_metadata_routing=False):
            yield {name: value for name, value in offered.items() if _takes(estimator, name)}
    else:
        with config_context(enable_metadata_routing=True):
            for part in walk(estimator):
                _request(part, list(offered))
            used = {name: value for name, value in offered.items() if _consumes(estimator, name)}
        if weights is not None and "sample_weight" not in used:
            _require_no_taker(estimator, parts)
        with config_context(enable_metadata_routing=bool(used)):
            yield used


def _require_no_taker(estimator: Any, parts: list[Any]) -> None:
    """Refuse to go on without weights where a classifier should have had them."""
    declined = any(_declines(part, "sample_weight") for part in parts)
    if estimator_type(estimator) == "classifier" and takes_weights(estimator) and not declined:
        raise TypeError(
            f"{type(estimator).__name__} does not route sample_weight to the classifier inside "
            "it. Pass fit_weights=False to use the weights in the metric alone."
        )


def _names(estimator: Any, parameter: str) -> bool:
    return hasattr(estimator, "fit") and parameter in inspect.signature(estimator.fit).parameters


def _requests(estimator: Any, method: str) -> dict[str, Any]:
    """Return what `estimator` asks for itself, as opposed to what it passes on."""
    try:
        routing = get_routing_for_object(estimator)
    except NotImplementedError:
        return {}
    own = routing._self_request if isinstance(routing, MetadataRouter) else routing
    return {} if own is None else dict(getattr(own, method).requests)


def _declines(estimator: Any, name: str) -> bool:
    return "_metadata_request" in vars(estimator) and _requests(estimator, "fit").get(name) is False


def _takes(estimator: Any, name: str) -> bool:
    if isinstance(estimator, Embedded) and name == "sample_weight":
        return takes_weights(estimator)
    return _names(estimator, name) and not _declines(estimator, name)


def _wants_groups(estimator: Any) -> bool:
    if isinstance(estimator, Embedded):
        return bool(getattr(estimator.template, "uses_groups", True))
    return splits_by_group(estimator) or _names(estimator, "groups")


def _routes(estimator: Any) -> bool:
    """Return whether `estimator` passes metadata on when routing is switched on."""
    try:
        return isinstance(get_routing_for_object(estimator), MetadataRouter)
    except NotImplementedError:  # One of its parts refuses.
        return True


def _request(estimator: Any, names: list[str]) -> None:
    for method in ("fit", "partial_fit", "score"):
        requests = _requests(estimator, method)
        wanted = {name: True for name in names if requests.get(name, False) is not False}
        if isinstance(estimator, Embedded) and method == "fit" and "sample_weight" in wanted:
            wanted["sample_weight"] = takes_weights(estimator)
        if wanted:
            getattr(estimator, f"set_{method}_request")(**wanted)
    if "sample_weight" in names and getattr(estimator, "scoring", None) is not None:
        estimator.scoring = _weighted(estimator.scoring)


def _weighted(scoring: Any) -> Any:
    """Return a search's `scoring` with each scorer that can use weights asking for them."""
    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(scoring, dict):
        return {name: _weighted(scorer) for name, scorer in scoring.items()}
    if isinstance(scoring, list | tuple | set):
        return {name: _weighted(name) for name in scoring}
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        return scoring
    scorer = get_scorer(scoring)
    metric = getattr(scorer, "_score_func", None)
    if metric is None or "sample_weight" not in inspect.signature(metric).parameters:
        return scoring
    declined = _requests(scorer, "score").get("sample_weight") is False
    return scoring if declined else scorer.set_score_request(sample_weight=True)


def _consumes(estimator: Any, name: str) -> bool:
    """Return whether `name` has a taker in `estimator`, whichever candidate a search picks."""
    return all(get_routing_for_object(each).consumes("fit", [name]) for each in variants(estimator))
