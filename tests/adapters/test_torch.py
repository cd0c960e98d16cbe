"""TorchClassifier on one training fold: inputs, outputs, options and the process's state."""

import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy import sparse
from sklearn.datasets import load_wine
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn import functional
from torch.optim import lr_scheduler

from foldwise import FitContext
from foldwise_torch import TorchClassifier, seeded

RNG = np.random.default_rng(0)
Y = np.arange(90) % 2
X = RNG.normal(size=(90, 4)) + 3 * Y[:, None]
NOISE = RNG.normal(size=(90, 4))


def mlp(n_features, n_classes):
    return nn.Sequential(nn.Linear(n_features, 16), nn.ReLU(), nn.Linear(16, n_classes))


def with_dropout(n_features, n_classes):
    return nn.Sequential(nn.Dropout(0.3), mlp(n_features, n_classes))


def one_logit(n_features, n_classes):
    return nn.Linear(n_features, 1)


def quick(make_module=mlp, **options):
    return TorchClassifier(make_module, **{"epochs": 10, "lr": 0.03, **options})


def accuracy(model, X=X, y=Y, **options):
    return np.mean(model.fit(X, y, **options).predict(X) == y)


def scores(model, X=X, y=Y, **options):
    return model.fit(X, y, **options).predict_scores(X)


class Recorder(nn.Linear):
    """Keeps every batch that it is given, apart by mode."""

    def __init__(self, n_features, n_classes):
        super().__init__(n_features, n_classes)
        self.batches = {True: [], False: []}

    def forward(self, x):
        self.batches[self.training].append(x)
        return super().forward(x)


class Tokens(nn.Module):
    def __init__(self, n_features, n_classes, sparse=False):
        super().__init__()
        self.embedding, self.out = nn.Embedding(20, 8, sparse=sparse), nn.Linear(8, n_classes)

    def forward(self, x):
        return self.out(self.embedding(x).mean(1))


@pytest.mark.parametrize(
    ("options", "make_optimizer"),
    [
        (
            {"lr": 0.01, "weight_decay": 0.1},
            partial(torch.optim.AdamW, lr=0.01, weight_decay=0.1, eps=1e-6),
        ),
        ({"optimizer": torch.optim.SGD, "lr": 0.1}, partial(torch.optim.SGD, lr=0.1)),
        ({"optimizer": partial(torch.optim.Adam, lr=0.2)}, partial(torch.optim.Adam, lr=0.2)),
        ({"optimizer": lambda p, lr: torch.optim.SGD(p, lr)}, partial(torch.optim.SGD, lr=0.003)),
    ],
)
def test_training_equals_a_plain_pytorch_loop(options, make_optimizer):
    def make(n_features, n_classes):
        return mlp(n_features, n_classes).double()

    weights = np.linspace(1, 5, 90)
    model = TorchClassifier(make, epochs=8, batch_size=90, **options).for_fold(FitContext(seed=5))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(5)
        module = make(4, 2)
    inputs, optimizer = (
        torch.tensor((X - X.mean(0)) / X.std(0)),
        make_optimizer(module.parameters()),
    )
    for _ in range(8):
        optimizer.zero_grad()
        losses = functional.cross_entropy(module(inputs), torch.tensor(Y), reduction="none")
        (losses @ torch.tensor(weights / weights.sum())).backward()
        optimizer.step()
    expected = module(inputs).softmax(1).detach().numpy()
    np.testing.assert_allclose(scores(model, sample_weight=weights), expected, atol=1e-10)


def test_the_defaults_learn_unscaled_data():
    X, y = load_wine(return_X_y=True)
    assert np.mean(TorchClassifier(mlp).fit(X[::2], y[::2]).predict(X[1::2]) == y[1::2]) > 0.93


def test_each_epoch_shows_every_row_once_in_a_new_order():
    rows = np.arange(90.0)[:, None]
    model = quick(Recorder, epochs=2, standardize=False).fit(rows, Y)
    first, second = torch.cat(model.module_.batches[True]).reshape(2, 90).tolist()
    assert sorted(first) == sorted(second) == list(range(90))
    assert sorted(first) != first != second


