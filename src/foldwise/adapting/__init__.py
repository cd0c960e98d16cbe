"""The toolkit for adapter authors. It imports no framework."""

from foldwise.adapting.base import Adapter, class_weights_by_code, frameworks_of, score_columns
from foldwise.adapting.boosting import (
    BoostedClassifier,
    Rows,
    encode_labels,
    is_plain_data,
    native_settings,
    pop_aliases,
    require_two_classes,
)
from foldwise.adapting.fresh import fresh_callbacks, nth_seed, plain_seed, rebuilt
from foldwise.adapting.native import BoosterColumns, CodedColumns, column_positions
from foldwise.data.categorical import (
    Levels,
    OneHot,
    as_table,
    categorical_columns,
    read_column,
    read_numbers,
)
from foldwise.data.containers import column_names, is_frame, is_pandas, n_columns, n_rows, take_rows
from foldwise.data.labels import as_vector, factorize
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
    "Adapter",
    "BoostedClassifier",
    "BoosterColumns",
    "Classifier",
    "CodedColumns",
    "FitContext",
    "Levels",
    "OneHot",
    "Rows",
    "ScoreKind",
    "TrainingFold",
    "accepts_weights",
    "as_classifier",
    "as_table",
    "as_vector",
    "categorical_columns",
    "class_weights_by_code",
    "column_names",
    "column_positions",
    "encode_labels",
    "factorize",
    "frameworks_of",
    "fresh_callbacks",
    "fresh_classifier",
    "is_frame",
    "is_pandas",
    "is_plain_data",
    "n_columns",
    "n_rows",
    "native_settings",
    "nth_seed",
    "plain_seed",
    "pop_aliases",
    "read_column",
    "read_numbers",
    "rebuilt",
    "require_two_classes",
    "score_columns",
    "score_kind_of",
    "take_rows",
    "validation_split",
    "warn",
]
