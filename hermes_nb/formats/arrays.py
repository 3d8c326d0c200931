"""NumPy's `.npy` and `.npz` files. Headers are read first, and pickles never."""

from __future__ import annotations

import io
import math
import sys
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from hermes_nb.errors import Unreadable
from hermes_nb.formats.archives import ZIP_ERRORS
from hermes_nb.limits import ARRAY_VALUES, FILE_MB

ONLY = ""  # the name of the one array of a `.npy` file
_LONGEST_HEADER = 1 << 14  # bytes. NumPy refuses a longer one, but only after reading it.


class Shape(NamedTuple):
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def values(self) -> int:
        return math.prod(self.sizes)


def read_shapes(path: str) -> dict[str, Shape]:
    """Each array's shape and type, at the cost of its header."""
    with _refusals():
        return {name: _shape(file) for name, file in _members(path)}


def read_arrays(path: str, shapes: dict[str, Shape]) -> dict[str, np.ndarray[Any, Any]]:
    """The arrays whose shapes are given."""
    ARRAY_VALUES.check(sum(_unpacked(*shape) for shape in shapes.values()))
    FILE_MB.check(sum(shape.values * shape.dtype.itemsize for shape in shapes.values()) / 1e6)
    with _refusals():
        arrays = {
            name: npy.read_array(file, allow_pickle=False) for name, file in _members(path, shapes)
        }
        if not all(map(_has_valid_text, arrays.values())):
            raise ValueError("its text is not Unicode")
    return arrays


def _has_valid_text(array: np.ndarray[Any, Any]) -> bool:
    """NumPy makes a Python string of any four bytes, which the interpreter cannot then use."""
    if array.dtype.names:
        return all(_has_valid_text(array[name]) for name in array.dtype.names)
    if array.dtype.kind != "U":
        return True
    codes = np.frombuffer(array.tobytes(), f"{array.dtype.byteorder}u4")
    return bool((codes <= sys.maxunicode).all())


def _unpacked(sizes: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """How many Python values it makes. An empty row is one too, and a field may be an array."""
    fields = (dtype[name] for name in dtype.names or ())
    each = sum(_unpacked(field.shape, field.base) for field in fields)
    return math.prod(size or 1 for size in sizes) * (each or 1)


def _shape(member: IO[bytes]) -> Shape:
    file = io.BytesIO(member.read(_LONGEST_HEADER))
    is_first = npy.read_magic(file) == (1, 0)
    sizes, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    if min(sizes, default=0) < 0:
        raise ValueError(f"its shape is {sizes}")
    return Shape(sizes, dtype)


def _members(path: str, wanted: Collection[str] | None = None) -> Iterator[tuple[str, IO[bytes]]]:
    with open(path, "rb") as file:
        is_archive = file.read(2) == b"PK"
        file.seek(0)
        if not is_archive:
            yield ONLY, file
            return
        with zipfile.ZipFile(file) as archive:
            for member in archive.namelist():
                name = member.removesuffix(".npy")
                if name != member and (wanted is None or name in wanted):
                    with archive.open(member) as inner:
                        yield name, inner


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (*ZIP_ERRORS, ValueError, TypeError, SyntaxError, TokenError) as error:
        raise Unreadable(f"not a whole NumPy file: {error}") from None