def read_only(array):
    array = array.astype(np.float32)
    array.flags.writeable = False
    return array


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    "convert",
    [
        read_only,
        lambda X: X[::-1].copy()[::-1],
        np.asfortranarray,
        np.ndarray.tolist,
        torch.tensor,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype("Float64"),
        pl.DataFrame,
    ],
)
def test_containers_give_the_same_result(convert, standardize):
    model = quick(standardize=standardize, epochs=2)
    np.testing.assert_allclose(scores(model, convert(X)), scores(model), atol=1e-5)


def test_sparse_input_equals_unscaled_dense_input():
    counts = np.round(X).clip(min=0)
    expected = scores(quick(standardize=False), counts)
    np.testing.assert_array_equal(scores(quick(), sparse.csc_matrix(counts)), expected)


@pytest.mark.parametrize("labels", [np.int32([0, 1]), [-100, 3], ["no", "yes"], [False, True]])
def test_any_labels_give_the_same_result(labels):
    y = np.asarray(labels)[Y]
    np.testing.assert_array_equal(scores(quick(), y=y), scores(quick()))
    assert accuracy(quick(), y=y) > 0.95


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_an_ordinary_frame_works_with_the_defaults(frame):
    income = np.where(np.arange(90) % 7, 1e9 + 1e6 * NOISE[:, 0], np.nan)
    table = frame({"town": np.array(["a", "b"])[Y], "income": income, "empty": np.full(90, np.nan)})
    model = TorchClassifier(mlp)
    assert accuracy(model, table) == 1
    unseen = frame({"town": ["new", None], "income": [np.nan, 1e9], "empty": [np.nan, 1.0]})
    np.testing.assert_allclose(model.predict_scores(unseen).sum(axis=1), 1)
    with pytest.raises(ValueError, match="columns seen in fit"):
        model.predict(table[["income", "town", "empty"]])


def test_declared_categorical_columns_are_one_hot_encoded():
    codes = (np.arange(90) % 3)[:, None]
    model = quick(nn.Linear, epochs=40).for_fold(FitContext(categorical=(0,)))
    assert accuracy(model, codes, codes[:, 0] == 1) == 1
    assert model.module_.in_features == 3


def test_preprocessing_comes_from_the_training_rows():
    training = np.array([[1, 0, 5], [3, 0, 5], [np.nan, 0, 5], [2, 1, 5]])
    model = quick(Recorder).fit(training, [0, 1, 0, 1])
    model.predict([[12, 1, 6], [np.nan, 0, 5]])
    expected = [[10 / np.std([1, 2, 3]), 0.75, 1], [0, -0.25, 0]]
    np.testing.assert_allclose(model.module_.batches[False][-1], expected, rtol=1e-6)


def test_images_keep_their_shape():
    def cnn(channels, n_classes):
        return nn.Sequential(nn.Conv2d(channels, 4, 3), nn.Flatten(), nn.Linear(16, n_classes))

    images = RNG.integers(0, 150, (90, 3, 4, 4)) + 100 * Y[:, None, None, None]
    assert accuracy(quick(cnn), images.astype(np.uint8)) > 0.95


@pytest.mark.parametrize("sparse_gradients", [False, True])
def test_tokens_reach_an_embedding_as_they_are(sparse_gradients):
    tokens = RNG.integers(0, 10, (90, 5)) + 10 * Y[:, None]
    make = partial(Tokens, sparse=sparse_gradients)
    expected = scores(quick(make), tokens.astype(np.int16))
    assert (expected.argmax(axis=1) == Y).all()
    np.testing.assert_array_equal(
        scores(quick(make, input_dtype=torch.int64), 1.0 * tokens), expected
    )


def test_a_module_that_works_in_place_leaves_the_input_alone():
    def make(n_features, n_classes):
        return nn.Sequential(nn.ReLU(inplace=True), nn.Linear(n_features, n_classes))

    features = X.astype(np.float32)
    scores(quick(make, standardize=False), features)
    np.testing.assert_array_equal(features, X.astype(np.float32))


