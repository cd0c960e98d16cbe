"""PyTorch networks as foldwise classifiers."""

from foldwise_torch.classifier import TorchClassifier, adapt
from foldwise_torch.fresh import fresh_copy
from foldwise_torch.process_state import seeded

__all__ = ["TorchClassifier", "adapt", "fresh_copy", "seeded"]
