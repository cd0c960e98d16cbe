"""Read a table of scores, in any usual layout, as a matrix of data sets by models."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray

from foldwise.data.containers import is_frame, is_pandas
from foldwise.data.labels import as_vector, listing
from foldwise.data.score_columns import Column, split_columns
from foldwise.errors import warn

_MODEL = re.compile(r"(model|classifier|algorithm|method|learner|estimator|clf)s?(name|id)?")
_DATA_SET = re.compile(r"(dataset|data|task|problem|benchmark|domain)s?(name|id)?|name|id")
_RESAMPLING = re.compile(r"(fold|repeat|repetition|seed|split|run|iteration)(id|number)?")
_SUMMARY = re.compile(
    r"(mean|average|avg|median|total|overall|sum|std|sd|all)(rank|score|accuracy)?s?|ranks?|wins"
)


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Finite scores with a row for each data set and a column for each model.

    `metric` is the name of a long table's score column, and `notes` were also issued as warnings.
    """

    scores: NDArray[np.floating[Any]]
    data_sets: list[str]
    models: list[str]
    metric: str | None
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Cells:
    """Unchecked scores: for each model, one cell for each data set."""

    by_model: list[NDArray[Any]]
    models: Sequence[Any]
    data_sets: Sequence[Any]
    metric: str | None = None


def read_score_table(
    table: Any,
    *,
    names: Sequence[str] | None = None,
    data_sets: Sequence[str] | None = None,
    model_column: str | None = None,
    data_set_column: str | None = None,
    score_column: str | None = None,
) -> ScoreTable:
    """Read an array, a mapping by model, or a wide or long frame; see `foldwise.rank`."""
    if dependencies.is_polars_lazyframe(table):
        raise TypeError("table is a lazy frame. Pass table.collect().")
    wanted = None if names is None else distinct_names(names, "names")
    chosen = (model_column, data_set_column, score_column)
    is_records = isinstance(table, list | tuple) and all(isinstance(r, Mapping) for r in table)
    if is_frame(table) or is_pandas(table) or is_records:
        cells = _from_columns(split_columns(table), wanted, *chosen)
    elif isinstance(table, Mapping) and not any(map(_is_keyed, table.values())):
        columns = [Column(str(key), as_vector(table[key], f"table[{key!r}]")) for key in table]
        cells = _from_columns(_equally_long(columns), wanted, *chosen)
    elif any(option is not None for option in chosen):
        raise ValueError(
            "model_column, data_set_column and score_column need a table with named columns, but "
            f"this {type(table).__name__} has none."
        )
    elif isinstance(table, Mapping):
        cells = _from_nested(table, wanted)
    else:
        cells = _from_array(table, wanted)
    models = distinct_names(cells.models, "table")
    if data_sets is None:
        rows = [str(name) for name in cells.data_sets]
    else:
        rows = distinct_names(data_sets, "data_sets", len(cells.data_sets))
    _require_data_sets(rows, models, named_by_caller=data_sets is not None)
    scores = _to_scores(cells.by_model, models, rows)
    notes = () if names is not None else _check_models(scores, models)
    return ScoreTable(scores, rows, models, cells.metric, notes)


def distinct_names(names: Iterable[Any], argument: str, count: int | None = None) -> list[str]:
    """Return `names` as strings, refusing a repeat, or any number of them but `count`."""
    found = [names] if isinstance(names, str) else [str(name) for name in names]
    if count is not None and len(found) != count:
        raise ValueError(f"{argument} must hold {count} names, but it holds {listing(found)}.")
    if repeated := _repeated(found):
        raise ValueError(f"{argument} must use each name once, but it repeats {listing(repeated)}.")
    return found


def _from_array(table: Any, names: list[str] | None) -> _Cells:
    if isinstance(table, list | tuple):
        array = np.array(table, dtype=object)
    elif np.ma.is_masked(table):
        array = np.where(table.mask, np.nan, table.data)
    else:
        array = np.asarray(table)
    if array.ndim != 2:
        received = f"has shape {array.shape}" if array.ndim else f"is a {type(table).__name__}"
        raise ValueError(
            "table must be a frame, a mapping or a matrix with a row for each data set and a "
            f"column for each model, but it {received}."
        )
    n, k = array.shape
    models = _numbered("model", k) if names is None else distinct_names(names, "names", k)
    return _Cells(list(array.T), models, _numbered("data set", n))


def _from_nested(table: Mapping[Any, Any], names: list[str] | None) -> _Cells:
    """Read ``{model: {data set: score}}``, matching data sets by name."""
    if loose := [model for model in table if not _is_keyed(table[model])]:
        raise ValueError(
            f"table names the data sets for some models but not for {listing(loose)}. Give every "
            "model a mapping by data set, or every model a list."
        )
    distinct_names(table, "table")
    triples = [(str(m), str(d), score) for m in table for d, score in table[m].items()]
    return _pivot(triples, names, None)