def ending_in(*layers, width=2):
    return lambda n_features, n_classes: nn.Sequential(nn.Linear(n_features, width), *layers)


@pytest.mark.parametrize(
    ("logits", "other", "options"),
    [
        (nn.Linear, ending_in(nn.LogSoftmax(1)), {}),
        (nn.Linear, ending_in(nn.Softmax(1)), {"outputs": "probabilities"}),
        (nn.Linear, nn.Linear, {"loss": nn.CrossEntropyLoss()}),
        (one_logit, ending_in(nn.Flatten(0), width=1), {}),
        (one_logit, ending_in(nn.Sigmoid(), width=1), {"outputs": "probabilities"}),
        (one_logit, ending_in(nn.Flatten(0), width=1), {"loss": nn.BCEWithLogitsLoss()}),
    ],
)
@pytest.mark.parametrize("weights", [None, np.linspace(1, 9, 90)])
def test_ways_to_spell_the_same_model_agree(logits, other, options, weights):
    expected = scores(quick(logits), sample_weight=weights)
    assert np.mean(expected.argmax(axis=1) == Y) > 0.9
    actual = scores(quick(other, **options), sample_weight=weights)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_large_logits_do_not_tie():
    def identity(module, X, y):
        nn.init.ones_(module.weight)
        nn.init.zeros_(module.bias)

    model = TorchClassifier(one_logit, train=identity, standardize=False)
    assert (np.diff(scores(model, [[18.0], [20.0], [25.0]], [0, 1, 1])[:, 1]) > 0).all()


def test_a_module_of_fixed_width_copes_with_a_missing_class():
    model = quick(ending_in(width=3)).fit(X, np.array(["a", "c"])[Y])
    assert model.predict_scores(X).shape == (90, 2)
    assert np.mean(model.predict(X) == np.array(["a", "c"])[Y]) > 0.95


def test_batch_norm_trains_on_a_last_batch_of_one():
    def make(n_features, n_classes):
        return nn.Sequential(nn.BatchNorm1d(n_features), Recorder(n_features, n_classes))

    model = quick(make, epochs=1).fit(X[:65], Y[:65])
    assert [len(batch) for batch in model.module_[1].batches[True]] == [32, 33]
    np.testing.assert_allclose(model.predict_scores(X[:1]), model.predict_scores(X)[:1], atol=1e-6)


def test_lazy_layers_and_lbfgs_train():
    model = quick(lambda _, n_classes: nn.LazyLinear(n_classes), optimizer=torch.optim.LBFGS)
    assert accuracy(model) > 0.95


def test_weights_count_whatever_their_unit():
    weights = np.where(Y == 1, 30.0, 1.0)
    model = quick(optimizer=torch.optim.SGD, lr=0.3)
    expected = scores(model, NOISE, sample_weight=weights)
    assert expected[:, 1].mean() > 0.85
    np.testing.assert_allclose(scores(model, NOISE, sample_weight=weights / 1e6), expected, 1e-5)


@pytest.mark.parametrize(("step", "total"), [("epoch", 4), ("batch", 12)])
def test_the_scheduler_steps_as_often_as_it_is_told(step, total):
    made = []

    def scheduler(optimizer, total_steps):
        made.append(lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=total_steps))
        return made[-1]

    quick(epochs=4, scheduler=scheduler, scheduler_step=step).fit(X, Y)
    assert [(each.total_steps, each.last_epoch) for each in made] == [(total, total)]


def test_early_stopping_returns_to_the_best_epoch():
    stopped = quick(Recorder, epochs=200, patience=3, batch_size=90).fit(NOISE, Y)
    epochs = len(stopped.module_.batches[True])
    assert epochs < 200
    best = quick(Recorder, epochs=epochs - 3, patience=200, batch_size=90)
    np.testing.assert_array_equal(stopped.predict_scores(NOISE), scores(best, NOISE))


