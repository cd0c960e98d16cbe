"""Time `foldwise.stats` beside the fastest peer for each job, and print Markdown tables.

    python benchmarks/stats_speed.py [--no-growth] [JOB ...]

Times are the least process CPU time of several runs on one thread. Ratios compare calls made
within one run; a peer's time includes the NumPy work that its input needs. The peers' pairwise
p-values are left unadjusted, as statsmodels' Holm spends its time in a garbage collection.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import baycomp
import mlxtend.evaluate as mlxtend
import numpy as np
import pandas as pd
import scikit_posthocs
from scipy import stats as scipy_stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats import contingency_tables, multitest, proportion
from threadpoolctl import threadpool_limits

import foldwise as fw
from foldwise import stats


@dataclass(frozen=True)
class Job:
    """One task, its peers, and its input's sizes: small, then large, then ten times large."""

    name: str
    make: Callable
    ours: Callable
    peers: dict[str, Callable]
    sizes: list[tuple[int, ...]]


def labels(n, models=2):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, n)
    return y, *(y ^ (rng.random(n, np.float32) < 0.2) for _ in range(models))


def scores(n):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, n)
    return y, y + rng.normal(size=n), y + rng.normal(size=n)


def table(data_sets, models):
    return (
        np.random.default_rng(0).normal(np.linspace(0.2, 0.23, models), 0.02, (data_sets, models)),
    )


def two_models(*shape):
    return tuple(np.random.default_rng(0).normal(0.2, 0.02, (2, *shape)))


def statsmodels_mcnemar(y, p1, p2):
    first, second = p1 == y, p2 == y
    only1, only2 = np.count_nonzero(first & ~second), np.count_nonzero(second & ~first)
    return contingency_tables.mcnemar([[0, only1], [only2, 0]])


def scipy_delong(y, s1, s2):
    """Sun and Xu's O(n log n) algorithm on SciPy's ranks; no peer has DeLong's test itself."""
    both, positive = np.stack([s1, s2]), y == 1
    ranks, variance = scipy_stats.rankdata(both, axis=1), 0
    for rows in (positive, ~positive):
        placed = (ranks[:, rows] - scipy_stats.rankdata(both[:, rows], axis=1)) / (~rows).sum()
        variance += np.var(placed[0] - placed[1], ddof=1) / rows.sum()
    return 2 * scipy_stats.norm.sf(abs(np.mean(placed[0] - placed[1])) / np.sqrt(variance))


def scipy_all_pairs(losses):
    first, second = np.triu_indices(losses.shape[1], 1)
    return scipy_stats.wilcoxon(losses.T[first], losses.T[second], "zsplit", axis=1).pvalue


def our_all_pairs(losses):
    first, second = np.triu_indices(losses.shape[1], 1)
    return stats.adjust(stats.wilcoxon(losses.T[first], losses.T[second]).pvalue)


def posthocs_all_pairs(losses):
    long = pd.DataFrame(losses).melt()
    return scikit_posthocs.posthoc_wilcoxon(long, "value", "variable")


def scipy_friedman_by_permutation(losses):
    return scipy_stats.permutation_test(
        scipy_stats.rankdata(losses, axis=1).T,
        lambda *ranks, axis: sum(r.sum(axis=axis) ** 2 for r in ranks),
        permutation_type="samples",
        alternative="greater",
    )


