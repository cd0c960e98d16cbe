"""Describe a cross-validation run and the tests that apply to one."""

from __future__ import annotations

from typing import Any

from foldwise.metrics import Scoring
from foldwise.presentation import references as cite
from foldwise.presentation.descriptions.phrases import direction
from foldwise.presentation.numbers import count
from foldwise.results.evaluation import Evaluation

TEST_NAMES = {
    "guarded": "guarded t test",
    "corrected": "corrected resampled t test",
    "5x2F": "5x2 cv F test",
    "5x2t": "5x2 cv t test",
    "10x10t": "10x10 cv t test",
    "kfold": "k-fold paired t test",
}
_TEST_ORIGINS = {
    "guarded": (
        ", a t test of the mean whose variance allows for the dependence between folds, as "
        f"measured in the half-samples (the use of disjoint halves follows {cite.NADEAU}; the "
        "test is foldwise's own)"
    ),
    "corrected": f" ({cite.NADEAU}; {cite.BOUCKAERT_FRANK})",
    "5x2F": f" ({cite.ALPAYDIN})",
    "5x2t": f" ({cite.DIETTERICH})",
    "10x10t": f" with 10 degrees of freedom ({cite.BOUCKAERT})",
    "kfold": f", which ignores the overlap of training sets ({cite.DIETTERICH})",
}


def cited_test(test: str) -> str:
    """Return a test's name and origin, to end a sentence of a methods section."""
    return f"the {TEST_NAMES[test]}{_TEST_ORIGINS[test]}"


def fold_design(run: Evaluation) -> str:
    """Return "10 x 5-fold cross-validation"."""
    return f"{run.folds.n_repeats} x {run.folds.n_folds}-fold cross-validation"


def design_facts(run: Evaluation, test: str) -> list[tuple[str, str]]:
    """Return the lines of a printout that give the design and the data."""
    target = run.record.target
    design = fold_design(run)
    if test == "guarded":
        design += f" and {count(_n_halvings(run), 'pair')} of half-samples"
    if run.stopped_early:
        design += ", stopped early once settled"
    data = [count(target.n_rows, "row"), count(target.n_classes, "class", "classes")]
    if target.groups is not None:
        data.append(count(_n_groups(run) or 0, "group"))
    if target.weights is not None:
        data.append("weighted" if run.record.fit_weights else "weighted in the metric only")
    return [("design", f"{design}, seed {run.seed}"), ("data", ", ".join(data))]


def design_sentences(run: Evaluation, test: str, scoring: Scoring) -> list[str]:
    """Return the sentences of a methods section that say how the models were fitted and scored."""
    record, folds, target = run.record, run.folds, run.record.target
    sentences = [
        f"Each model was evaluated on the same {count(folds.n_repeats, 'repeat')} of "
        f"{'stratified ' * record.folds_follow_seed}{folds.n_folds}-fold cross-validation of "
        f"{count(target.n_rows, 'row')} in {target.n_classes} classes (seed {run.seed})."
    ]
    if target.groups is not None:
        sentences.append(f"Each of the {_n_groups(run):,} groups of rows stayed within one fold.")
    if test == "guarded" and record.halves is not None:
        sentences.append(
            f"The data were also split {count(record.halves.n_repeats, 'time')} into two disjoint "
            f"halves, with a {record.halves.n_folds // 2}-fold cross-validation inside each half."
        )
    if run.stopped_early:
        sentences.append(
            f"The run stopped after {count(folds.n_repeats, 'round')} of a possible "
            f"{run.question.design.n_repeats}, by foldwise's own stopping rule."
        )
    if target.weights is not None:
        reached = "both the fits and the metric" if record.fit_weights else "the metric only"
        sentences.append(f"Row weights, including any class prior, applied to {reached}.")
    metric = f"The metric was {scoring.name} ({direction(scoring.metric.higher_is_better)})"
    if scoring.positive is not None:
        metric += f", with {target.label(scoring.positive)!r} as the positive class"
    sentences.append(f"{metric}, computed on each test fold and averaged.")
    if scoring.cost is not None:
        sentences.append("Misclassifications were priced by a cost matrix.")
    if scoring.decision == "expected_cost":
        sentences.append("Each prediction was the class of least expected cost.")
    return sentences


def own_intervals_sentence(run: Evaluation, *, cited: bool) -> str:
    """Return the sentence that says where each model's own interval comes from."""
    test = run.test if run.question.design.has_interval else "corrected"
    name = cited_test(test) if cited else f"the {TEST_NAMES[test]}"
    return f"The interval for a single model, unless its score never varies, inverts {name}."


def design_data(run: Evaluation, scoring: Scoring) -> dict[str, Any]:
    """Return the settings of a run."""
    target = run.record.target
    return {
        "n_repeats": run.folds.n_repeats,
        "n_folds": run.folds.n_folds,
        "n_halvings": _n_halvings(run),
        "stopped_early": run.stopped_early,
        "n_rows": target.n_rows,
        "n_groups": _n_groups(run),
        "classes": target.classes,
        "weighted": target.weights is not None,
        "fit_weights": run.record.fit_weights,
        "cost": scoring.cost,
        "positive": None if scoring.positive is None else target.label(scoring.positive),
        "decision": scoring.decision,
        "seed": run.seed,
        "versions": run.versions,
    }


def _n_halvings(run: Evaluation) -> int:
    return 0 if run.record.halves is None else run.record.halves.n_repeats


def _n_groups(run: Evaluation) -> int | None:
    groups = run.record.target.groups
    return None if groups is None else int(groups.max()) + 1