def test_validation_rows_are_whole_groups_that_are_never_trained_on():
    groups = np.arange(90) // 6
    model = quick(Recorder, epochs=1, patience=1, standardize=False, validation_fraction=0.2)
    batches = model.for_fold(FitContext(groups=groups)).fit(groups[:, None], Y).module_.batches
    trained, validated = torch.cat(batches[True]), batches[False][-1]
    assert (len(trained), len(validated)) == (72, 18)
    assert not torch.isin(validated, trained).any()


def test_a_training_function_gets_the_prepared_fold():
    received = {}

    def train(module, X, y, sample_weight=None):
        received.update(X=X, y=y, weights=sample_weight, grad=torch.is_grad_enabled())

    with torch.no_grad():
        TorchClassifier(mlp, train=train).fit(X, np.array(["a", "b"])[Y], np.full(90, 7))
    np.testing.assert_allclose(received["X"], (X - X.mean(0)) / X.std(0), atol=1e-6)
    assert received["y"].tolist() == Y.tolist()
    assert received["weights"].tolist() == [1] * 90
    assert received["grad"]


def test_a_training_function_without_weights_says_so():
    model = TorchClassifier(mlp, train=lambda module, X, y: None)
    assert not model.accepts_weights
    with pytest.raises(TypeError, match="Give it a sample_weight parameter"):
        model.fit(X, Y, np.ones(90))


@pytest.mark.parametrize(
    "mode", [torch.no_grad, torch.inference_mode, partial(torch.autocast, "cpu")]
)
def test_the_callers_mode_changes_nothing(mode):
    with mode():
        inside = scores(quick())
    np.testing.assert_array_equal(inside, scores(quick()))


def test_the_default_dtype_travels_with_the_model():
    torch.set_default_dtype(torch.float64)
    try:
        model = quick(nn.Linear)
    finally:
        torch.set_default_dtype(torch.float32)
    assert model.fit(X, Y).module_.weight.dtype == torch.float64
    assert torch.get_default_dtype() == torch.float32


def process_state():
    numpy_state = np.random.get_state()  # noqa: NPY002
    generators = torch.get_rng_state().tolist(), random.getstate(), pickle.dumps(numpy_state)
    return *generators, torch.get_num_threads()


def test_a_fit_uses_its_thread_budget_and_leaves_the_process_as_found():
    module = nn.Linear(4, 2)
    threads, before = [], process_state()

    def train(module, X, y):
        threads.append(torch.get_num_threads())
        raise KeyError(torch.rand(1), random.random(), np.random.rand())  # noqa: NPY002

    with pytest.raises(KeyError):
        TorchClassifier(mlp, train=train).for_fold(FitContext(n_threads=3)).fit(X, Y)
    scores(quick(with_dropout))
    scores(quick(module))
    assert threads == [3]
    assert process_state() == before


def test_a_thread_limit_around_a_fit_does_not_outlast_it():
    def count_in_a_new_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(torch.get_num_threads).result()

    with seeded(0, n_threads=4):
        with threadpool_limits(1, "openmp"):
            quick().for_fold(FitContext(n_threads=2)).fit(X, Y)
        assert torch.get_num_threads() == count_in_a_new_thread() == 4


def test_results_depend_on_the_seed_alone_also_in_threads():
    def run(seed):
        return scores(quick(with_dropout).for_fold(FitContext(seed=seed)))

    expected, before = [run(seed) for seed in np.arange(6)], process_state()
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(run, range(6))), expected)
    assert not np.allclose(expected[0], expected[1])
    assert process_state() == before


def test_lambdas_and_parametrised_layers_reach_a_worker():
    model = quick(lambda n, k: nn.utils.parametrizations.weight_norm(nn.Linear(n, k)))
    np.testing.assert_array_equal(scores(pickle.loads(cloudpickle.dumps(model))), scores(model))


