"""NumPy's containers, opened without unpickling anything."""

import io
import math
import zipfile
from typing import Any

import numpy as np
from numpy.lib import format as npy

from milrun.data.readers.arrays.variables import sparse_matrix
from milrun.data.readers.request import Request, quoted

# Each version only adds variables, so a file of an earlier one is read as it is.
NPZ_VERSION = 3
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def is_npy(content: bytes) -> bool:
    return content.startswith(npy.MAGIC_PREFIX)


def npy_array(content: bytes, request: Request, *place: str) -> np.ndarray:
    with request.decoding("NumPy file"):
        stream = io.BytesIO(content)
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )
        shape, fortran_order, dtype = read_header(stream)
        if dtype.hasobject:
            raise request.error(
                "this array holds pickled Python objects, and loading those can run code. Save "
                "plain arrays instead: "
                "np.savez(path, features=np.vstack(bags), bag_sizes=[len(bag) for bag in bags], labels=y), "
                "with any ids and labels as numbers or str.",
                *place,
            )
        if min(shape, default=0) < 0 or not dtype.itemsize:
            raise ValueError("an array has no size")
        values = np.frombuffer(content, dtype, count=math.prod(shape), offset=stream.tell())
        return values.reshape(shape, order="F" if fortran_order else "C").copy()


def npz_variables(content: bytes, request: Request) -> dict[str, Any]:
    with request.decoding("npz file"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist() if name.endswith(".npy")}
        arrays = {
            key: npy_array(archive.read(name), request, f"array {quoted(key)}")
            for key, name in members.items()
        }
        if (version := int(arrays.pop("milrun_format", NPZ_VERSION))) > NPZ_VERSION:
            raise request.error(
                f"was written by a newer milrun (format {version}). Upgrade milrun to read it."
            )
        if all(part in arrays for part in _SPARSE_PARTS):
            values, indices, starts, shape = (arrays.pop(part) for part in _SPARSE_PARTS)
            rows, columns = shape.tolist()
            if arrays.pop("format", np.array("csr")).astype(str) == "csc":
                arrays["features"] = sparse_matrix(values, indices, starts, (rows, columns), request)
            else:
                arrays["features"] = sparse_matrix(values, indices, starts, (columns, rows), request).T
            arrays.pop("_is_array", None)
    return arrays
