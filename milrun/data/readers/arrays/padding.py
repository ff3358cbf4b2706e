"""Bags that were padded to one length, so that they could be stacked."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.readers.arrays.variables import title
from milrun.data.readers.request import Request

_NAMED_FOR_PADDING = re.compile(r"mask|len|size|count|pad|valid", re.IGNORECASE)
_FEWEST_PADDED_BAGS = 2


def real_rows(bags: Sequence[Any], others: dict[str, Any], request: Request) -> np.ndarray | None:
    """Which rows of each bag are instances, or None if all are. `others` may hold a mask or the sizes."""
    shape = (len(bags), bags[0].shape[0])
    if any(sparse.issparse(bag) or bag.shape != bags[0].shape for bag in bags) or shape[1] < 2:
        return None
    for name, is_real in _stated(others, shape):
        is_named = _NAMED_FOR_PADDING.search(name) and _is_at_one_end(is_real)
        if is_named and is_real.all():
            return None
        if is_real.any(axis=1).all() and not is_real.all() and (is_named or _is_one_row(bags, ~is_real)):
            request.note("Left out", f"the padding that {title(name)} marks")
            return is_real
    ends = np.array([0, shape[1] - 1])
    if bags[0].shape[1] < 2 or not any(_is_level(_rows(bag, ends)).any() for bag in bags):
        return None
    is_real = np.array([~_is_level(_rows(bag, None)) for bag in bags])
    is_padded = (~is_real).any(axis=1).sum() >= _FEWEST_PADDED_BAGS and is_real.any(axis=1).all()
    if not (is_padded and _is_at_one_end(is_real) and _is_one_row(bags, ~is_real)):
        return None
    request.note("Left out", f"{(~is_real).sum()} rows of padding, which fill the bags to one length")
    return is_real


def _stated(others: dict[str, Any], shape: tuple[int, int]) -> Iterator[tuple[str, np.ndarray]]:
    """Each reading of a variable as a mask or as sizes. PyTorch's `key_padding_mask` marks the padding."""
    for name, value in sorted(others.items(), key=lambda item: not _NAMED_FOR_PADDING.search(item[0])):
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            continue
        if value.shape in (shape, (*shape, 1)) and len(np.unique(value)) <= 2:
            is_set = value.reshape(shape) != 0
            is_inverted = not is_set[:, 0].all() and not is_set[:, -1].all()
            yield (
                name,
                ~is_set if is_inverted and ((~is_set)[:, 0].all() or (~is_set)[:, -1].all()) else is_set,
            )
        elif value.size == shape[0] and not (value % 1).any() and value.min() > 0 and value.max() <= shape[1]:
            yield name, np.arange(shape[1]) < value.reshape(-1, 1)


def _rows(bag: Any, rows: np.ndarray | None) -> np.ndarray:
    if hasattr(bag, "read_unchecked"):
        return bag.read_unchecked(rows)
    return np.asarray(bag if rows is None else bag[rows])


def _is_level(rows: np.ndarray) -> np.ndarray:
    return np.asarray((rows == rows[:, :1]).all(axis=1) | (rows != rows).all(axis=1))


def _is_at_one_end(is_real: np.ndarray) -> bool:
    steps = np.diff(is_real.astype(np.int8), axis=1)
    return bool((steps <= 0).all() or (steps >= 0).all())


def _is_one_row(bags: Sequence[Any], is_padding: np.ndarray) -> bool:
    fillers = [
        np.unique(np.nan_to_num(_rows(bag, np.flatnonzero(rows)).astype(float)), axis=0)[:2]
        for bag, rows in zip(bags, is_padding, strict=True)
        if rows.any()
    ]
    return is_padding.sum() > 1 and len(np.unique(np.concatenate(fillers), axis=0)) == 1
