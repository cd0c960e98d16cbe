"""Nothing that a module has learned reaches a fold, unless the user asks for fine-tuning."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations

import foldwise as fw
from foldwise_torch import TorchClassifier, fresh_copy, seeded

Y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 4)) + 3 * Y[:, None]


class Holder(nn.Module):
    def __init__(self, buffer=None, **attributes):
        super().__init__()
        self.layer = nn.Linear(4, 2)
        self.register_buffer("buffer", buffer)
        for name, value in attributes.items():
            setattr(self, name, value)


class ResetsItsOwn(Holder):
    def reset_parameters(self):
        nn.init.normal_(self.scale)


class ResetsHalf(Holder):
    def reset_parameters(self):
        nn.init.normal_(self.scale[:2])


class ResetsFromOldValues(Holder):
    def reset_parameters(self):
        self.scale.data.mul_(0.5)


def overwritten(module, value):
    module = copy.deepcopy(module)
    for tensor in module.state_dict().values():
        tensor.fill_(value)
    return module


def seeded_fresh_copy(module):
    with seeded(0):
        return fresh_copy(module)


def scale():
    return nn.Parameter(torch.ones(4))


@pytest.mark.parametrize(
    "module",
    [
        nn.Sequential(nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.PReLU(), nn.LayerNorm(2)),
        nn.TransformerEncoderLayer(4, 2, 8),
        nn.LSTM(4, 3),
        nn.Embedding(5, 3, padding_idx=0),
        ResetsItsOwn(scale=scale()),
    ],
    ids=lambda module: type(module).__name__,
)
def test_a_fresh_copy_does_not_depend_on_what_was_learned(module):
    first, second = overwritten(module, 3), overwritten(module, 7)
    torch.testing.assert_close(*(seeded_fresh_copy(each).state_dict() for each in (first, second)))
    assert all((tensor == 3).all() for tensor in first.state_dict().values())


def old_weight_norm():
    with pytest.warns(FutureWarning):
        return nn.utils.weight_norm(nn.Linear(4, 2))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Holder(scale=scale()), "sets scale"),
        (lambda: ResetsHalf(scale=scale()), "sets scale"),
        (lambda: ResetsFromOldValues(scale=scale()), "sets scale"),
        (lambda: Holder(buffer=torch.zeros(2, dtype=torch.long)), "sets buffer"),
        (lambda: Holder(memory=[torch.zeros(2)]), "sets memory.0"),
        (lambda: Holder(layers=[nn.Linear(2, 2)]), "sets layers.0.weight"),
        (lambda: parametrizations.weight_norm(nn.Linear(4, 2)), "original0"),
        (old_weight_norm, "weight_g"),
        (lambda: nn.Linear(4, 2).requires_grad_(False), "no trainable parameter"),
    ],
)
def test_a_module_that_cannot_be_reset_is_refused_before_any_fit(make, named):
    with pytest.raises(TypeError, match=f"{named}.*Pass a function that builds the module"):
        fw.as_classifier(make())


def test_frozen_layers_are_kept_with_a_warning():
    frozen = overwritten(nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), 3).requires_grad_(False)
    module = nn.Sequential(frozen, nn.Linear(4, 2))
    torch.testing.assert_close(fresh_copy(module)[0].state_dict(), frozen.state_dict())
    with pytest.warns(fw.FoldwiseWarning, match="frozen tensors, such as 0.0.weight"):
        fw.as_classifier(module)


@pytest.mark.parametrize("make", [lambda: nn.Linear(4, 2), lambda: nn.LazyLinear(2)])
def test_a_bare_module_is_trained_from_the_folds_seed(make):
    first, second = (fw.as_classifier(make()).fit(X, Y) for _ in range(2))
    np.testing.assert_array_equal(first.predict_scores(X), second.predict_scores(X))
    assert np.mean(first.predict(X) == Y) > 0.8
    assert first.name == type(make()).__name__


def test_other_pytorch_objects_are_refused():
    with pytest.raises(TypeError, match=r"must be a torch\.nn\.Module, but it is a Tensor"):
        fw.as_classifier(torch.ones(3))


def test_a_factory_that_hands_out_one_module_is_refused():
    module = nn.Linear(4, 2)
    with pytest.raises(TypeError, match="returns the same Linear every time"):
        TorchClassifier(lambda n_features, n_classes: module).fit(X, Y)


def sharing_a_layer(pretrained):
    return pretrained


def sharing_memory(pretrained):
    layer = nn.Linear(4, 4, bias=False)
    layer.weight = nn.Parameter(pretrained.weight.detach())
    return layer


@pytest.mark.parametrize("reuse", [copy.deepcopy, sharing_a_layer, sharing_memory])
def test_fine_tuning_starts_from_the_pretrained_weights_and_never_changes_them(reuse):
    pretrained = overwritten(nn.Linear(4, 4, bias=False), 3)
    model = TorchClassifier(
        lambda _, n_classes: nn.Sequential(reuse(pretrained), nn.Linear(4, n_classes)), epochs=2
    )
    folds = [fw.TrainingFold(np.arange(60), None, fw.FitContext(seed=seed)) for seed in (0, 1)]
    for fitted in (model.fit(X, Y), *model.fit_folds(X, Y, folds)):
        assert 0 < (fitted.module_[0].weight - 3).abs().max() < 0.02
    assert (pretrained.weight == 3).all()


def test_the_cache_sees_settings_and_frozen_weights_but_nothing_learned(tmp_path):
    def is_refitted(model):
        def stored():
            return {path: path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()}

        before = stored()
        folds = fw.Folds.stratified(Y, 1, 2)
        fw.evaluate({"net": model}, X, Y, folds=folds, cache=tmp_path, n_jobs=1)
        return stored() != before

    def net(frozen, learned, epochs=1):
        layers = overwritten(nn.Linear(4, 4), frozen).requires_grad_(False)
        module = nn.Sequential(layers, overwritten(nn.Linear(4, 2), learned))
        with pytest.warns(fw.FoldwiseWarning, match="frozen"):
            return TorchClassifier(module, epochs=epochs)

    assert is_refitted(net(frozen=1, learned=1))
    assert not is_refitted(net(frozen=1, learned=2))
    assert is_refitted(net(frozen=2, learned=1))
    assert is_refitted(net(frozen=1, learned=1, epochs=2))
