"""A saved evaluation answers as the original did, and a bad file gets a clear error."""

import datetime as dt
import enum
import errno
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import foldwise as fw
from foldwise.metrics import BUILT_IN
from toys import Margins, NearestMean, blobs

X, y = blobs()
PAIR = {"wide": NearestMean(), "narrow": NearestMean(1)}
FIXTURE = Path(__file__).parent / "fixtures" / "format-1.foldwise"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.foldwise"


@pytest.fixture
def reopened(path):
    def reopened(evaluation):
        evaluation.save(path)
        return fw.load(path)

    return reopened


def assert_equal_parts(first, second):
    """Compare records field by field, so that a field which is added must be saved too."""
    assert type(first) is type(second)
    if isinstance(first, np.ndarray):
        np.testing.assert_array_equal(first, second, strict=True)
    elif isinstance(first, dict):
        assert list(first) == list(second)
        for key in first:
            assert_equal_parts(first[key], second[key])
    elif hasattr(first, "__dataclass_fields__"):
        for name in first.__dataclass_fields__:
            assert_equal_parts(getattr(first, name), getattr(second, name))
    else:
        assert first == second


class LabelsOnly(NearestMean):
    score_kind = None


def test_every_part_of_an_evaluation_comes_back(reopened):
    X, codes = blobs(n_classes=3)
    original = fw.evaluate(
        {"näive/../a": NearestMean(), "": Margins(), "labels": LabelsOnly()},
        X,
        np.array(["x", "y", "z"])[codes],
        classes=["z", "x"],
        weights=np.arange(len(X)) % 3 + 1,
        groups=np.arange(len(X)) // 2,
        cost=[[0, 1], [3, 0]],
        positive="x",
        alternative="better",
        alpha=0.1,
        margin=0.02,
        fit_weights=False,
        rng=2**70,
        n_jobs=1,
    )
    assert_equal_parts(original, reopened(original))


def test_every_metric_and_test_answers_as_before(reopened):
    original = fw.evaluate(PAIR, X, y, n_jobs=1)
    loaded = reopened(original)
    for options in [{"metric": name} for name in BUILT_IN] + [{"test": "corrected"}]:
        assert loaded.compare(*PAIR, **options).pvalue == original.compare(*PAIR, **options).pvalue
    assert loaded.compare_all().names == original.compare_all().names


@pytest.mark.parametrize(
    "metric", ["error", fw.Metric(lambda y, labels: (y != labels).mean(), higher_is_better=False)]
)
def test_a_loaded_evaluation_and_its_results_print_and_plot(reopened, metric):
    original = fw.evaluate(PAIR, X, y, metric=metric, n_jobs=1)
    for ask in (lambda it: it, lambda it: it.compare(*PAIR), lambda it: it.compare_all()):
        before, after = ask(original), ask(reopened(original))
        assert (str(after), after.to_latex()) == (str(before), before.to_latex())
        assert after.plot(ax=Figure().subplots()).has_data()


def test_a_run_that_stopped_early_still_answers_only_its_own_question(reopened):
    result = fw.compare(NearestMean(), NearestMean(0), X, y, n_jobs=1)
    loaded = reopened(result.evaluation)
    assert loaded.compare(*result.names).pvalue == result.pvalue
    with pytest.raises(ValueError, match="stop_early=False"):
        loaded.compare(*result.names, metric="auc")


@pytest.mark.parametrize(
    ("needs", "function"),
    [
        ("labels", lambda y, labels: int((y == labels).sum()) / int((labels == y).sum() + 1)),
        ("probabilities", lambda y, p: np.abs(y - p).mean()),
    ],
)
def test_a_metric_of_ones_own_keeps_its_values_and_asks_for_its_function(reopened, needs, function):
    # The name of a built-in metric must not make it one.
    metric = fw.Metric(function, needs, higher_is_better=True, name="accuracy")
    original = fw.evaluate(PAIR, X, y, metric=metric, n_jobs=1)
    loaded = reopened(reopened(original))
    assert loaded.compare(*PAIR).pvalue == original.compare(*PAIR).pvalue
    assert loaded.compare_all().names == original.compare_all().names
    assert_equal_parts(loaded.values(), original.values())
    assert str(loaded) == str(original)
    with pytest.raises(ValueError, match=r"function of the metric 'accuracy'.*metric="):
        loaded.values(positive=0)
    assert_equal_parts(loaded.values(metric, positive=0), original.values(positive=0))


