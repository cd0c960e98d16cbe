"""The toolkit for adapter authors. It imports no framework."""

from foldwise.data.categorical import (
    Levels,
    OneHot,
    as_table,
    categorical_columns,
    read_column,
    read_numbers,
)
from foldwise.data.containers import column_names, is_frame, is_pandas, n_rows, take_rows
from foldwise.data.labels import as_vector
from foldwise.dispatch import as_classifier, fresh_classifier
from foldwise.errors import warn
from foldwise.folds.dealing import validation_split
from foldwise.protocol import (
    Classifier,
    FitContext,
    ScoreKind,
    TrainingFold,
    accepts_weights,
    score_kind_of,
)

__all__ = [
    "Classifier",
    "FitContext",
    "Levels",
    "OneHot",
    "ScoreKind",
    "TrainingFold",
    "accepts_weights",
    "as_classifier",
    "as_table",
    "as_vector",
    "categorical_columns",
    "column_names",
    "fresh_classifier",
    "is_frame",
    "is_pandas",
    "n_rows",
    "read_column",
    "read_numbers",
    "score_kind_of",
    "take_rows",
    "validation_split",
    "warn",
]
