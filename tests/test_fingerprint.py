"""A fingerprint changes with everything that can change a fit, and with nothing else."""

import os
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from scipy import sparse

from foldwise.engine.cache.code import Unidentifiable
from foldwise.engine.cache.fingerprint import fingerprint


def of_source(source, name="user", file="user.py"):
    namespace = {"__name__": name}
    exec(compile(source, file, "exec"), namespace)
    return fingerprint(namespace["model"])


# Each is a program that defines `model`, with one place where it is edited.
EDITS = {
    "body": "class model:\n def fit(self): return <1|2>",
    "operator": "def model(a, b): return a <+|-> b",
    "keyword": "def model(): return dict(<a|b>=1)",
    "constant's type": "def model(): return <1|1.0>",
    "default": "def model(a=<1|2>): pass",
    "keyword default": "def model(*, a=<1|2>): pass",
    "closure": "def make(c): return lambda: c\nmodel = make(<1|2>)",
    "global": "C = <1|2>\ndef model(): return C",
    "global in a comprehension": "C = <1|2>\ndef model(): return [C for _ in 'a']",
    "global in an inner class": "C = <1|2>\ndef model():\n class A: c = C",
    "helper's helper": "def b(): return <1|2>\ndef a(): return b()\ndef model(): return a()",
    "mutual recursion": "def a(): return model() + <1|2>\ndef model(): return a()",
    "class attribute": "class A: depth = <1|2>\nmodel = A()",
    "base class": "class A:\n def fit(self): return <1|2>\nclass model(A): pass",
    "property": "class model:\n @property\n def p(self): return <1|2>",
    "static method": "class model:\n @staticmethod\n def p(): return <1|2>",
    "cached property": "import functools as f\nclass model: p = f.cached_property(lambda s: <1|2>)",
    "slot": "class A: __slots__ = ('a',)\nmodel = A()\nmodel.a = <1|2>",
    "bound method": "class A:\n def f(self): pass\na = A()\na.c = <1|2>\nmodel = a.f",
    "function attribute": "def model(): pass\nmodel.c = <1|2>",
    "partial": "from functools import partial\nmodel = partial(round, ndigits=<1|2>)",
    "memoised": "import functools\n@functools.cache\ndef model(): return <1|2>",
    "library decorator": "import torch\n@torch.no_grad()\ndef model(): return <1|2>",
    "library function": "from numpy import <sin|cos> as f\ndef model(): return f",
    "library alias": "import <math|cmath> as m\ndef model(): return m.sqrt",
    "dataclass": "import dataclasses as d\nmodel = d.make_dataclass('A', [('c', int, <1|2>)])",
    "named tuple": "import collections as c\nmodel = c.namedtuple('A', 'a')(<1|2>)",
    "enum": "import enum\nclass A(enum.Enum): a = <1|2>\nmodel = A.a",
    "generic": "import typing as t\nclass model(t.Generic[t.TypeVar('T')]): c = <1|2>",
    "set": "model = {'a', <'b'|'c'>}",
    "dict order": "model = dict(<a=1, b=1|b=1, a=1>)",
    "cycle": "model = [<1|2>]\nmodel.append(model)",
    "generator state": "import numpy\nmodel = numpy.random.default_rng(<1|2>)",
    "seeded distribution": "import scipy.stats as s\nmodel = s.norm()\nmodel.random_state = <1|2>",
    "distribution": "import scipy.stats as s\nmodel = s.loguniform(1, <8|9>)",
    "shared layer": "from torch import nn\na = nn.ReLU()\nmodel = nn.Sequential(a, <a|nn.ReLU()>)",
    "transformer subclass": (
        "from sklearn.base import BaseEstimator, TransformerMixin\n"
        "class model(TransformerMixin, BaseEstimator):\n"
        " def fit(self, X, y, sample_weight=None): pass\n"
        " def transform(self, X): return X * <1|2>"
    ),
    "code beside an identity": "class A:\n def cache_identity(s): pass\n c = <1|2>\nmodel = A()",
}


@pytest.mark.parametrize("program", EDITS.values(), ids=EDITS)
def test_an_edit_changes_the_fingerprint_and_a_move_does_not(program):
    head, rest = program.split("<")
    choices, tail = rest.split(">")
    before, after = (head + choice + tail for choice in choices.split("|"))
    assert of_source(before) != of_source(after)
    moved = "# a comment\n\nUNUSED = 3\n" + before
    if sys.version_info >= (3, 13) and "\n class " in program:
        # The line number is then a constant of the enclosing function, so a move costs a refit.
        moved = before
    assert of_source(before) == of_source(moved, name="elsewhere", file="/other/place.py")


