"""Named arrays, from a MATLAB, npz or HDF5 file, and which of them plays which role."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import Column, name_key
from milrun.data.readers.assembly.roles import ROLES, is_switched_off, option_for
from milrun.data.readers.request import Request, quoted

TEST_MARK = re.compile(r"test(ing)?|tst|(?<![a-z])te(?![a-z])|(?<=^[xydl])te$", re.IGNORECASE)
_TRAIN_MARK = re.compile(r"train(ing)?|trn|(?<![a-z])tra?(?![a-z])|(?<=^[xydl])tr$", re.IGNORECASE)
ENCODER_NAMES = (
    "encoder",
    "extractor",
    "encoder_name",
    "feature_extractor",
    "model_name",
    "backbone",
    "model",
)
# In order of preference. XtB, YB and YR are the properties of a MILdataset object.
USUAL_NAMES = {
    "features": "features feats x data instances embeddings embedding feature bags bag d",
    "bag": "bagids bagid xtb milbag bagnames bagname bagindex bagidx bags bag slideids slideid ids id",
    "sizes": "bagsizes sizes lengths baglengths",
    "mask": "mask masks",
    "label": "baglabels baglabel labels label y yb l targets target classes class",
    **{role: f"target{role}" for role in ("value", "time", "event", "censored")},
    "instance": "instanceids instanceid instancenames coords",
    "instance_label": "instancelabels instancelabel instlabels instlabel yr",
    "group": "groups group groupids patients patientids patientid",
    "fold": "folds fold",
    "split": "split splits",
    "names": "featurenames featlab",
    "positive": "positive",
    "label_names": "labelnames classnames classname",
    "text": "texts",
    "encoder": " ".join(map(name_key, ENCODER_NAMES)),
    "positions": "positions coords coordinates patchcoords tilecoords",
}


@dataclass
class Opaque:
    """An instance of a `classdef` class: a reference into the file's subsystem."""

    class_name: str
    content: Any


