"""skorch through the scikit-learn adapter."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skorch import NeuralNetBinaryClassifier, NeuralNetClassifier, NeuralNetRegressor
from skorch.callbacks import Callback, Checkpoint, LoadInitState
from skorch.dataset import Dataset
from skorch.helper import predefined_split
from torch import nn

from foldwise.adapting import FitContext, as_classifier

X, CODES = make_classification(60, 4, random_state=0)
X32, Y = X.astype(np.float32), np.array(["no", "yes"])[CODES]


class Small(nn.Sequential):
    def __init__(self, inputs=4, outputs=2):
        super().__init__(nn.Linear(inputs, 8), nn.Dropout(0.2), nn.ReLU(), nn.Linear(8, outputs))


def net(module=Small, **params):
    return NeuralNetClassifier(
        module, **{"criterion": nn.CrossEntropyLoss, "max_epochs": 2, **params}
    )


def fitted(model, X=X, y=Y, **context):
    return as_classifier(model).for_fold(FitContext(**context)).fit(X, y)


def test_skorchs_own_answers_from_float64_and_text_labels(capfd):
    state = torch.get_rng_state()
    with torch.no_grad():
        labels, scores = fitted(net(), seed=3).predict_with_scores(X)
    assert torch.equal(torch.get_rng_state(), state)
    assert capfd.readouterr().out == ""
    torch.manual_seed(3)
    own = net(verbose=0).fit(X32, CODES)
    assert_allclose(scores, own.predict_proba(X32), atol=1e-6)
    assert_array_equal(labels, np.array(["no", "yes"])[own.predict(X32)])


def test_a_binary_net_keeps_its_threshold():
    binary = NeuralNetBinaryClassifier(Small, module__outputs=1, max_epochs=1, threshold=0.4)
    labels, scores = fitted(binary).predict_with_scores(X)
    assert_array_equal(labels == "yes", scores[:, 1] > 0.4)


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: make_pipeline(FunctionTransformer(), m)])
def test_a_trained_module_starts_afresh_and_is_left_unchanged(wrap):
    module = Small()
    trained = net(module, warm_start=True, verbose=0, lr=0.5).fit(X32, CODES)
    before = [parameter.clone() for parameter in module.parameters()]
    expected = fitted(net(Small(), lr=0.5)).predict_scores(X)
    assert_array_equal(fitted(wrap(trained)).predict_scores(X), expected)
    assert all(map(torch.equal, before, module.parameters()))


def test_a_module_that_cannot_be_reset_is_refused():
    module = Small()
    module.extra = nn.Parameter(torch.ones(1))
    with pytest.raises(ValueError, match="module's class"):
        as_classifier(net(module))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (net(callbacks=[LoadInitState(Checkpoint())]), "LoadInitState"),
        (net(train_split=predefined_split(Dataset(X32, CODES))), "predefined"),
        (NeuralNetRegressor(Small), "must be a classifier"),
    ],
)
def test_unfair_nets_are_refused(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_classifier(model)


def test_logits_with_the_default_loss_are_explained():
    with pytest.raises(ValueError, match="CrossEntropyLoss"):
        fitted(NeuralNetClassifier(Small, max_epochs=1))


def test_checkpoints_leave_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(fitted(net(callbacks=[Checkpoint(load_best=True)])).predict(X)) == len(X)
    assert not list(tmp_path.iterdir())


def test_the_validation_split_keeps_groups_whole():
    class Rows(Callback):
        def on_epoch_begin(self, net, dataset_train, dataset_valid):
            net.rows_ = dataset_train.indices, dataset_valid.indices

    groups = np.arange(60) % 10
    kept, held = fitted(net(callbacks=[Rows()]), groups=groups).model_.rows_
    assert len(held) and set(groups[kept]).isdisjoint(groups[held])


def test_outputs_for_a_class_that_the_fold_lacks_are_dropped():
    scores = fitted(net(module__outputs=3)).predict_scores(X)
    assert scores.shape == (60, 2)
    assert_allclose(scores.sum(axis=1), 1)


def test_a_frame_with_text_is_one_hot_encoded():
    frame = pd.DataFrame({"x": X[:, 0], "kind": Y})
    matrix = np.column_stack([X[:, 0], np.eye(2)[CODES]])
    model = net(module__inputs=3)
    assert_array_equal(*(fitted(model, data).predict_scores(data) for data in (frame, matrix)))


def test_a_search_sets_the_nets_parameters():
    search = GridSearchCV(net(), {"lr": [0.3]}, cv=2, error_score="raise")
    assert not as_classifier(search).accepts_weights
    assert_array_equal(fitted(search).predict_scores(X), fitted(net(lr=0.3)).predict_scores(X))
