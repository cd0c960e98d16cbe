"""Folds that train together get what each would get alone.

Modules are float64 here, so that a real difference cannot hide among rounding errors.
"""

import random
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional
from torch.optim import lr_scheduler

from foldwise import FitContext, TrainingFold
from foldwise.adapting import take_rows
from foldwise_torch import TorchClassifier, together

RNG = np.random.default_rng(0)
Y = np.arange(120) % 3
X = RNG.normal(size=(120, 6)) + Y[:, None] / 2
TOKENS = RNG.integers(0, 6, (120, 5)) + Y[:, None]
# With batches of 16: a last batch of one, no remainder, equal sizes, and under half the steps.
SIZES = (65, 30, 80, 64, 70, 70)


def make_folds(weighted=False):
    rng = np.random.default_rng(1)
    folds = []
    for seed, size in enumerate(SIZES):
        rows = np.sort(rng.permutation(120)[:size])
        weights = rng.uniform(0.2, 1.8, size) if weighted else None
        folds.append(TrainingFold(rows, weights, FitContext(seed=seed, groups=rows // 2)))
    return folds


def net(*middle):
    def make(n_features, n_classes):
        layers = (layer() for layer in middle)
        return nn.Sequential(
            nn.Linear(n_features, 8), *layers, nn.Tanh(), nn.Linear(8, n_classes)
        ).double()

    return make


def classifier(make_module=None, **options):
    return TorchClassifier(make_module or net(), **{"epochs": 3, "batch_size": 16, **options})


@pytest.fixture
def stacks(monkeypatch):
    """The sizes of the stacks whose training was used, so that no fallback passes for one."""
    sizes, original = [], together.Trainer._train_stacked

    def recording(self, key, learners):
        trusted = original(self, key, learners)
        if trusted:
            sizes.append(len(learners))
        return trusted

    monkeypatch.setattr(together.Trainer, "_train_stacked", recording)
    return sizes


def assert_same_as_alone(model, X=X, folds=None, atol=1e-8):
    folds = folds or make_folds()
    for fold, stacked in zip(folds, model.fit_folds(X, Y, folds), strict=True):
        alone = model.for_fold(fold.context)
        alone.fit(take_rows(X, fold.rows), Y[fold.rows], fold.sample_weight)
        assert stacked.classes_.tolist() == alone.classes_.tolist()
        np.testing.assert_allclose(stacked.predict_scores(X), alone.predict_scores(X), atol=atol)


class Applies(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x) if self.training else x


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.unused = (nn.Linear(8, 8) for _ in range(3))
        self.second.weight = self.first.weight
        self.again = self.first

    def forward(self, x):
        return self.again(self.second(self.first(x)))


def drop_in_place(x):
    functional.dropout(x, 0.4, inplace=True)
    return x


LAYERS = {
    "plain": [],
    "batch norm": [partial(nn.BatchNorm1d, 8)],
    "layer norm": [partial(nn.LayerNorm, 8)],
    "dropout": [partial(nn.Dropout, 0.3), partial(nn.Linear, 8, 8), nn.AlphaDropout],
    "dropout in place": [partial(Applies, drop_in_place)],
    "noise": [lambda: Applies(lambda x: x + torch.randn_like(x) * torch.rand(8))],
    "tied and unused": [Tied],
    "frozen": [lambda: nn.Linear(8, 8).requires_grad_(False)],
    "convolution": [
        partial(nn.Unflatten, 1, (2, 2, 2)),
        partial(nn.Conv2d, 2, 8, 3, padding=1),
        partial(nn.BatchNorm2d, 8),
        partial(nn.Dropout2d, 0.2),
        partial(nn.MaxPool2d, 2),
        nn.Flatten,
    ],
}


@pytest.mark.parametrize("layers", LAYERS)
def test_stacked_layers_train_as_they_do_alone(layers, stacks):
    assert_same_as_alone(classifier(net(*LAYERS[layers]), weight_decay=0.1))
    assert stacks == [6]


def plateau(optimizer):
    return lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0)


OPTIONS = {
    "early stopping": {"patience": 1, "epochs": 12, "lr": 0.05},
    "plateau": {"scheduler": plateau, "epochs": 6, "lr": 0.1},
    "plateau and stopping": {"scheduler": plateau, "patience": 2, "epochs": 12, "lr": 0.05},
    "one cycle": {
        "scheduler": lambda optimizer, total_steps: lr_scheduler.OneCycleLR(
            optimizer, 0.05, total_steps
        ),
        "scheduler_step": "batch",
    },
    "adam": {"optimizer": partial(torch.optim.Adam, betas=(0.8, 0.9)), "weight_decay": 0.1},
    "amsgrad": {"optimizer": partial(torch.optim.AdamW, amsgrad=True)},
    "sgd": {
        "optimizer": partial(torch.optim.SGD, lr=0.2, momentum=0.9),
        "patience": 1,
        "epochs": 8,
    },
    "loss": {"loss": nn.CrossEntropyLoss(torch.tensor([1, 2, 3.0]).double(), label_smoothing=0.1)},
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", OPTIONS)
def test_each_fold_keeps_its_own_optimizer_schedule_and_stopping(options, weighted, stacks):
    make = net(partial(nn.BatchNorm1d, 8), partial(nn.Dropout, 0.2))
    assert_same_as_alone(
        classifier(make, **OPTIONS[options]), folds=make_folds(weighted), atol=1e-7
    )
    assert stacks == [6]


def test_folds_leave_the_stack_at_different_epochs():
    model = classifier(net(partial(nn.BatchNorm1d, 8)), **OPTIONS["early stopping"])
    folds = [TrainingFold(np.arange(80), None, FitContext(seed=seed)) for seed in range(6)]
    steps = {int(each.module_[1].num_batches_tracked) for each in model.fit_folds(X, Y, folds)}
    assert len(steps) > 1


def test_float32_agrees_to_rounding_error(stacks):
    def make(n_features, n_classes):
        return net(partial(nn.BatchNorm1d, 8), nn.Dropout)(n_features, n_classes).float()

    assert_same_as_alone(classifier(make, epochs=10), atol=1e-4)
    assert stacks == [6]


def embedded(n_tokens):
    def make(length, n_classes):
        layers = nn.Embedding(n_tokens, 4, padding_idx=2), nn.Flatten()
        return nn.Sequential(*layers, nn.Linear(4 * length, n_classes)).double()

    return make


def test_every_fold_has_its_own_embedding_table(stacks):
    assert_same_as_alone(classifier(embedded(8)), TOKENS)
    assert stacks == [6]


def test_a_token_beyond_the_table_is_an_error_in_a_stack_too():
    tokens = TOKENS.copy()
    tokens[1, 0] = 8
    folds = [TrainingFold(np.arange(start, 120), None, FitContext()) for start in (0, 2, 3)]
    with pytest.raises(IndexError):
        classifier(embedded(8)).fit_folds(tokens, Y, folds)


def test_folds_with_other_classes_or_levels_go_into_other_stacks(stacks):
    frame = pd.DataFrame({"x": X[:, 0], "town": ["rare", *["a", "b"] * 59, "a"]})
    parts = [np.arange(1, 120), np.arange(120), np.flatnonzero(Y != 1)]
    folds = [TrainingFold(parts[seed % 3], None, FitContext(seed=seed)) for seed in range(5)]
    assert_same_as_alone(classifier(), frame, folds)
    assert stacks == [2, 2]


def test_a_fold_depends_on_neither_its_place_nor_its_company_nor_other_rows(stacks):
    model, folds = classifier(net(partial(nn.BatchNorm1d, 8), nn.Dropout)), make_folds()
    expected = model.fit_folds(X, Y, folds)[4].predict_scores(X)
    outside = ~np.isin(np.arange(120), folds[4].rows)
    other_X, other_y = np.where(outside[:, None], 50 - X, X), np.where(outside, 2 - Y, Y)
    for company in ([4, 0], [5, 4], [5, 3, 2, 1, 4], [4]):
        fitted = model.fit_folds(other_X, other_y, [folds[number] for number in company])
        np.testing.assert_allclose(fitted[company.index(4)].predict_scores(X), expected, atol=1e-8)
    assert stacks == [6, 2, 2, 5]


class Recurrent(nn.LSTM):
    def forward(self, x):
        return super().forward(x[:, None])[0][:, 0]


class Counts(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += self.training
        return x * (1 + self.calls / 10)


class ReplacesBuffer(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(8))

    def forward(self, x):
        if self.training:
            self.mean = (self.mean + x.detach().mean(0)) / 2
        return x - self.mean


class Projects(nn.Module):
    def __init__(self):
        super().__init__()
        self.matrix = torch.randn(8, 8).double()

    def forward(self, x):
        return x @ self.matrix


def hooked():
    layer = nn.Linear(8, 8)
    layer.weight.register_hook(torch.tril)
    return layer


UNSTACKABLE = {
    "recurrent": partial(Recurrent, 8, 8, batch_first=True),
    "branches on values": partial(Applies, lambda x: x if x.sum() > 0 else -x),
    "python randomness": partial(Applies, lambda x: x * random.random()),
    "other randomness": partial(Applies, lambda x: x + torch.empty_like(x).uniform_()),
    "python state": Counts,
    "replaces a buffer": ReplacesBuffer,
    "random attribute": Projects,
    "random setting": lambda: nn.LeakyReLU(random.random()),
    "gradient hook": hooked,
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("layer", UNSTACKABLE)
def test_what_cannot_be_stacked_trains_alone(layer, stacks):
    model = classifier(net(UNSTACKABLE[layer]))
    assert model.folds_at_once(X, Y) == 1
    assert_same_as_alone(model)
    assert stacks == []


def test_a_branch_that_only_short_batches_take_is_caught_too(stacks):
    layer = partial(Applies, lambda x: x if len(x) == 16 else x * x.sum().item())
    model = classifier(net(layer))
    assert model.folds_at_once(X, Y) > 1
    assert_same_as_alone(model)
    assert stacks == []


def test_stacking_is_declined_where_it_cannot_help():
    def wide(n_features, n_classes):
        return nn.Sequential(nn.Linear(n_features, 50_000), nn.Linear(50_000, n_classes))

    assert classifier().folds_at_once(X, Y) >= 50
    assert classifier().folds_at_once(sparse.csr_matrix(X), Y) == 1
    assert classifier(wide).folds_at_once(X, Y) == 1
    assert classifier(optimizer=torch.optim.LBFGS).folds_at_once(X, Y) == 1
    assert classifier(stack_memory=0).folds_at_once(X, Y) == 1
    assert TorchClassifier(net(), train=lambda module, X, y: None).folds_at_once(X, Y) == 1


def test_stacks_keep_to_the_memory_budget(stacks):
    many_X, many_y = np.tile(X, (100, 1)), np.tile(Y, 100)
    assert 1 < classifier(stack_memory=2**23).folds_at_once(many_X, many_y) < 2**23 / many_X.nbytes
    assert_same_as_alone(classifier(stack_memory=50_000))
    assert 1 < max(stacks) < 6


def test_a_fitted_fold_does_not_keep_the_whole_stack_alive():
    weight = classifier().fit_folds(X, Y, make_folds())[0].module_[0].weight
    assert weight.untyped_storage().nbytes() == weight.nbytes


def test_a_diverging_fold_stops_the_run():
    model = classifier(loss=lambda output, target: output.exp().exp().mean().neg(), lr=10)
    with pytest.raises(FloatingPointError, match="Training diverged"):
        model.fit_folds(X, Y, make_folds())


def test_default_training_does_not_import_the_compiler():
    script = """
import sys, numpy as np, torch, foldwise as fw
from foldwise_torch import TorchClassifier
torch.vmap(torch.neg)(torch.ones(1))  # In old versions this alone imports it.
unavoidable = "torch._dynamo" in sys.modules
X, y = np.eye(8), np.arange(8) % 2
model = TorchClassifier(torch.nn.Linear, epochs=1).fit(X, y)
model.fit_folds(X, y, [fw.TrainingFold(np.arange(8), None, fw.FitContext())] * 2)
print(model.folds_at_once(X, y) > 1, "torch._dynamo" in sys.modules and not unavoidable)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"
