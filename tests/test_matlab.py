import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.matlab import testckfold
from toys import Margins, NearestMean, NeverFitted, blobs, spy

X, CODES = blobs(90, 3)
Y = np.array(["a", "b", "c"])[CODES]
COST = np.array([[0, 1, 2], [3, 0, 4], [5, 6, 0]])
SERIAL = {"Options": {"UseParallel": False}}


def run(model=NearestMean, **options):
    return testckfold(model(), model(), X, X[:, :1], Y, **(SERIAL | options))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({}, {}),
        ({"test": "10X10T", "ALTERNATIVE": "Greater"}, {"test": "10x10t", "alternative": "better"}),
        (
            {"Test": "5x2t", "Alternative": "less", "Alpha": 0.999999},
            {"test": "5x2t", "alternative": "worse", "alpha": 0.999999},
        ),
        ({"LossFun": "Hinge", "Weights": 1 + CODES}, {"metric": "hinge", "weights": 1 + CODES}),
        ({"ClassNames": ["c", "a"], "Prior": [1, 4]}, {"classes": ["c", "a"], "prior": [1, 4]}),
        ({"Prior": {"classnames": ["c", "a", "b"], "ClassProbs": [3, 1, 2]}}, {"prior": [1, 2, 3]}),
        ({"Prior": "Uniform", "Cost": []}, {"prior": "uniform"}),
        ({"Cost": COST}, {"cost": COST, "decision": "expected_cost"}),
        (
            {"Cost": {"ClassNames": ["c", "b", "a"], "ClassificationCosts": COST[::-1, ::-1]}},
            {"cost": COST, "decision": "expected_cost"},
        ),
        ({"Options": {"useparallel": True, "Streams": 7, "UseSubstreams": True}}, {"rng": 7}),
    ],
)
def test_options_translate_to_compare(theirs, ours):
    h, p, e1, e2 = run(**theirs)
    options = {"test": "5x2F", "n_jobs": 1} | ours
    expected = fw.compare(NearestMean(), NearestMean(), X, Y, X2=X[:, :1], **options)
    assert (h, p) == (expected.reject, expected.pvalue)
    np.testing.assert_array_equal([e1, e2], [expected.values1, expected.values2])


def test_margin_models_keep_their_own_labels_under_a_cost():
    expected = fw.compare(Margins(), Margins(), X, Y, cost=COST, test="5x2F", n_jobs=1)
    np.testing.assert_array_equal(run(Margins, Cost=COST)[2], expected.values1)


def test_a_loss_function_gets_matlabs_four_arguments():
    def least_expected_cost(C, S, W, Cost):
        assert C.dtype == bool and W.sum() == pytest.approx(1)
        return W @ Cost[C.argmax(axis=1), (S @ Cost).argmin(axis=1)]

    options = {"Cost": COST, "Weights": 1 + CODES, "ClassNames": ["b", "c", "a"]}
    np.testing.assert_allclose(run(LossFun=least_expected_cost, **options)[2], run(**options)[2])


def test_categorical_positions_count_from_one_and_belong_to_one_table():
    (first, calls1), (second, calls2) = spy(), spy()
    table = np.c_[np.arange(90) % 5, np.arange(90) % 2]
    testckfold(first, second, table, table, Y, X1CategoricalPredictors=[1], **SERIAL)
    assert (calls1[0][0].shape[1], calls2[0][0].shape[1]) == (6, 2)


def test_the_response_may_be_named_or_carried_by_the_models():
    table1, table2 = pd.DataFrame(X).assign(species=Y), pd.DataFrame(X[:, :1]).assign(species=Y)
    model = NearestMean()
    assert testckfold(model, model, table1, table2, "species", **SERIAL)[1] == run()[1]
    with pytest.raises(ValueError, match="response_name"):
        testckfold(model, model, table1, table2)
    model.response_name = "species"
    assert testckfold(model, model, table1, table2, **SERIAL)[1] == run()[1]
    with pytest.raises(ValueError, match="must be the same in X1 and X2"):
        testckfold(model, model, table1, table2.assign(species=Y[::-1]))
    with pytest.raises(ValueError, match="X2 has no such column"):
        testckfold(model, model, table1, X)


@pytest.mark.parametrize(("verbose", "lines"), [(0, 0), (1, 5), (2, 10)])
def test_verbose_prints_for_each_repeat_or_fold(capsys, verbose, lines):
    run(Verbose=verbose)
    assert len(capsys.readouterr().out.splitlines()) == lines


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Kfold": 5}, "takes no 'Kfold'"),
        ({"Alpha": 0.1, "alpha": 0.2}, "twice"),
        ({"Test": "corrected"}, "'10x10t'"),
        ({"Alternative": "greater"}, "two-sided only"),
        ({"LossFun": "mse"}, "'classiferror'"),
        ({"X1CategoricalPredictors": [0]}, "from 1 to 4"),
        ({"Cost": {"ClassNames": ["a", "b", "c"]}}, "ClassificationCosts"),
        ({"Options": {"Seed": 1}}, "Options takes no 'Seed'"),
        ({"Verbose": 3}, "Verbose"),
    ],
)
def test_bad_options_are_named_before_any_fit(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(NeverFitted, **options)


def test_options_may_come_in_pairs_and_a_prior_as_a_row():
    paired = testckfold(
        NearestMean(), NearestMean(), X, X[:, :1], Y, "prior", [[1, 2, 3]], **SERIAL
    )
    assert paired[1] == run(Prior=[1, 2, 3])[1] != run()[1]