def test_an_unfitted_model_says_so():
    fitted = quick().fit(X, Y)
    for model in (copy.deepcopy(quick()), fitted.for_fold(FitContext())):
        with pytest.raises(AttributeError, match="Call fit first"):
            model.predict(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"make_module": lambda: None}, r"make_module must be a function of \(n_features"),
        ({"epochs": 0}, "epochs must be an integer of at least 1, but it is 0"),
        ({"batch_size": 2.5}, "batch_size must be an integer"),
        ({"patience": True}, "patience must be an integer"),
        ({"lr": -1}, "lr must be a number above 0"),
        ({"validation_fraction": 1}, "validation_fraction must be .* below 1"),
        ({"outputs": "proba"}, "outputs must be 'logits' or 'probabilities'"),
        ({"input_dtype": "int"}, "input_dtype must be a torch dtype"),
        ({"optimizer": "adam"}, "optimizer must be a class or function"),
        ({"optimizer": lambda parameters: None, "lr": 1}, r"function of \(parameters, lr\)"),
        ({"scheduler": lr_scheduler.StepLR}, "scheduler must be a function"),
        ({"loss": nn.CrossEntropyLoss}, "loss must be a function"),
        ({"train": lambda module: None}, "train must be a function"),
        ({"train": print, "epochs": 3, "lr": 1}, "epochs, lr would have no effect"),
    ],
)
def test_bad_settings_are_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        TorchClassifier(**{"make_module": mlp, **options})


def spoiled(value):
    return np.where(np.eye(90, 4), value, X)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (quick(), {"X": spoiled(np.inf)}, "4 infinite values"),
        (quick(standardize=False), {"X": spoiled(np.nan)}, "4 missing values"),
        (quick(), {"X": sparse.csr_matrix(spoiled(np.nan))}, "4 missing values"),
        (quick(standardize=True), {"X": sparse.csr_matrix(X)}, "X is sparse"),
        (quick(), {"X": ["a text"] * 90}, "Turn texts into token numbers"),
        (quick(), {"X": [[1], [1, 2]] * 45}, "Pad them"),
        (quick(), {"X": pd.DataFrame({"day": pd.date_range("2020", periods=90)})}, "'day'"),
        (quick(Tokens, input_dtype=torch.int64), {}, "needs whole numbers"),
        (quick(Tokens), {"X": pd.DataFrame({"word": ["a", "b"] * 45})}, "has an embedding"),
        (quick(), {"y": Y[1:]}, "X has 90 rows, but y has 89"),
        (quick(), {"sample_weight": -np.ones(90)}, "non-negative"),
        (quick(loss=functional.cross_entropy), {"sample_weight": np.ones(90)}, 'reduction="none"'),
        (quick(one_logit, loss=functional.cross_entropy), {}, "nothing would be learned"),
        (quick(one_logit), {"y": np.arange(90) % 3}, r"must return shape \(32, 3\)"),
        (quick(ending_in(nn.Softmax(1))), {}, "ends in a softmax or sigmoid"),
        (quick(ending_in(nn.Sigmoid(), nn.Flatten(0), width=1)), {}, "ends in a softmax"),
        (quick(outputs="probabilities"), {}, 'Use outputs="logits"'),
        (quick(lambda n, k: nn.Linear(9, k)), {}, r"batch of shape \(32, 4\)"),
        (quick(nn.GRU), {}, "returned a tuple"),
        (quick(lambda n, k: None), {}, "must return a torch.nn.Module"),
        (quick(lambda n, k: mlp(n, k).requires_grad_(False)), {}, "Unfreeze a layer"),
        (quick(optimizer=torch.optim.SGD, lr=1e30), {}, "Training diverged"),
    ],
)
def test_a_fit_that_cannot_be_right_names_the_cause(model, data, message):
    with pytest.raises((ValueError, TypeError, FloatingPointError, RuntimeError), match=message):
        model.fit(**{"X": X, "y": Y, **data})


def test_scores_are_never_nan():
    with pytest.raises(FloatingPointError, match="NaN or infinity for 1 of 1 rows"):
        quick().fit(X, Y).predict_scores([[1e300, -1e300, 1e300, -1e300]])
