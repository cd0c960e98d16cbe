"""`TorchClassifier`: a recipe for building and training a network on any fold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from foldwise.adapting import Classifier, FitContext, TrainingFold, warn
from foldwise_torch.fresh import Builder, FreshCopies, copy_module, fresh_copy, frozen_tensors
from foldwise_torch.learner import Learner
from foldwise_torch.network import Network
from foldwise_torch.process_state import isolated, seed_all, seeded
from foldwise_torch.recipe import DEFAULT_EPOCHS, Recipe, takes_weights
from foldwise_torch.together import Trainer
from foldwise_torch.training import train_alone


class TorchClassifier:
    """A PyTorch network that is built and trained afresh on every fold.

    Categorical columns are one-hot encoded, numbers are standardized and missing numbers get
    their column's mean, all as learned from the training fold.

    Parameters
    ----------
    make_module
        A function `(n_features, n_classes)` that returns a new module. `n_features` is the size
        of axis 1 of a batch: columns after encoding, channels or tokens. The module returns a
        logit for each class, or a single logit for the second of two. A module instance is
        accepted too, if `fresh_copy` can reset it.
    epochs
        Passes over the training fold; with `patience`, the most that are made.
    batch_size
        Rows in each step. A single last row joins the batch before it.
    lr, weight_decay
        Passed to the optimizer if set. The default optimizer uses 0.003 and 0.
    optimizer
        A class or function that takes the trainable parameters. The default is AdamW with
        `eps=1e-6`.
    scheduler
        A function of `(optimizer)` or `(optimizer, total_steps)`. `ReduceLROnPlateau` watches the
        validation loss if there is one, and otherwise the training loss.
    scheduler_step
        Whether the scheduler advances after each `"epoch"` or each `"batch"`.
    loss
        A function `(output, target)`. `target` holds class numbers, or for a single logit 0.0 or
        1.0 in the shape of `output`. With weights it must give a loss for each row, which
        PyTorch's loss modules are told to do. The default is cross-entropy.
    patience
        Turns on early stopping: stop after this many epochs without a lower validation loss, and
        go back to the best epoch.
    validation_fraction
        The share of the training fold that early stopping sets aside, stratified and with groups
        kept whole.
    outputs
        `"probabilities"` if the module ends in a softmax or sigmoid. Log-softmax gives logits.
    standardize
        Whether to centre and scale the input and fill in missing values. By default this is done
        unless `X` is sparse or the module has an embedding or frozen parameters.
    input_dtype
        The dtype of a batch. By default integers reach a module with an embedding as int64, and
        all else has the dtype of the module's parameters.
    device
        Where to train and predict.
    train
        A function `(module, X, y)` to use in place of the built-in loop. It gets the prepared
        fold as tensors on `device`, and `sample_weight` if it has that parameter.
    stack_memory
        The bytes that one process may use to train folds together; 0 trains them one at a time.

    Examples
    --------
    >>> def make(n_features, n_classes):
    ...     return nn.Sequential(nn.Linear(n_features, 16), nn.ReLU(), nn.Linear(16, n_classes))
    >>> model = TorchClassifier(make).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [10]]).tolist()
    ['low', 'high']
    """

    score_kind = "probability"
    handles_categorical = True

    def __init__(
        self,
        make_module: Callable[[int, int], nn.Module] | nn.Module,
        *,
        epochs: int = DEFAULT_EPOCHS,
        batch_size: int = 32,
        lr: float | None = None,
        weight_decay: float | None = None,
        optimizer: Callable[..., torch.optim.Optimizer] | None = None,
        scheduler: Callable[..., Any] | None = None,
        scheduler_step: Literal["epoch", "batch"] = "epoch",
        loss: Callable[[Tensor, Tensor], Tensor] | None = None,
        patience: int | None = None,
        validation_fraction: float = 0.15,
        outputs: Literal["logits", "probabilities"] = "logits",
        standardize: bool | None = None,
        input_dtype: torch.dtype | None = None,
        device: str | torch.device = "cpu",
        train: Callable[..., object] | None = None,
        stack_memory: int = 2**28,
    ) -> None:
        self.name = _name_of(make_module)
        self.accepts_weights = train is None or takes_weights(train)
        self._recipe = Recipe(
            make_module=_copies(make_module) if isinstance(make_module, nn.Module) else make_module,
            epochs=epochs,
            batch_size=batch_size,
            lr=lr,
            weight_decay=weight_decay,
            optimizer=optimizer,
            scheduler=scheduler,
            scheduler_step=scheduler_step,
            loss=loss,
            patience=patience,
            validation_fraction=validation_fraction,
            outputs=outputs,
            standardize=standardize,
            input_dtype=input_dtype,
            device=torch.device(device),
            train=train,
            stack_memory=stack_memory,
            default_dtype=torch.get_default_dtype(),
        )
        self._context = FitContext()
        self._network: Network | None = None

    def __repr__(self) -> str:
        return f"TorchClassifier({self.name})"

    @property
    def module_(self) -> nn.Module:
        """The trained module. It expects input that is already encoded and standardized."""
        return self._fitted().objective.module

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels seen in `fit`, sorted."""
        return self._fitted().classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build a new module and train it on `X` and the labels `y`."""
        recipe = self._recipe
        if sample_weight is not None and not self.accepts_weights:
            raise TypeError(
                f"There are weights, but train={recipe.train!r} does not take them. Give it a "
                "sample_weight parameter."
            )
        with self._isolated(self._context):
            builder = Builder(recipe.make_module, recipe.device)
            learner = Learner(recipe, builder, X, y, sample_weight, self._context)
            self._network = train_alone(learner)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable label for each row."""
        return self.predict_with_scores(X)[0]

    def predict_scores(self, X: Any) -> NDArray[np.float64]:
        """Return probabilities of shape (rows, classes seen in `fit`), in sorted label order."""
        network = self._fitted()
        with self._isolated(self._context):
            # Some modules stay random in evaluation mode.
            seed_all(int(self._context.seed), self._recipe.device)
            return network.probabilities(X, self._recipe.batch_size)

    def predict_with_scores(self, X: Any) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Return labels and probabilities from one pass through the module."""
        scores = self.predict_scores(X)
        return self.classes_[scores.argmax(axis=1)], scores

    def for_fold(self, context: FitContext) -> Self:
        """Return an unfitted classifier with these settings, for the fold of `context`."""
        return self._sibling(context, None)

    def folds_at_once(self, X: Any, y: NDArray[Any]) -> int:
        """Return how many folds of these data are worth training together; 1 if none are."""
        if self._recipe.train is not None or not self._recipe.stack_memory:
            return 1
        with self._isolated(self._context):
            return Trainer(self._recipe, X, np.asarray(y)).capacity()

    def fit_folds(self, X: Any, y: NDArray[Any], folds: Sequence[TrainingFold]) -> list[Self]:
        """Return for each fold what `for_fold` and `fit` would give, up to rounding error."""
        if not folds:
            return []
        with self._isolated(folds[0].context):
            networks = Trainer(self._recipe, X, np.asarray(y)).fit(folds)
        return [self._sibling(f.context, net) for f, net in zip(folds, networks, strict=True)]

    def cache_identity(self) -> object:
        """Return the settings that decide a fit."""
        settings = dict(vars(self._recipe))
        del settings["stack_memory"]
        for name in ("device", "input_dtype", "default_dtype"):
            settings[name] = str(settings[name])
        return type(self), str(torch.__version__), settings

    def _sibling(self, context: FitContext, network: Network | None) -> Self:
        sibling = object.__new__(type(self))
        vars(sibling).update(vars(self), _context=context, _network=network)
        return sibling

    def _isolated(self, context: FitContext) -> AbstractContextManager[None]:
        return isolated(self._recipe.device, self._recipe.default_dtype, context.n_threads)

    def _fitted(self) -> Network:
        if self._network is None:
            # An AttributeError keeps hasattr(model, "classes_") meaningful.
            raise AttributeError("This TorchClassifier is not fitted yet. Call fit first.")
        return self._network


def adapt(module: Any) -> Classifier:
    """Return a bare `torch.nn.Module` as a `TorchClassifier` with the default training.

    Raises
    ------
    TypeError
        If `module` is no module, or cannot be shown to start afresh on each fold.
    """
    if not isinstance(module, nn.Module):
        raise TypeError(
            f"A PyTorch model must be a torch.nn.Module, but it is a {type(module).__name__}."
        )
    return TorchClassifier(module)


def _copies(module: nn.Module) -> FreshCopies:
    """Reset the module once now, so that it is refused early and nothing learned is kept."""
    with seeded(0, n_threads=torch.get_num_threads()):
        template = fresh_copy(copy_module(module).cpu())
    if frozen := frozen_tensors(template):
        warn(
            f"{type(module).__name__} has frozen tensors, such as {next(iter(frozen))}, which keep "
            "their values on every fold. The result is fair only if they were learned on other "
            "data."
        )
    return FreshCopies(template)


def _name_of(make_module: object) -> str:
    if isinstance(make_module, nn.Module):
        return type(make_module).__name__
    name: str = getattr(make_module, "__name__", "")
    return name if name.isidentifier() else "TorchClassifier"
