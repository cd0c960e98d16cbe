"""Settings that work on all the rows also work on every fold, wherever it runs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import foldwise as fw
from foldwise_torch.process_state import _set_mkl_threads, seeded
from toys import blobs


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
@pytest.mark.parametrize("kind", [LogisticRegression, LGBMClassifier])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_weighted_class_may_be_missing_from_a_fold_but_not_misspelt(kind, in_pipeline):
    X, codes = blobs()
    y = np.array(["a", "b", "rare"])[np.r_[2, codes[1:]]]

    def scores(class_weight):
        model = kind(class_weight=class_weight)
        model = make_pipeline(StandardScaler(), model) if in_pipeline else model
        return fw.evaluate({"m": model}, X, y, test="5x2F", n_jobs=1).scores("m")

    np.testing.assert_array_equal(scores({"rare": 5}), scores({"a": 1, "b": 1, "rare": 5}))
    with pytest.raises(ValueError, match=r"class_weight|Class weights"):
        scores({"rar": 5})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_liblinear_fits_in_threads_keep_their_own_random_numbers():
    X, y = blobs(2000, n_features=20)
    models = {"m": LinearSVC(dual=True, max_iter=100)}
    with ThreadPoolExecutor(4) as executor:
        threaded = fw.evaluate(models, X, y, test="kfold", executor=executor)
    alone = fw.evaluate(models, X, y, test="kfold", n_jobs=1)
    np.testing.assert_array_equal(threaded.scores("m"), alone.scores("m"))


def test_the_mkl_inside_torch_is_held_to_the_budget_only_during_a_fit():
    def mkl_threads():
        previous = _set_mkl_threads(1)
        _set_mkl_threads(previous)
        return previous

    if not torch.backends.mkl.is_available():
        pytest.skip("this build of PyTorch has no MKL")
    with threadpool_limits(1, "openmp"):
        torch.get_num_threads()
        before = mkl_threads()
        with seeded(0):
            assert mkl_threads() == 1
        assert mkl_threads() == before
