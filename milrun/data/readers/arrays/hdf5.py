"""HDF5: MATLAB's version 7.3 container, and the plain files of pathology pipelines."""

import io
import mmap
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from milrun.data.readers import limits
from milrun.data.readers.arrays.variables import USUAL_NAMES, Opaque, cell_array, sparse_matrix, text_rows
from milrun.data.readers.assembly.cells import name_key
from milrun.data.readers.assembly.roles import option_for
from milrun.data.readers.request import Request
from milrun.errors import install_command

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MATLAB_HEADER_BYTES = 512
_HEAP_SIGNATURE = b"GCOL\x01\0\0\0"  # five bytes alone turn up by chance in a terabyte of features
_HEAP_HEADER_BYTES = 16


def is_hdf5(content: bytes) -> bool:
    return content.startswith(_SIGNATURE) or is_mat73(content)


def is_mat73(content: bytes) -> bool:
    return content.startswith(b"MATLAB 7.3") or content.startswith(_SIGNATURE, _MATLAB_HEADER_BYTES)


def hdf5_variables(content: bytes, request: Request) -> dict[str, Any]:
    """The variables, in the forms that a MATLAB file gives."""
    h5py = _h5py(request, "save it in MATLAB with the option '-v7', or " if is_mat73(content) else "")
    with request.decoding("HDF5 file"), h5py.File(io.BytesIO(content), "r") as file:
        return _Walker(h5py, file, content, request).value(file, depth=0)


def hdf5_outline(path: Path, request: Request, leave: Callable[..., Any]) -> dict[str, Any]:
    """The variables, where `leave(name, shape, dtype)` may give something in place of an array."""
    h5py = _h5py(request)
    with (
        request.decoding("HDF5 file"),
        path.open("rb") as raw,
        mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as content,
        h5py.File(path, "r", locking=False) as file,
    ):
        return _Walker(h5py, file, content, request, leave).value(file, depth=0)


def hdf5_attributes(path: Path, names: Collection[str], request: Request) -> dict[str, Any]:
    """Those that a file or its top datasets have. A file of another kind has none."""
    with request.decoding("HDF5 file"), path.open("rb") as raw:
        if raw.read(len(_SIGNATURE)) != _SIGNATURE:
            return {}
        h5py = _h5py(request)
        with h5py.File(path, "r", locking=False) as file:
            members = [name for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)]
            nodes = [*(node for name in members if isinstance(node := file[name], h5py.Dataset)), file]
            found = [(node.attrs, name) for node in nodes for name in names if name in node.attrs]
            if any(attributes.get_id(name).dtype.hasobject for attributes, name in found):
                with mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    _check_heaps(content)
            return {name: attributes[name] for attributes, name in found}


@contextmanager
def open_dataset(path: Path, name: str) -> Iterator[Any]:
    import h5py

    # Without locks, as some cluster file systems have none.
    with h5py.File(path, "r", locking=False) as file:
        yield file[name]


def _h5py(request: Request, other_remedy: str = "") -> Any:
    try:
        import h5py
    except ImportError:
        raise request.error(
            f"this is an HDF5 file. To read it, {other_remedy}run: {install_command('hdf5')}"
        ) from None
    return h5py


def _check_heaps(content: bytes | mmap.mmap) -> None:
    """The HDF5 library loops for ever on a heap of strings whose entries do not add up to its size."""
    end = 0
    while (start := content.find(_HEAP_SIGNATURE, end)) >= 0:
        position, end = start + _HEAP_HEADER_BYTES, start + struct.unpack_from("<Q", content, start + 8)[0]
        while position + _HEAP_HEADER_BYTES <= end:
            index, size = struct.unpack_from("<H6xQ", content, position)
            # Entry 0 is the free space, whose size includes its header.
            position += _HEAP_HEADER_BYTES + size + -size % 8 if index else size or end
        if position > end:
            raise ValueError("a heap of strings is inconsistent")


