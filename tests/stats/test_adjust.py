"""Adjustment of p-values."""

import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.multitest import multipletests

from foldwise import stats


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("holm", "holm"),
        ("bonferroni", "bonferroni"),
        ("hochberg", "simes-hochberg"),
        ("benjamini-hochberg", "fdr_bh"),
    ],
)
def test_agrees_with_statsmodels(ours, theirs):
    families = (np.random.default_rng(0).random((3, 12)) ** 3).round(2)
    expected = [multipletests(family, method=theirs)[1] for family in families]
    assert stats.adjust(families, ours) == approx(np.array(expected))


def test_shaffer_counts_only_hypotheses_that_can_hold_together():
    # Among 5 models, 0, 1, 2, 3, 4, 6 or 10 of the pairwise equalities can be true at once.
    p = 10.0 ** np.arange(-11, -1)
    assert stats.adjust(p, "shaffer") / p == approx([10, 6, 6, 6, 6, 4, 4, 3, 2, 1])


def test_input_is_left_alone():
    p = np.array([0.04, 0.01])
    assert stats.adjust(p).tolist() == [0.04, 0.02]
    assert stats.adjust(p, "none").tolist() == p.tolist() == [0.04, 0.01]


@pytest.mark.parametrize(
    ("p", "method", "message"),
    [
        ([0.1, 0.2], "shaffer", "every pair"),
        ([0.1, 1.2], "holm", r"\[0, 1\]"),
        ([0.1, np.nan], "holm", "finite"),
        ([0.1], "sidak", '"holm"'),
    ],
)
def test_bad_input_is_named(p, method, message):
    with pytest.raises(ValueError, match=message):
        stats.adjust(p, method)