def _from_columns(
    columns: list[Column],
    names: list[str] | None,
    model_column: str | None,
    data_set_column: str | None,
    score_column: str | None,
) -> _Cells:
    body = [column.name for column in columns if not column.in_index]
    if len(body) < 2 and len(columns) < 3:
        raise ValueError(
            f"table must hold scores of at least 2 models, but its columns are {body}. If it came "
            "from a file, check the separator (sep=) and any lines above the header."
        )
    model = _find(columns, model_column, "model_column", _MODEL)
    rest = [column for column in columns if column is not model]
    data_set = _find(rest, data_set_column, "data_set_column", _DATA_SET)
    if data_set is None and (model is None or model_column is None or score_column is not None):
        data_set = _guess_data_sets(rest)
    # A nameless column of whole numbers is the row counter that to_csv writes.
    rest = [c for c in rest if c is not data_set and not _is_counter(c)]
    if model is None:
        if score_column is not None:
            raise ValueError(
                "score_column is for a long table, but no column names the models. Pass "
                f"model_column as one of {listing(column.name for column in columns)}."
            )
        return _from_wide(rest, data_set, columns[0], names)
    if data_set is None and model_column is not None and len(rest) == 2:
        data_set = next((column for column in rest if column.holds_names()), None)
        rest = [column for column in rest if column is not data_set]
    if data_set is not None:
        return _from_long(model, data_set, rest, score_column, names)
    if model_column is None or score_column is not None:
        raise ValueError(
            f"table names the models in {model.name!r}, but no column names the data sets. For a "
            "long table, pass data_set_column. If each other column is a data set, and not a "
            f"metric or a fold, pass model_column={model.name!r}."
        )
    labels = model.labels()
    triples = [(m, c.name, x) for c in rest for m, x in zip(labels, c.cells, strict=True)]
    return _pivot(triples, names, None)


def _from_wide(
    columns: list[Column], data_set: Column | None, first: Column, names: list[str] | None
) -> _Cells:
    if names is not None:
        by_name = _select(names, [column.name for column in columns])
        columns = [column for column in columns if column.name in by_name]
    elif nameless := [column.name for column in columns if not column.has_header]:
        raise ValueError(
            f"table must name each model, but some columns have no header: {listing(nameless)}. "
            "If it came from a file, skip any lines above the header (skiprows=)."
        )
    elif (text := next((c for c in columns if c.holds_names()), None)) and data_set is not None:
        raise ValueError(
            f"table must hold scores, but its column {text.name!r} holds text, such as "
            f"{listing(text.cells[:1])} on data set {data_set.labels()[0]!r}. For a long table, "
            "pass model_column and data_set_column. Otherwise list the models in names."
        )
    rows = _numbered("data set", len(first.cells)) if data_set is None else data_set.labels()
    return _Cells([column.cells for column in columns], [column.name for column in columns], rows)


def _from_long(
    model: Column,
    data_set: Column,
    rest: list[Column],
    score_column: str | None,
    names: list[str] | None,
) -> _Cells:
    score = _find(rest, score_column, "score_column", None)
    if score is None:
        candidates = [
            c for c in rest if not (c.in_index or c.holds_names() or _RESAMPLING.fullmatch(c.key))
        ]
        if len(candidates) != 1:
            raise ValueError(
                "score_column must say which column of this long table holds the scores; the "
                f"other columns are {[column.name for column in rest]}."
            )
        (score,) = candidates
    triples = zip(model.labels(), data_set.labels(), score.cells, strict=True)
    return _pivot(list(triples), names, score.name)


def _pivot(
    triples: list[tuple[str, str, Any]], names: list[str] | None, metric: str | None
) -> _Cells:
    """Arrange (model, data set, cell) triples, leaving None where there is none."""
    models = list(dict.fromkeys(model for model, _, _ in triples))
    by_model: dict[str, dict[str, Any]] = {m: {} for m in _select(names or models, models)}
    data_sets: dict[str, None] = {}
    for model, data_set, cell in triples:
        if model in by_model:
            if data_set in by_model[model]:
                raise _duplicate(data_set, f"model {model!r}")
            by_model[model][data_set], data_sets[data_set] = cell, None
    columns = [
        np.fromiter(map(found.get, data_sets), object, len(data_sets))
        for found in by_model.values()
    ]
    return _Cells(columns, list(by_model), list(data_sets), metric)


def _find(
    columns: list[Column], name: str | None, argument: str, usual: re.Pattern[str] | None
) -> Column | None:
    """Return the column called `name` or, failing a name, one with a usual heading."""
    if name is None:
        matches = [column for column in columns if usual and usual.fullmatch(column.key)]
        matches = [column for column in matches if _may_be_labels(column)]
        return next((c for c in matches if c.holds_names()), matches[0] if matches else None)
    for column in columns:
        if column.name == str(name).strip():
            return column
    headers = [column.name for column in columns if column.name]
    raise ValueError(f"{argument} must be one of {listing(headers)}, but it is {name!r}.")


def _may_be_labels(column: Column) -> bool:
    """Tell a column of names from the scores of a model that is called, say, "benchmark"."""
    fractional = any(isinstance(cell, float) and cell % 1 > 0 for cell in column.cells.tolist())
    return column.in_index or not fractional


