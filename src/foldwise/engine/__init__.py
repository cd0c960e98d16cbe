"""Fit each (model, fold) once, wherever there are cores, and keep the out-of-fold predictions."""

from foldwise.engine.plan import Fit, Job, ModelPlan, Part
from foldwise.engine.runner import Engine

__all__ = ["Engine", "Fit", "Job", "ModelPlan", "Part"]