@pytest.mark.parametrize(
    ("use", "sees_the_rest"),
    [
        ("import helpers\ndef model(): return helpers.scale(1)", False),
        ("from helpers import scale\ndef model(): return scale(1)", False),
        ("def model():\n from helpers import scale", False),
        ("def model():\n import helpers", True),
        ("import helpers\ndef model(name): return getattr(helpers, name)", True),
    ],
)
def test_the_users_other_modules_count_by_their_code(use, sees_the_rest, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def with_helpers(factor, other):
        source = f"FACTOR = {factor}\nOTHER = {other}\ndef scale(x): return x * FACTOR"
        (tmp_path / "helpers.py").write_text(source)
        try:
            return of_source(use)
        finally:
            del sys.modules["helpers"]

    assert with_helpers(1, 1) == with_helpers(1, 1) != with_helpers(2, 1)
    assert (with_helpers(1, 1) != with_helpers(1, 2)) == sees_the_rest


def test_data_that_differ_in_any_way_have_different_fingerprints():
    def variants():
        grid = np.arange(6).reshape(3, 2)
        big = 2**60
        return [
            *(grid, grid.reshape(2, 3), grid.astype(np.uint64), grid[::-1], grid.tolist()),
            *(np.ma.array(grid, mask=grid == at) for at in (0, 1)),
            *(np.array(pair, object) for pair in (["a", "bc"], ["ab", "c"], [1, 2], ["1", "2"])),
            *(np.array([Decimal(at)]) for at in (1, 2)),
            *(np.array([at], "datetime64[ns]") for at in (1, 2)),
            *(sparse.csr_array(grid), sparse.csc_array(grid), sparse.csr_array(grid * 2)),
            *(pd.DataFrame(grid, columns=names) for names in (["a", "b"], ["b", "a"])),
            pd.DataFrame(grid, columns=["a", "b"], index=[5, 6, 7]),
            *(pd.DataFrame({"a": [1, 2]}, dtype=t) for t in ("int64", "Int64", "category", object)),
            *(pd.Series([big + at, None], dtype="Int64") for at in (0, 1)),
            *(pd.Series(pd.Categorical(["a"], levels)) for levels in (["a", "b"], ["b", "a"])),
            *(pd.Series(["a", text]) for text in ("b", "c", None)),
            *(pd.Series(pd.to_datetime([0], utc=True).tz_convert(z)) for z in ("UTC", "CET")),
            *(pd.Series(pd.to_datetime([at, None], utc=True)) for at in (1, 2)),
            *(pd.Series([at, None], dtype="timestamp[ns, tz=UTC][pyarrow]") for at in (1, 2)),
            *(pd.Series(pd.period_range(year, periods=2, freq="Y")) for year in ("2020", "2021")),
            *(pl.DataFrame({"a": cells}) for cells in ([big, None], [big + 1, None], [None, big])),
            *(pl.DataFrame({"a": ["x"]}, {"a": t}) for t in (pl.String, pl.Categorical)),
            *(pl.Series(["x"], dtype=pl.Enum(levels)) for levels in (["x", "y"], ["y", "x"])),
            *(pa.table({name: cells}) for name in "ab" for cells in (["x"], ["y"], [[1]], [[2]])),
            *(pa.table({"a": pa.DictionaryArray.from_arrays([0], ["x", it])}) for it in "yz"),
            *(torch.ones(2, dtype=t) for t in (torch.float32, torch.bfloat16, torch.float16)),
            *(torch.tensor(1.0), torch.zeros(2), torch.eye(2).to_sparse()),
            *(torch.nn.Parameter(torch.ones(2), trains) for trains in (True, False)),
        ]

    digests = list(map(fingerprint, variants()))
    assert len(set(digests)) == len(digests)
    assert digests == list(map(fingerprint, variants()))


def test_memory_layout_does_not_count():
    grid = np.arange(12.0).reshape(4, 3)
    assert fingerprint(grid) == fingerprint(np.asfortranarray(grid))
    by_column = pd.DataFrame()
    for at, name in enumerate("abc"):
        by_column[name] = grid[:, at]
    assert fingerprint(by_column) == fingerprint(pd.DataFrame(grid, columns=list("abc")))
    chunked = pa.chunked_array([[1], [2, 3]])
    assert fingerprint(pa.table({"a": chunked})) == fingerprint(pa.table({"a": [1, 2, 3]}))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import threading\nLOCK = threading.Lock()\ndef model(): return LOCK", "lock"),
        ("model = (row for row in 'ab')", "generator"),
        ("def model(): return eval('1')", "eval"),
        ("def model(): return globals()['a']", "globals"),
        ("def model():\n import importlib\n importlib.import_module('a')", "import_module"),
        ("import sys\ndef model(): return sys.modules['a']", "sys.modules"),
        ("import numpy\nmodel = numpy.frompyfunc(lambda x: x, 1, 1)", "vectorized"),
        ("model = []\nfor _ in range(60_000): model = [model]", "nested too deeply"),
    ],
)
def test_what_has_no_content_to_go_by_is_refused(source, cause):
    with pytest.raises(Unidentifiable, match=cause):
        of_source(source)