def cell_array(values: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    cells = np.empty(len(values), dtype=object)
    for index, value in enumerate(values):
        cells[index] = value
    return cells.reshape(shape, order="F")


def text_rows(codes: np.ndarray) -> np.ndarray:
    rows = codes.reshape(len(codes), -1) if codes.size else np.empty((0, 0))
    return np.array(["".join(map(chr, row.tolist())).rstrip(" \x00") for row in rows], dtype=str)


def sparse_matrix(values: Any, rows: Any, starts: Any, shape: tuple[int, ...], request: Request) -> Any:
    """A CSC array whose indices are checked, because SciPy's compiled code would follow wrong ones."""
    starts = np.asarray(starts, dtype=np.int64)
    count = starts[-1]
    if (np.diff(starts) < 0).any():
        raise ValueError("the column starts of a sparse matrix decrease")
    limits.check_values(request.name, max(shape) * 10)
    matrix = sparse.csc_array(
        (values[:count].astype(float), rows[:count].astype(np.int64), starts), shape=shape
    )
    matrix.check_format(full_check=True)
    return matrix


def flattened(variables: dict[str, Any], request: Request) -> dict[str, Any]:
    """The fields of structs and objects as variables of their own, named `x.data`."""
    flat: dict[str, Any] = {}
    pending = list(reversed(variables.items()))
    visited = 0
    while pending:
        name, value = pending.pop()
        limits.check_columns(request.name, (visited := visited + 1) // 5)
        if isinstance(value, dict):
            pending += [(f"{name}.{field}", inner) for field, inner in reversed(value.items())]
        elif value is not None:
            flat[name] = value
    return flat


def is_matrix(value: Any) -> bool:
    return sparse.issparse(value) or (
        isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim == 2
    )


def without_batch_axis(value: Any) -> Any:
    """A bag of the shape (1, instances, features), as a model gives it, as a matrix."""
    return value[0] if isinstance(value, np.ndarray) and value.ndim == 3 and len(value) == 1 else value


def is_cell(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object and value.size > 0


def as_vector(value: Any) -> np.ndarray | None:
    """A row, a column, or a cell array of single values, as a 1-D array; else None."""
    if not (sparse.issparse(value) or isinstance(value, np.ndarray)):
        return None
    if sum(length != 1 for length in value.shape) > 1 or 0 in value.shape:
        return None
    vector = (value.toarray() if sparse.issparse(value) else value).ravel()
    if vector.dtype != object:
        return vector if vector.dtype.kind in "biufUS" else None
    if all(isinstance(cell, np.ndarray) and cell.size == 1 and cell.dtype.kind in "biufU" for cell in vector):
        return np.array([cell.item() for cell in vector], dtype=object)
    return None


@dataclass
class Variables:
    values: dict[str, Any]
    request: Request

    def listing(self) -> str:
        shapes = [
            f"{name} ({' x '.join(map(str, getattr(value, 'shape', ())))})"
            for name, value in self.values.items()
        ]
        return f"The variables are: {abridged(shapes, most=15) or 'none'}."

    def find(self, wanted: str) -> str | None:
        for same in (str, lambda name: name.rpartition(".")[2].casefold(), _key):
            if found := [name for name in self.values if same(name) == same(wanted)]:
                return found[0]
        return None

    def given(self, option: str) -> str | None:
        """The variable that an option names. Labels and groups may be in a second file instead."""
        wanted = getattr(self.request.options, option)
        if not isinstance(wanted, str) or wanted.lower() == "none":
            return None
        if found := self.find(wanted):
            self.request.use(option)
        elif option in ("value_column", "instance_label_column") and wanted == "label":
            return None  # whatever this layout has as its label
        elif self.request.labelled or (option in ("variable", "bag_column") and self.request.insists(option)):
            raise self.request.error(
                f"there is no variable {quoted(wanted)} for {remedy(option, wanted)}. {self.listing()}"
            )
        return found

    def named(self, role: str) -> list[str]:
        """The variables that the options give this role, or else those with a usual name for it."""
        if role in ROLES and option_for(role, self.request.options):
            name = None if is_switched_off(role, self.request.options) else self.given(f"{role}_column")
            if name or self.request.insists(f"{role}_column"):
                return [name] if name else []
        return self.usual(role)

    def usual(self, *roles: str) -> list[str]:
        order = [key for role in roles for key in USUAL_NAMES[role].split()]
        return sorted(
            (name for name in self.values if _key(name) in order), key=lambda name: order.index(_key(name))
        )

    def vector(
        self, role: str, lengths: tuple[int, ...], other_than: str = ""
    ) -> tuple[str, np.ndarray] | None:
        """The role's variable, which must have one of the lengths."""
        vectors = [(name, as_vector(self.values[name])) for name in self.named(role) if name != other_than]
        for name, vector in vectors:
            if vector is not None and len(vector) in lengths:
                return name, vector
        is_given = role in ROLES and self.request.insists(f"{role}_column")
        is_needed = role == "bag" or (role == "label" and self.request.labelled)
        for name, vector in vectors:
            if is_given or (is_needed and vector is not None):
                count, needed = np.size(self.values[name]), " or ".join(map(str, dict.fromkeys(lengths)))
                raise self.request.error(f"has {count} values, but {needed} are needed.", title(name))
        return None

    def covariate(self, wanted: str, lengths: tuple[int, ...]) -> tuple[str, np.ndarray] | None:
        """Covariates that are not found here may be in a labels file."""
        name = self.find(wanted)
        vector = as_vector(self.values[name]) if name else None
        if name is None or vector is None or len(vector) not in lengths:
            return None
        self.request.use_covariate(wanted)
        return name, vector


def _key(name: str) -> str:
    return name_key(_TRAIN_MARK.sub("", TEST_MARK.sub("", name.rpartition(".")[2])))


def title(name: str) -> str:
    return f"variable {quoted(name)}"


def column(name: str, vector: np.ndarray) -> Column:
    return Column.of(title(name), vector)
