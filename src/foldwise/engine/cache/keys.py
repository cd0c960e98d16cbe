"""Name each fit by everything that decides its result, and by nothing else."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

from foldwise.engine.cache.code import Unidentifiable
from foldwise.engine.cache.fingerprint import fingerprint
from foldwise.engine.cache.libraries import release_of
from foldwise.engine.isolation import isolated, seed_global_generators
from foldwise.engine.plan import Fit, Job, ModelPlan, Part
from foldwise.errors import warn
from foldwise.protocol import FitContext


class Keys:
    """The keys of one run. Models and data are hashed once, before a fit can change them."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._digests: dict[int, bytes | Unidentifiable] = {}
        self._folds: dict[tuple[int, Part, int, int], bytes] = {}
        self._stems: dict[tuple[int, int], bytes] = {}
        refusals: dict[str, str] = {}
        for position, job in enumerate(jobs):
            target = job.target
            weights = target.weights if job.fit_weights else None
            common = fingerprint(release_of("foldwise")) + fingerprint(
                (target.codes, weights, target.groups)
            )
            for model, (plan, features) in enumerate(zip(job.models, job.features, strict=True)):
                parts = {"it holds": plan, "its data hold": features.X, "y holds": target.classes}
                stem = common + fingerprint(features.categorical)
                for subject, part in parts.items():
                    digest = self._digest(part)
                    if isinstance(digest, Unidentifiable):
                        refusals.setdefault(job.names[model], _explain(subject, digest))
                        break
                    stem += digest
                else:
                    self._stems[position, model] = stem
        for name, cause in refusals.items():
            warn(
                f"The model {name!r} is not cached, because a change to it could go unnoticed: "
                f"{cause}. Keep that out of the model's attributes and code, or give the object "
                "that holds it a cache_identity() method that returns its settings."
            )

    def of(self, fit: Fit) -> str | None:
        """Return the key of a fit, or None if its model or data cannot be identified."""
        stem = self._stems.get((fit.job, fit.model))
        if stem is None:
            return None
        job, fold = self._jobs[fit.job], (fit.job, fit.part, fit.repeat, fit.fold)
        if fold not in self._folds:
            self._folds[fold] = fingerprint((job.rows(fit), job.seed_of(fit)))
        return hashlib.sha256(stem + self._folds[fold]).hexdigest()

    def _digest(self, part: Any) -> bytes | Unidentifiable:
        if id(part) not in self._digests:
            content = _model_content(part) if isinstance(part, ModelPlan) else part
            try:
                self._digests[id(part)] = fingerprint(content)
            except Unidentifiable as error:
                self._digests[id(part)] = error
        return self._digests[id(part)]


def _model_content(plan: ModelPlan) -> object:
    if plan.factory is None:
        return plan.template
    # What a factory builds shows the settings that it read from a file or the environment. It is
    # seeded as for a fit, in case it draws initial weights.
    with isolated():
        seed_global_generators(0)
        return plan.factory, plan.build(FitContext())


def _explain(subject: str, error: Unidentifiable) -> str:
    return f"{subject} {error}" + (f", at {' > '.join(error.trail[-6:])}" if error.trail else "")
