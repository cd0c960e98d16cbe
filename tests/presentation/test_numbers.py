"""Rounding never changes what a number says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.presentation import numbers

near = st.floats(-1e-3, 1e-3).map(lambda offset: 1 + offset)


@given(st.sampled_from([0.1, 0.05, 0.05 / 3, 1e-4, 5e-8]), st.floats(0, 1), near, st.booleans())
def test_a_printed_p_is_positive_and_on_its_own_side_of_alpha(alpha, p, factor, close):
    p = alpha * factor if close else p
    text = numbers.pvalue(p, alpha)
    shown = float(text.removeprefix("< "))
    assert shown > 0
    if text.startswith("<"):
        assert p < shown <= alpha
    else:
        assert (shown < alpha, shown > alpha) == (p < alpha, p > alpha)
        assert shown == pytest.approx(p, rel=0.01)


@given(st.sampled_from([-0.01, 0, 0.01]), st.floats(-1e-3, 1e-3))
def test_an_end_of_an_interval_stays_on_its_side_of_zero_and_the_margin(landmark, offset):
    value = landmark + offset
    shown = float(numbers.Scale(3, margin=0.01).difference(value))
    assert (shown < landmark, shown > landmark) == (value < landmark, value > landmark)


@pytest.mark.parametrize(
    ("values", "details", "text"),
    [
        ([0.123456], [], "0.123"),
        ([0.987654], [0.0004], "0.98765"),
        ([1234.56], [], "1235"),
        ([3.21e-9], [], "3.21e-09"),
        ([4.56e20], [], "4.56e+20"),
        ([-0.0], [float("inf")], "0.000"),
    ],
)
def test_digits_follow_the_size_and_the_uncertainty(values, details, text):
    assert numbers.Scale.of(values, details).number(values[0]) == text


def test_a_posterior_is_never_shown_as_certain():
    assert list(map(numbers.probability, (0, 0.5, 1))) == ["< 0.1%", "50.0%", "> 99.9%"]
