"""The container: a zip file of one JSON manifest and `.npy` arrays, which NumPy can open too.

Nothing in it is compressed, so that no member can be larger than the file.
"""

from __future__ import annotations

import io
import json
import math
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from foldwise.files import replacing

FORMAT = 1
# The first member. Its name, near the start of the file, marks even a truncated one as ours.
_MANIFEST = "foldwise.json"
_ZIP_START = b"PK\x03\x04"
_FIRST_NAME_AT = 30


class Unsupported(Exception):
    """A file that cannot be read although it may be intact. The message is a predicate."""


def write_archive(
    path: Path, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write the file in one step, so that a failure leaves any earlier one as it was."""
    with replacing(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            text = json.dumps({"format": FORMAT, **manifest}, indent=1)
            archive.writestr(zipfile.ZipInfo(_MANIFEST), text)
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.ascontiguousarray(array), allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())


class Archive:
    """An open file of a format that this version reads.

    A damaged one raises `ValueError`, or whatever the zip, JSON and array parsers raise.
    """

    def __init__(self, file: io.BufferedReader) -> None:
        start = file.read(_FIRST_NAME_AT + len(_MANIFEST))
        if not start:
            raise Unsupported("is empty. Copy or save it again.")
        if not (
            _ZIP_START.startswith(start[:4])
            and _MANIFEST.encode().startswith(start[_FIRST_NAME_AT:])
        ):
            raise Unsupported(
                "is not a foldwise evaluation, or its start is damaged. Pass a file written by "
                "Evaluation.save, unchanged."
            )
        if not zipfile.is_zipfile(file):
            raise ValueError("its end is missing, as in a truncated copy")
        self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("a part of it is marked as compressed, which saving never does")
        declared = sum(max(member.file_size, member.compress_size) for member in members)
        if declared > (size := file.seek(0, os.SEEK_END)):
            raise ValueError(f"it declares {declared} bytes of content, but its size is {size}")
        self.manifest: dict[str, Any] = json.loads(self._zip.read(_MANIFEST))
        version = self.manifest["format"]
        if type(version) is int and version > FORMAT:
            raise Unsupported(
                f"has format {version}, but this version of foldwise reads formats up to {FORMAT}. "
                "Upgrade foldwise to open this newer file."
            )
        if version != FORMAT:
            raise ValueError(f"its format is {version!r}")

    def array(self, name: str, kinds: str, *shape: int | None) -> NDArray[Any]:
        """Return a read-only array with a dtype of one of `kinds`. None allows any length."""
        content = self._zip.read(f"{name}.npy")
        header = io.BytesIO(content)
        npy.read_magic(header)
        found, fortran_order, dtype = npy.read_array_header_1_0(header)
        fits = len(found) == len(shape) and all(
            length > 0 and wanted in (None, length)
            for length, wanted in zip(found, shape, strict=True)
        )
        if not fits or fortran_order or dtype.kind not in kinds:
            raise ValueError(
                f"{name} has shape {found} and dtype {dtype}, which do not fit the rest"
            )
        if math.prod(found) * dtype.itemsize != len(content) - header.tell():
            raise ValueError(f"{name} declares the shape {found}, which is not what it holds")
        return np.frombuffer(content, dtype, offset=header.tell()).reshape(found)
