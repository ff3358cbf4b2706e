"""Which bags no split may part: those of one group, and copies of one bag."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from milrun.data.disk_bags import DiskBag

# A bag with more instances and more values than these is known by its size and by so many evenly spaced
# instances, so that a slide is not read whole.
_MOST_COMPARED, _MOST_VALUES, _SAMPLED = 256, 2**18, 32
_BATCH_VALUES = 2**14  # they stay in the processor's cache
_ROW_FACTOR = np.uint64(0xD6E8FEB86659FD93)


def fingerprints(bags: Sequence[Any]) -> np.ndarray:
    """A number for each bag that its copies share, in any precision and in any order of the instances."""
    digests = []
    for batch in _batches(bags):
        parts = list(map(_compared_part, batch))
        sums = _row_sums(parts[0] if len(parts) == 1 else np.concatenate(parts)) * _ROW_FACTOR
        stop = 0
        for bag, part in zip(batch, parts, strict=True):
            start, stop = stop, stop + part.shape[0]
            content = np.sort(sums[start:stop]).astype("<u8").tobytes() + repr(bag.shape[0]).encode()
            digests.append(hashlib.blake2b(content, digest_size=8).digest())
    return np.frombuffer(b"".join(digests), dtype="<u8").astype(np.uint64)


def _batches(bags: Sequence[Any]) -> Iterator[list[Any]]:
    """Runs of small dense bags. One at a time, they would take half as long as a small fit."""
    for (is_dense, width), run in groupby(bags, lambda bag: (isinstance(bag, np.ndarray), bag.shape[1])):
        batch, n_values = [], 0
        for bag in run:
            batch.append(bag)
            n_values += bag.shape[0] * width
            if not is_dense or n_values >= _BATCH_VALUES:
                yield batch
                batch, n_values = [], 0
        if batch:
            yield batch


def _compared_part(bag: Any) -> Any:
    size = bag.shape[0]
    if size > _MOST_COMPARED and size * bag.shape[1] > _MOST_VALUES:
        rows = np.linspace(0, size - 1, _SAMPLED).astype(np.intp)
        return bag.read(rows) if isinstance(bag, DiskBag) else bag[rows]
    return bag


def _row_sums(matrix: Any) -> np.ndarray:
    """A sum over the non-zero values is the same for a sparse and a dense matrix."""
    if not sparse.issparse(matrix):
        return _mixed(np.asarray(matrix), np.arange(matrix.shape[1])).sum(axis=1)
    cells, sums = matrix.tocoo(), np.zeros(matrix.shape[0], dtype=np.uint64)
    np.add.at(sums, cells.row, _mixed(cells.data, cells.col))
    return sums


def _mixed(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A scrambled word for each value in its column, and 0 for 0."""
    with np.errstate(over="ignore"):
        words = np.add(values, 0, dtype=np.float32, casting="unsafe").view(np.uint32).astype(np.uint64)
    words *= (2 * columns.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    words ^= words >> np.uint64(32)
    return words


def group_prints(groups: Any) -> np.ndarray:
    """A number for each bag's group, by which a model knows it again without holding its name."""
    names = (str(group).casefold().encode(errors="replace") for group in groups)
    return np.array([int.from_bytes(hashlib.sha256(name).digest()[:8]) for name in names], dtype=np.uint64)


def with_copies(prints: np.ndarray, groups: Any = None) -> np.ndarray | None:
    """The groups, of which those that share a bag have become one. None if every bag stands alone."""
    _, copies = np.unique(prints, return_inverse=True)
    if copies.max() + 1 == len(copies):
        return None if groups is None else np.asarray(groups)
    groups = np.arange(len(copies)) if groups is None else np.asarray(groups)
    n_bags, codes = len(copies), np.unique(groups, return_inverse=True)[1]
    links = sparse.coo_array((np.ones(n_bags), (codes, n_bags + copies)), shape=(2 * n_bags, 2 * n_bags))
    merged = connected_components(links, directed=False)[1][codes]
    _, first, merged = np.unique(merged, return_index=True, return_inverse=True)
    return groups[first][merged]
