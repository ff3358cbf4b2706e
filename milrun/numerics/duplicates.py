"""Merging identical rows."""

import numpy as np
from scipy import sparse

from milrun.numerics.compiled import compiled
from milrun.numerics.distances import Matrix

_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the distinct rows, in order of appearance, and each row's index among them.

    A sparse X must be in canonical form, without stored zeros.
    """
    if sparse.issparse(X):
        seen: dict[tuple[bytes, bytes], int] = {}
        spans = (slice(start, stop) for start, stop in zip(X.indptr[:-1], X.indptr[1:], strict=True))
        keys = ((X.indices[span].tobytes(), X.data[span].tobytes()) for span in spans)
        first = np.array([seen.setdefault(key, row) for row, key in enumerate(keys)])
    else:
        first = _first_occurrences(np.ascontiguousarray(X).view(np.uint64))
    is_first = first == np.arange(len(first))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]


@compiled
def _first_occurrences(words: np.ndarray) -> np.ndarray:
    n_rows, n_columns = words.shape
    table = np.full(2 * n_rows + 1, -1)
    first = np.empty(n_rows, dtype=np.int64)
    for i in range(n_rows):
        code = np.uint64(0)
        for j in range(n_columns):  # a sum, since that vectorises
            word = (words[i, j] ^ (words[i, j] >> np.uint64(32))) * (np.uint64(2 * j + 1) * _SCRAMBLER)
            code += word ^ (word >> np.uint64(29))
        slot = np.int64(code % np.uint64(len(table)))
        while table[slot] >= 0 and not _same(words[table[slot]], words[i]):
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot] = i
        first[i] = table[slot]
    return first


@compiled
def _same(a: np.ndarray, b: np.ndarray) -> bool:
    differing = np.uint64(0)
    for j in range(len(a)):
        differing |= a[j] ^ b[j]
    return differing == 0