def _guess_data_sets(columns: list[Column]) -> Column | None:
    """Return the first column that is no row counter, if it can be the names of the rows."""
    first = next((column for column in columns if not _is_counter(column)), None)
    if first is None or first.in_index or first.holds_names():
        return first
    is_text = first.cells.dtype.kind not in "iuf"
    return first if is_text and not first.has_header else None


def _is_counter(column: Column) -> bool:
    if column.has_header and column.key not in ("index", "level0"):
        return False
    return column.cells.dtype.kind in "iuf" and bool((column.cells % 1 == 0).all())


def _is_keyed(scores: Any) -> bool:
    return isinstance(scores, Mapping) or dependencies.is_pandas_series(scores)


def _equally_long(columns: list[Column]) -> list[Column]:
    lengths = {column.name: len(column.cells) for column in columns}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"table must hold as many scores for every model, but it has {lengths}.")
    return columns


def _select(names: list[str], available: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in available]:
        raise ValueError(
            f"names lists {listing(unknown)}, but the models are {listing(available)}."
        )
    return names


def _require_data_sets(rows: list[str], models: list[str], named_by_caller: bool) -> None:
    if repeated := _repeated(rows):
        raise _duplicate(repeated[0], f"models {listing(models)}")
    summaries = [name for name in rows if _is_summary(name)]
    if summaries and not named_by_caller:
        raise ValueError(
            f"table must hold only data sets, but {listing(summaries)} looks like a summary of the "
            "others. Drop it or, if it is a data set, rename it."
        )


def _check_models(scores: NDArray[np.floating[Any]], models: list[str]) -> tuple[str, ...]:
    """Refuse columns that are probably not models, and remark on ones that may be repeats."""
    counts = (scores % 1 == 0).all(axis=0) & (scores.max(axis=0, initial=0) > 1)
    fractions = np.abs(scores[:, ~counts])
    odd_counts = counts & (fractions.size > 0 and fractions.max() <= 1)
    for name, is_count in zip(models, odd_counts, strict=True):
        if is_count or _is_summary(name) or _RESAMPLING.fullmatch(name.lower()):
            raise ValueError(
                f"table must hold only models' scores, but {name!r} looks like a count, an id or a "
                "summary. List the models in names."
            )
    if models and all(re.fullmatch(r"-?\d+\.\d+(\.\d+)?", name) for name in models):
        raise ValueError(
            f"The header of table looks like a row of scores: {listing(models)}. Read the file "
            "with header=None or, if these are the models' names, list them in names."
        )
    # pandas and polars rename the second of two equal headers rather than refuse it.
    stems = {name: re.sub(r"(\.1|_duplicated_0)$", "", name) for name in models}
    notes = tuple(
        f"{name!r} may be a second column called {stem!r}, renamed when the file was read. If both "
        "are models, list them in names."
        for name, stem in stems.items()
        if stem != name and stem in stems
    )
    for note in notes:
        warn(note)
    return notes


def _to_scores(
    by_model: list[NDArray[Any]], models: list[str], data_sets: list[str]
) -> NDArray[np.floating[Any]]:
    # Single precision is kept, as it tells the tests how large rounding errors can be.
    narrow = all(len(cells) and isinstance(cells[0], np.float32) for cells in by_model)
    scores = np.empty((len(data_sets), len(models)), np.float32 if narrow else np.float64)
    for j, cells in enumerate(by_model):
        scores[:, j] = cells if cells.dtype.kind in "iuf" else [_to_number(c) for c in cells]
    if not np.isfinite(scores).all():
        bad = np.argwhere(~np.isfinite(scores))
        i, j = bad[0]
        cell = by_model[j][i : i + 1]
        if Column(models[j], cell).blank()[0]:
            found = "is missing"
            fix = (
                "Fill it in, drop that data set or model, or correct a misspelt name among the "
                f"models ({listing(models)}) and data sets ({listing(data_sets)})."
            )
        else:
            found = f"is {listing(cell)}"
            fix = 'Give a plain number; read a file with decimal commas with decimal=",".'
        others = f" ({len(bad)} such cells in all)" if len(bad) > 1 else ""
        raise ValueError(
            f"table must hold a finite number in every cell, but the score of model {models[j]!r} "
            f"on data set {data_sets[i]!r} {found}{others}. {fix}"
        )
    return scores


def _to_number(cell: Any) -> float:
    try:
        return np.nan if isinstance(cell, bool | np.bool_) else float(cell)
    except (TypeError, ValueError):
        return np.nan


def _duplicate(data_set: str, models: str) -> ValueError:
    return ValueError(
        f"table must hold one score for each model and data set, but data set {data_set!r} has "
        f"more than one for {models}. Folds and seeds are not data sets: average over them first."
    )


def _is_summary(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(re.sub(r"[\W_]", "", name.lower())))


def _repeated(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _numbered(noun: str, count: int) -> list[str]:
    return [f"{noun} {i + 1}" for i in range(count)]