TABLES = [(14, 4), (200, 50), (2000, 50)]
JOBS = [
    Job(
        "mcnemar",
        labels,
        stats.mcnemar,
        {"mlxtend": lambda *data: mlxtend.mcnemar(mlxtend.mcnemar_table(*data), exact=True)},
        [(200,), (10**7,), (10**8,)],
    ),
    # statsmodels takes no labels, so this row mostly times the NumPy that counts its table.
    Job(
        "mcnemar, against counting",
        labels,
        stats.mcnemar,
        {"NumPy, then statsmodels": statsmodels_mcnemar},
        [(200,), (10**7,)],
    ),
    Job(
        "delong",
        scores,
        stats.delong,
        {
            "SciPy ranks": scipy_delong,
            "scikit-learn, AUCs only": lambda y, *both: [roc_auc_score(y, s) for s in both],
        },
        [(200,), (10**6,), (10**7,)],
    ),
    Job(
        "cochran_q",
        lambda n: labels(n, 4),
        lambda y, *predictions: stats.cochran_q(y, predictions),
        {"statsmodels": lambda y, *p: contingency_tables.cochrans_q(np.equal(p, y).T)},
        [(200,), (10**6,), (10**7,)],
    ),
    Job(
        "all-pairs wilcoxon",
        table,
        our_all_pairs,
        {"SciPy, batched": scipy_all_pairs, "scikit-posthocs": posthocs_all_pairs},
        TABLES,
    ),
    Job(
        "rank",
        table,
        lambda losses: fw.rank(losses, higher_is_better=False),
        {"scikit-posthocs, pairs only": posthocs_all_pairs},
        TABLES,
    ),
    Job(
        "nemenyi",
        table,
        stats.nemenyi,
        {"scikit-posthocs": scikit_posthocs.posthoc_nemenyi_friedman},
        TABLES,
    ),
    Job(
        "friedman",
        table,
        stats.friedman,
        {"SciPy": lambda losses: scipy_stats.friedmanchisquare(*losses.T)},
        TABLES,
    ),
    Job(
        "friedman, exact",
        table,
        stats.friedman,
        {"SciPy permutations": scipy_friedman_by_permutation},
        [(8, 4)],
    ),
    Job(
        "bayes_signed_rank",
        two_models,
        stats.bayes_signed_rank,
        {"baycomp": lambda l1, l2: baycomp.two_on_multiple(l1, l2, rope=0.01)},
        [(10,), (100,), (1000,)],
    ),
    Job(
        "bayes_correlated",
        two_models,
        stats.bayes_correlated,
        {"baycomp": lambda a, b: baycomp.two_on_single(a.ravel(), b.ravel(), rope=0.01, runs=10)},
        [(10, 10)],
    ),
    Job("wilcoxon", two_models, stats.wilcoxon, {"SciPy": scipy_stats.wilcoxon}, [(14,)]),
    Job(
        "sign_test",
        two_models,
        stats.sign_test,
        {"SciPy": lambda l1, l2: scipy_stats.binomtest((l1 < l2).sum(), (l1 != l2).sum())},
        [(15,)],
    ),
    Job("ttest_kfold", two_models, stats.ttest_kfold, {"SciPy": scipy_stats.ttest_rel}, [(10,)]),
    Job(
        "error_interval",
        lambda n: (n // 10, n),
        stats.error_interval,
        {"statsmodels": lambda r, n: proportion.proportion_confint(r, n, method="wilson")},
        [(200,)],
    ),
    Job(
        "adjust",
        lambda m: (np.random.default_rng(0).random(m),),
        lambda p: stats.adjust(p, "benjamini-hochberg"),
        {
            "statsmodels": lambda p: multitest.multipletests(p, method="fdr_bh"),
            "SciPy": scipy_stats.false_discovery_control,
        },
        [(6,)],
    ),
]


def seconds(function, data):
    """Return the least CPU time over about 0.3 s of calls, and at least two."""
    times = []
    while len(times) < 2 or sum(times) < 0.3:
        start = time.process_time()
        function(*data)
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(function, data):
    tracemalloc.start()
    function(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def describe(size):
    return " x ".join(f"{count:,}" for count in size)


def compare_with_peers(jobs):
    print("| Job | Size | foldwise (ms) | Fastest peer | Peer (ms) | Peer / foldwise |")
    print("|---|---|--:|---|--:|--:|")
    for job in jobs:
        for size in job.sizes[:2]:
            data = job.make(*size)
            ours = seconds(job.ours, data)
            theirs, peer = min((seconds(call, data), name) for name, call in job.peers.items())
            print(
                f"| {job.name} | {describe(size)} | {ours * 1e3:,.3f} | {peer} "
                f"| {theirs * 1e3:,.3f} | {theirs / ours:,.1f} |",
                flush=True,
            )


def measure_growth(jobs):
    print("\n| Job | From | To | Time grows by | Peak memory beyond the input (MB) |")
    print("|---|---|---|--:|--:|")
    for job in jobs:
        if len(job.sizes) < 3:
            continue
        times, peaks = [], []
        for size in job.sizes[1:]:
            data = job.make(*size)
            times.append(seconds(job.ours, data))
            peaks.append(peak_megabytes(job.ours, data))
        print(
            f"| {job.name} | {describe(job.sizes[1])} | {describe(job.sizes[2])} "
            f"| {times[1] / times[0]:.1f} | {peaks[0]:.1f} to {peaks[1]:.1f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="run only the jobs with these names")
    parser.add_argument("--no-growth", action="store_true", help="skip the runs that need 3 GB")
    arguments = parser.parse_args()
    names = [job.name for job in JOBS]
    if unknown := set(arguments.jobs) - set(names):
        parser.error(f"JOB must be one of {names}, not {sorted(unknown)}")
    jobs = [job for job in JOBS if job.name in (arguments.jobs or names)]
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        compare_with_peers(jobs)
        if not arguments.no_growth:
            measure_growth(jobs)


if __name__ == "__main__":
    main()
