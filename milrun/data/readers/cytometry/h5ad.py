"""AnnData, as an object or in its file. Of a file's matrices, only the one that is asked for is read."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.arrays.hdf5 import hdf5_attributes
from milrun.data.readers.arrays.memory import frame_table
from milrun.data.readers.assembly.instances import as_matrix
from milrun.data.readers.cytometry.sample import Sample
from milrun.data.readers.request import Request, quoted
from milrun.errors import import_extra


def is_anndata(source: Any) -> bool:
    return hasattr(source, "obs_names") and hasattr(source, "obsm")


def is_marked_as_anndata(path: Path, request: Request) -> bool:
    """Asking also refuses the damage on which the HDF5 library would hang."""
    return str(hdf5_attributes(path, ["encoding-type"], request).get("encoding-type")) == "anndata"


def anndata_sample(cells: Any, request: Request) -> Sample:
    parts = {"X": cells.X, "obs": cells.obs, "var": cells.var}
    parts |= {f"{kind}/{key}": None for kind in ("layers", "obsm") for key in getattr(cells, kind) if key}
    if cells.raw is not None:
        parts |= {"raw/X": cells.raw.X, "raw/var": cells.raw.var}

    def read(name: str) -> Any:
        kind, _, key = name.partition("/")
        part = getattr(cells, kind)[key] if kind in ("layers", "obsm") else parts[name]
        return part.to_memory() if hasattr(part, "to_memory") else part

    return _sample([name for name in parts if name != "X" or cells.X is not None], read, request)


def read_h5ad(path: Path, request: Request) -> Sample:
    anndata = import_extra("anndata", "cells", "Reading AnnData files")
    import h5py

    is_current = is_marked_as_anndata(path, request)
    with (
        request.decoding("AnnData file"),
        warnings.catch_warnings(action="ignore"),
        h5py.File(path, "r", locking=False) as file,
    ):

        def read(name: str) -> Any:
            limits.check_unpacked(request.name, _n_bytes(file, name, request), path.stat().st_size)
            return anndata.io.read_elem(file[name])

        sizes = [_n_bytes(file, name, request) for name in file]
        if not is_current:  # older layouts are understood only as wholes
            limits.check_unpacked(request.name, sum(sizes), path.stat().st_size)
            return anndata_sample(anndata.read_h5ad(path), request)
        inner = [f"{kind}/{key}" for kind in ("layers", "obsm", "raw") for key in _members(file.get(kind))]
        return _sample([*file, *inner], read, request)


def _members(node: Any) -> list[str]:
    return list(node) if isinstance(node, Mapping) else []


def _n_bytes(group: Any, name: str, request: Request) -> int:
    """Refuses values that lie in other files, as reading those would show what the user never gave."""
    import h5py

    node = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
    if isinstance(node, h5py.Group):
        return sum(_n_bytes(node, member, request) for member in node)
    if node is None or node.external or node.is_virtual:
        raise request.error(f"{quoted(name)} is a link to values that are kept elsewhere.")
    return (node.size or 0) * node.dtype.itemsize


def _sample(parts: list[str], read: Callable[[str], Any], request: Request) -> Sample:
    name = _chosen(
        [part for part in parts if part in ("X", "raw/X") or part.startswith(("layers/", "obsm/"))], request
    )
    obs, stored = read("obs"), read(name)
    matrix = as_matrix(stored, request, name)
    if not name.startswith("obsm/"):
        names = read("raw/var" if name == "raw/X" else "var").index
    else:
        names = getattr(
            stored, "columns", [f"{name.removeprefix('obsm/')}_{at}" for at in range(matrix.shape[1])]
        )
    if matrix.shape != (len(obs), len(names)):
        raise request.error(
            f"has the shape {matrix.shape}, for {len(obs)} cells of {len(names)} features.", name
        )
    if not len(obs):
        raise request.error("there are no cells.")
    cell_names = pa.array(np.asarray(obs.index.astype(str), object), pa.large_string())
    # The cells' names go in as a column, so that a cell of which nothing else is known keeps its row.
    table = frame_table(obs.rename_axis(None).assign(**{"(cell)": 0}), request)
    table = table.of_columns(list(range(len(table.columns) - 1)))
    table.place = lambda row: f"cell {quoted(cell_names[row].as_py())}"
    details = {"Layout": "AnnData", "Matrix": name}
    return Sample(matrix, list(map(str, names)), table, cell_names, details=details)


def _chosen(matrices: list[str], request: Request) -> str:
    """`counts` means `layers/counts`. What a model remembers is no mere hint, since layers look alike."""
    wanted = request.use("variable") or "X"
    spelled = wanted.casefold().replace(".", "/", wanted.startswith(("layers.", "obsm.", "raw.")))
    found = [name for name in matrices if name.casefold() in (spelled, f"{spelled}/x")] or [
        name for name in matrices if name != "raw/X" and name.partition("/")[2].casefold() == spelled
    ]
    if len(found) != 1:
        fault = f"{abridged(found)} are each called" if found else "no matrix is called"
        raise request.error(
            f"{fault} {quoted(wanted)}. Name the features with {remedy('variable')}. "
            f"Choices: {abridged(matrices, most=20)}."
        )
    return found[0]