class _Walker:
    def __init__(
        self,
        h5py: Any,
        file: Any,
        content: bytes | mmap.mmap,
        request: Request,
        leave: Callable[..., Any] | None = None,
    ) -> None:
        self.h5py, self.file, self.content, self.request, self.leave = h5py, file, content, request, leave
        self.is_matlab = is_mat73(content[: 2 * _MATLAB_HEADER_BYTES])
        self.unpacked, self.heaps_are_sound = 0, False
        self.seen: dict[Any, Any] = {}

    def value(self, node: Any, depth: int) -> Any:
        if depth > limits.MAX_NESTING:
            raise self.request.error(
                f"groups or cells are nested deeper than the limit of {limits.MAX_NESTING}."
            )
        # A node that many links lead to is read once.
        if node.id not in self.seen:
            read = self._group if isinstance(node, self.h5py.Group) else self._dataset
            self.seen[node.id] = read(node, depth + 1)
        return self.seen[node.id]

    def _group(self, group: Any, depth: int) -> Any:
        # Links to other files are never followed.
        names = [name for name in group if isinstance(group.get(name, getlink=True), self.h5py.HardLink)]
        members = {name: self.value(group[name], depth) for name in names if not name.startswith("#")}
        if "MATLAB_sparse" not in group.attrs:
            return (self._label_attributes(group) if depth > 1 else {}) | members
        values, rows, starts = (np.ravel(members.get(name, [])) for name in ("data", "ir", "jc"))
        return sparse_matrix(
            values, rows, starts, (int(group.attrs["MATLAB_sparse"]), len(starts) - 1), self.request
        )

    def _label_attributes(self, group: Any) -> dict[str, np.ndarray]:
        """A bag's group may keep its label as an attribute, which a labels file replaces."""
        if self.leave or self.request.options.labels_file:
            return {}
        wanted = option_for("label", self.request.options) or USUAL_NAMES["label"].split()
        names = [name for name in group.attrs if name_key(name) in map(name_key, wanted)]
        if names:
            self._check_heaps_once()
        return {name: np.asarray(group.attrs[name]) for name in names}

    def _check_heaps_once(self) -> None:
        if not self.heaps_are_sound:
            _check_heaps(self.content)
            self.heaps_are_sound = True

    def _dataset(self, dataset: Any, depth: int) -> Any:
        if not isinstance(dataset, self.h5py.Dataset) or dataset.shape is None:
            return None
        if dataset.external or dataset.is_virtual:
            raise self.request.error(
                f"the values of {dataset.name} lie in other files, which are not opened."
            )
        if dataset.dtype.hasobject or "MATLAB_class" in dataset.attrs:
            self._check_heaps_once()
        if self.leave and (left := self.leave(dataset.name, dataset.shape, dataset.dtype)) is not None:
            return left
        kind = dataset.attrs.get("MATLAB_class", b"")
        kind = kind.decode() if isinstance(kind, bytes) else str(kind)
        if dataset.attrs.get("MATLAB_object_decode") == 3:
            return Opaque(kind, None)
        if dataset.attrs.get("MATLAB_empty"):
            return np.empty((0, 0))
        self.unpacked += dataset.size * dataset.dtype.itemsize
        limits.check_unpacked(self.request.name, self.unpacked, len(self.content))
        values = np.asarray(dataset[()])
        values = values.T if self.is_matlab else values
        if self.h5py.check_ref_dtype(dataset.dtype):
            cells = [self._referred_to(each, dataset.name, depth) for each in values.ravel(order="F")]
            return cell_array(cells, values.shape if values.ndim > 1 else (len(cells), 1))
        if self.h5py.check_string_dtype(dataset.dtype):
            return np.array([text.decode(errors="replace") for text in values.ravel()]).reshape(values.shape)
        if values.dtype.kind not in "biuf":
            return None
        return text_rows(values) if kind == "char" else values

    def _referred_to(self, reference: Any, holder: str, depth: int) -> Any:
        if not reference:
            raise self.request.error(f"{holder} holds a reference that was never set.")
        target = self.file[reference]
        value = self.value(target, depth)
        return target[reference] if isinstance(reference, self.h5py.RegionReference) else value