def test_an_identity_stands_in_for_an_objects_state():
    class Guarded:
        def __init__(self, depth):
            self.depth, self.lock = depth, threading.Lock()

        def cache_identity(self):
            return self.depth

    assert fingerprint([Guarded(1)]) == fingerprint([Guarded(1)]) != fingerprint([Guarded(2)])


def in_new_process(source, **environment):
    paths = [environment.pop("path", ""), str(Path(__file__).parent), os.getenv("PYTHONPATH", "")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    start = "from foldwise.engine.cache.fingerprint import fingerprint\n"
    command = [sys.executable, "-B", "-c", start + source]
    return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()


def test_a_library_counts_by_its_version_its_files_and_what_it_requires(tmp_path):
    site = tmp_path / "site-packages"
    site.mkdir()
    (site / "learner.py").write_text("class Model: pass")

    def installed(version="1", files="abc", required="1"):
        for name, fields in (
            ("learner", f"Version: {version}\nRequires-Dist: solver>=1"),
            ("solver", f"Version: {required}"),
        ):
            (info := site / f"{name}-0.dist-info").mkdir(exist_ok=True)
            (info / "METADATA").write_text(f"Name: {name}\n{fields}\n")
            (info / "RECORD").write_text(f"{name}.py,sha256={files},1\n")
        source = "import learner\nprint(fingerprint(learner.Model()))"
        return in_new_process(source, path=str(site))[0]

    assert len({installed(), installed("2"), installed(files="x"), installed(required="2")}) == 4


MODELS_OF_EVERY_KIND = """
import dataclasses, random
import catboost, numpy, scipy.stats, skorch, torch
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
import foldwise as fw, foldwise_lightgbm, foldwise_xgboost
from foldwise_torch import TorchClassifier
from toys import NearestMean
from witnesses import four_frameworks

@dataclasses.dataclass
class Own(NearestMean):
    words: frozenset = frozenset("a set in any order".split())
    def fit(self, X, y):
        return random.random() if y in {"some", "constant", "words"} else numpy.random.rand()

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 2)
    def forward(self, x):
        return self.layer(x)

logarithm = make_column_transformer((FunctionTransformer(numpy.log1p), [0]))
models = [
    *four_frameworks().values(),
    Own(),
    make_pipeline(logarithm, SelectKBest(), four_frameworks()["xgboost"]),
    RandomizedSearchCV(LogisticRegression(), {"C": scipy.stats.loguniform(1, 9)}),
    foldwise_xgboost.NativeClassifier({"max_depth": 2}, 3),
    foldwise_lightgbm.NativeClassifier({"max_depth": 2}, 3),
    catboost.CatBoostClassifier(iterations=3),
    skorch.NeuralNetClassifier(Net),
    Net(),
    TorchClassifier(lambda *shape: Net(), optimizer=torch.optim.SGD, loss=torch.nn.NLLLoss()),
]
for model in models:
    print(fingerprint(fw.as_classifier(model)).hex())
"""


def test_models_of_every_kind_keep_their_fingerprints_in_another_process():
    first, second = (in_new_process(MODELS_OF_EVERY_KIND, PYTHONHASHSEED=seed) for seed in "12")
    assert first == second
    assert len(set(first)) == 13
