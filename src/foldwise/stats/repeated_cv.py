"""t tests on the mean difference over all folds of a cross-validation."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from foldwise.stats.inference import Posterior, TTestResult, ttest_from_estimate
from foldwise.stats.inputs import Floats, check_fraction, paired_differences, zero_within

FOLD_AXES = (-2, -1)


def ttest_corrected(
    l1: ArrayLike,
    l2: ArrayLike,
    test_fraction: float | None = None,
    *,
    alternative: str = "two-sided",
) -> TTestResult:
    """Run the corrected resampled t test (Nadeau and Bengio 2003; Bouckaert and Frank 2004).

    The null hypothesis is that the two models have the same expected loss. The variance of the
    mean is inflated to allow for the overlap between training sets.

    Parameters
    ----------
    l1, l2 : array_like, shape (..., R, K) or (J,)
        Losses of each model on the same test folds. Leading axes are batches.
    test_fraction : float, optional
        The share of the rows in each test set. It is 1 / K by default; a flat vector needs it.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    TTestResult

    Examples
    --------
    >>> l1 = [[0.10, 0.12, 0.08], [0.11, 0.09, 0.10]]
    >>> l2 = [[0.14, 0.13, 0.15], [0.12, 0.16, 0.14]]
    >>> round(ttest_corrected(l1, l2).difference, 3)
    -0.04
    """
    d, error = paired_differences(l1, l2)
    if test_fraction is None:
        if d.ndim < 2 or d.shape[-1] < 2:
            raise ValueError(
                f"Losses of shape {d.shape} do not show how large the test sets were. Give them "
                "the shape (repeats, folds), or pass test_fraction, such as 0.1 for 10 folds."
            )
        test_fraction = 1 / d.shape[-1]
    check_fraction(test_fraction, "test_fraction", 0.1)
    d, error = np.atleast_2d(d, error)
    n = _count_folds(d)
    return _ttest(d, error, 1 / n + test_fraction / (1 - test_fraction), n - 1, alternative)


def ttest_10x10(l1: ArrayLike, l2: ArrayLike, *, alternative: str = "two-sided") -> TTestResult:
    """Run the 10 x 10 t test with 10 degrees of freedom (Bouckaert 2003).

    The null hypothesis is that the two models have the same expected loss.

    Parameters
    ----------
    l1, l2 : array_like, shape (..., 10, 10)
        Losses of each model on the same test folds. Leading axes are batches.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    TTestResult
    """
    d, error = paired_differences(l1, l2)
    require_design(d, (10, 10), "ttest_10x10")
    return _ttest(d, error, 1 / 11, 10, alternative)


def ttest_kfold(l1: ArrayLike, l2: ArrayLike, *, alternative: str = "two-sided") -> TTestResult:
    """Run the textbook paired t test on one K-fold cross-validation.

    The null hypothesis is that the two models have the same expected loss. The test takes the
    folds to be independent, which they are not, so it rejects too often.

    Parameters
    ----------
    l1, l2 : array_like, shape (K,) or (..., 1, K)
        Losses of each model on the same test folds. Leading axes are batches.
    alternative : {"two-sided", "better", "worse"}
        The alternative hypothesis, said of model 1.

    Returns
    -------
    TTestResult
    """
    d, error = np.atleast_2d(*paired_differences(l1, l2))
    if d.shape[-2] != 1:
        raise ValueError(
            "ttest_kfold needs one repeat, of shape (K,) or (..., 1, K), but the losses have shape "
            f"{d.shape}. Use ttest_corrected for repeated cross-validation."
        )
    n = _count_folds(d)
    return _ttest(d, error, 1 / n, n - 1, alternative)


def bayes_correlated(
    l1: ArrayLike, l2: ArrayLike, margin: float = 0.01, *, test_fraction: float | None = None
) -> Posterior:
    """Run the Bayesian correlated t test (Benavoli et al. 2017).

    Parameters
    ----------
    l1, l2 : array_like, shape (..., R, K) or (J,)
        Losses of each model on the same test folds. Leading axes are batches.
    margin : float
        The largest difference in loss that does not matter in practice.
    test_fraction : float, optional
        As for `ttest_corrected`.

    Returns
    -------
    Posterior
        The probabilities that model 1 is better, equivalent and worse.
    """
    return ttest_corrected(l1, l2, test_fraction).posterior(margin)


def require_design(d: Floats, design: tuple[int, int], function: str) -> None:
    """Refuse losses that do not come from the given numbers of repeats and folds."""
    if d.shape[-2:] != design:
        raise ValueError(
            f"{function} needs {design[0]} repeats of {design[1]} folds, of shape (..., "
            f"{design[0]}, {design[1]}), but the losses have shape {d.shape}. Use ttest_corrected "
            "for other designs."
        )


def _count_folds(d: Floats) -> int:
    n = int(d.shape[-2] * d.shape[-1])
    if n < 2:
        raise ValueError(f"A t test needs losses on at least 2 folds, but l1 and l2 hold {n}.")
    return n


def _ttest(d: Floats, error: Floats, factor: float, df: int, alternative: str) -> TTestResult:
    """Test the mean of `d`, whose variance is `factor` times the variance between folds."""
    error = error.max(axis=FOLD_AXES)
    spread = zero_within(d.std(axis=FOLD_AXES, ddof=1), error)
    mean = zero_within(d.mean(axis=FOLD_AXES), error)
    return ttest_from_estimate(mean, spread * np.sqrt(factor), df, alternative)
