"""CatBoost through the scikit-learn adapter."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from foldwise.adapting import FitContext, as_classifier

X, CODES = make_classification(120, 5, n_informative=3, n_classes=3, flip_y=0.3, random_state=0)
Y = np.array(["a", "b", "c"])[CODES]
WEIGHTS = np.random.default_rng(0).uniform(0.1, 1.9, 120)
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}


def model(**params):
    return CatBoostClassifier(**{"iterations": 4, "depth": 2, **params})


def fitted(model, X=X, y=Y, weights=None, **context):
    return as_classifier(model).for_fold(FitContext(**context)).fit(X, y, weights)


@pytest.mark.parametrize("y", [Y, CODES == 1, CODES % 2 + 1], ids=["text", "boolean", "1 and 2"])
def test_catboosts_own_answers_with_the_folds_seed(y):
    own = model(random_seed=3, **QUIET).fit(X, y, sample_weight=WEIGHTS)
    labels, scores = fitted(model(), y=y, weights=WEIGHTS, seed=3).predict_with_scores(X)
    assert_array_equal(scores, own.predict_proba(X))
    assert_array_equal(labels, own.predict(X).ravel())


def test_a_set_seed_is_respected():
    assert_array_equal(*(fitted(model(random_state=5), seed=s).predict_scores(X) for s in (1, 2)))


def test_no_files_no_output_and_one_thread(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    adapted = fitted(model(thread_count=-1, save_snapshot=True))
    assert adapted.model_.get_params()["thread_count"] == 1
    assert (list(tmp_path.iterdir()), capfd.readouterr()) == ([], ("", ""))


@pytest.mark.parametrize("params", [{}, {"auto_class_weights": "Balanced"}], ids=str)
def test_a_trained_model_is_only_a_template(params):
    trained, two = model(**params, **QUIET).fit(X, Y), Y != "b"
    expected = fitted(model(**params), X[two], Y[two]).predict_scores(X)
    assert_array_equal(fitted(trained, X[two], Y[two]).predict_scores(X), expected)


def test_a_loaded_model_forgets_class_weights_from_its_old_labels(tmp_path):
    params = {"auto_class_weights": "Balanced", "random_seed": 1}
    model(**params, **QUIET).fit(X, CODES == 1).save_model(tmp_path / "model")
    loaded = CatBoostClassifier().load_model(tmp_path / "model")
    expected = fitted(model(**params), y=CODES != 1).predict_scores(X)
    assert_array_equal(fitted(loaded, y=CODES != 1).predict_scores(X), expected)


def test_class_weights_follow_the_users_labels():
    keyed = model(class_weights={"a": 1, "b": 2, "c": 9}, random_seed=0, **QUIET)
    listed = model(class_names=["c", "a", "b"], class_weights=[9, 1, 2], random_seed=0)
    expected = keyed.fit(X, Y).predict_proba(X)
    assert_array_equal(fitted(keyed).predict_scores(X), expected)
    assert_array_equal(fitted(listed).predict_scores(X), expected)


def test_categorical_columns_are_native_with_missing_and_new_levels():
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.char.add(Y, "s"), "code": np.arange(120) % 4})
    own = model(cat_features=["kind", "code"], random_seed=0, **QUIET).fit(frame, Y)
    for ours in (
        fitted(model(), frame, categorical=(2,)),
        fitted(model(cat_features=["code"]), frame),
    ):
        assert_array_equal(ours.predict_scores(frame), own.predict_proba(frame))
        odd = pd.DataFrame({"x": [0.0, 1.0], "kind": [None, "new"], "code": [np.nan, 1.0]})
        assert np.isfinite(ours.predict_scores(odd)).all()


def test_early_stopping_needs_no_eval_set():
    adapted = fitted(model(iterations=300, learning_rate=0.9, early_stopping_rounds=2))
    assert adapted.model_.tree_count_ < 100


def test_inside_a_search_over_a_pipeline():
    steps = make_pipeline(FunctionTransformer(), model(depth=5, cat_features=[]))
    search = GridSearchCV(steps, {"catboostclassifier__depth": [2]}, cv=2)
    assert_array_equal(fitted(search).predict_scores(X), fitted(model()).predict_scores(X))


def test_a_regressor_is_refused():
    with pytest.raises(TypeError, match="must be a classifier"):
        as_classifier(CatBoostRegressor())