def test_a_metric_that_fails_does_not_stop_the_predictions_from_being_saved(reopened):
    metric = fw.Metric(lambda y, labels: y.missing, higher_is_better=True)
    original = fw.evaluate(PAIR, X, y, metric=metric, n_jobs=1)
    assert_equal_parts(reopened(original).values("auc"), original.values("auc"))


class Alternating:
    def fit(self, X, y):
        self.labels = y

    def predict(self, X):
        return self.labels[: len(X)]


def with_labels(pair):
    labels = pair if isinstance(pair, np.ndarray) else np.fromiter(pair, object)
    return fw.evaluate({"a": Alternating()}, X, labels[y], test="kfold", n_jobs=1)


OSLO = ZoneInfo("Europe/Oslo")
LABELS = [
    ["a", "猫\n"],
    [1, 2],
    [True, False],
    [1.0, 2.0],
    [1, 2**80],
    [b"a\0", b"\xff"],
    np.array([b"a", b"b"]),
    np.array([1, 2], np.uint8),
    np.array([1, 2], np.float32),
    np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    [dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
    [dt.datetime(2020, 1, 1, tzinfo=OSLO), dt.datetime(2020, 7, 1, tzinfo=OSLO)],
    [dt.time(1), dt.time(2)],
    [dt.timedelta(1), dt.timedelta(0, 0, 5)],
    [Decimal("1.0"), Fraction(5, 2)],
    [UUID(int=1), UUID(int=2)],
    [("a", 1), ("a", np.int16(2))],
    [pd.Timestamp(1, tz="UTC"), pd.Timestamp("2020", tz=OSLO)],
    [pd.Timedelta(1), pd.Timedelta(2)],
    [pd.Period("2020Q1"), pd.Period("2020Q2")],
    list(pd.cut([1, 2], 2).categories),
]


@pytest.mark.parametrize("pair", LABELS, ids=lambda pair: type(pair[0]).__name__)
def test_labels_come_back_with_their_types(reopened, pair):
    original = with_labels(pair)
    loaded = reopened(original)
    assert loaded.classes.dtype == original.classes.dtype
    assert list(map(repr, loaded.classes)) == list(map(repr, original.classes))
    assert_equal_parts(loaded.predictions("a"), original.predictions("a"))


def test_labels_that_only_code_could_restore_are_refused_at_save(path):
    class Size(enum.Enum):
        SMALL, LARGE = 1, 2

        def __lt__(self, other):
            return self.value < other.value

    with pytest.raises(TypeError, match=r"Size\.SMALL.* cannot be saved"):
        with_labels(list(Size)).save(path)
    assert not path.exists()


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"Cannot save to .*run\.foldwise.*No space"):
        fw.load(FIXTURE).save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]


def test_the_file_of_format_1_opens():
    """Never write this fixture again: every release must open it as it is."""
    loaded = fw.load(FIXTURE)
    assert loaded.names == ("wide", "narrow")
    assert loaded.classes.tolist() == ["no", "yes"]
    assert (loaded.test, loaded.seed, loaded.versions["foldwise"]) == ("guarded", 7, "0.1.0")
    assert loaded.rows.tolist() == list(range(1, 41))
    assert loaded.folds.assignment[0, :8].tolist() == [3, 1, 1, 0, 2, 0, 2, 2]
    assert loaded.scores("wide")[0, 0].tolist() == [0.9283640408978922, 0.07163595910210795]
    means = [values.mean() for values in loaded.values().values()]
    assert means == pytest.approx([0.2808119658119658, 0.3041278721278721], rel=1e-12)
    for metric, pvalue in {"error": 0.7605806709672033, "auc": 0.1910377886840121}.items():
        result = loaded.compare("wide", "narrow", test="corrected", metric=metric)
        assert result.pvalue == pytest.approx(pvalue, rel=1e-9)
    assert 0 <= loaded.compare("wide", "narrow").pvalue <= 1


WITHOUT_FRAMEWORKS = """
import pickle, sys
for name in ("sklearn", "xgboost", "lightgbm", "torch", "pandas"):
    sys.modules[name] = None
import foldwise as fw
pickle.load = pickle.loads = None
loaded = fw.load(sys.argv[1])
print(loaded, loaded.compare_all(metric="auc"))
print(loaded.compare("wide", "narrow").pvalue)
"""


def test_a_file_opens_without_frameworks_or_pickle():
    command = [sys.executable, "-c", WITHOUT_FRAMEWORKS, FIXTURE]
    output = subprocess.check_output(command, text=True)
    assert float(output.split()[-1]) == fw.load(FIXTURE).compare("wide", "narrow").pvalue


def as_npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


def test_files_of_other_kinds_are_named_as_such(path):
    np.savez(npz := io.BytesIO(), y=y)
    for content in (b"a,b\n1,2\n", pickle.dumps(y), as_npy(y), npz.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"run\.foldwise' is not a foldwise evaluation"):
            fw.load(path)
    with pytest.raises(FileNotFoundError):
        fw.load(path.with_name("absent"))


def test_a_truncated_file_is_named_as_such(path):
    content = FIXTURE.read_bytes()
    for length in (0, 2, 35, 500, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="truncated" if length else "empty"):
            fw.load(path)


def test_no_damaged_byte_changes_what_is_loaded(path):
    content, intact, refused = FIXTURE.read_bytes(), fw.load(FIXTURE), 0
    # Most of the bytes without a checksum are in the directory at the end.
    for at in [*range(0, len(content), 211), *range(len(content) - 1200, len(content), 3)]:
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :])
        try:
            assert_equal_parts(fw.load(path), intact)
        except ValueError as error:
            assert "damaged" in str(error)
            refused += 1
    assert refused > 200


def rewrite(path, members=(), compression=zipfile.ZIP_STORED, **entries):
    with zipfile.ZipFile(FIXTURE) as old, zipfile.ZipFile(path, "w", compression) as new:
        manifest = json.dumps(json.loads(old.read("foldwise.json")) | entries)
        changed = {"foldwise.json": manifest, **dict(members)}
        for name in old.namelist():
            new.writestr(name, changed.get(name) or old.read(name))
    return path


def test_a_newer_format_asks_for_an_upgrade(path):
    with pytest.raises(ValueError, match=r"has format 2, .* up to 1\. Upgrade"):
        fw.load(rewrite(path, format=2))


def header_alone(shape):
    header = {"descr": "<i8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"members": {"y.npy": header_alone((10**15,))}}, "y declares the shape"),
        ({"members": {"y.npy": as_npy(np.array([print]), allow_pickle=True)}}, "dtype object"),
        ({"members": {"y.npy": as_npy(np.full(40, 2))}}, "y is out of range"),
        ({"members": {"classes.npy": as_npy(np.array(["a", "a"]))}}, "not distinct"),
        ({"members": {"weights.npy": as_npy(np.full(40, -1.0))}}, "non-negative"),
        ({"members": {"folds/0/labels.npy": as_npy(np.zeros((1, 40), "i1"))}}, "do not fit"),
        ({"members": {"halves/assignment.npy": as_npy(np.full((2, 40), 3))}}, "is empty"),
        ({"compression": zipfile.ZIP_DEFLATED}, "compressed"),
        ({"models": ["a", "a"]}, "list of models"),
        ({"stopped_early": "no"}, "stopped_early"),
        ({"n_input_rows": 3}, "rows is out of range"),
    ],
)
def test_content_that_is_inconsistent_is_refused(path, change, message):
    with pytest.raises(ValueError, match=f"damaged foldwise evaluation: .*{message}"):
        fw.load(rewrite(path, **change))


def test_a_size_beyond_the_files_own_is_refused_unread(path):
    content = bytearray(FIXTURE.read_bytes())
    sizes = content.rindex(b"PK\x01\x02") + 20
    content[sizes : sizes + 8] = (2**31).to_bytes(4, "little") * 2
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"declares \d+ bytes of content"):
        fw.load(path)
