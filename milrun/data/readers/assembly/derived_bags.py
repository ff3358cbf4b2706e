"""Bags that follow from others and, if those are on disk, are worked out each time they are read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from milrun.data.disk_bags import DiskBag, loaded


def end_to_end(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if not (on_disk := [part for part in parts if isinstance(part, DiskBag)]):
        return np.concatenate(parts)
    shape, dtype = (sum(map(len, parts)), parts[0].shape[1]), np.result_type(*(part.dtype for part in parts))
    return _derived(replace(on_disk[0], dtype=dtype), partial(_concatenated, tuple(parts)), shape)


def with_rows(bag: Any, rows: np.ndarray) -> Any:
    if not isinstance(bag, DiskBag):
        return bag[rows]
    return _derived(bag, partial(bag.read_unchecked, rows), (len(rows), bag.shape[1]))


def flattened_stack(stack: Any) -> Any:
    """From regions x patches x features, a row for each patch."""
    if not isinstance(stack, DiskBag):
        return stack.reshape(-1, stack.shape[-1])
    return _derived(stack, partial(_read_flat, stack), (stack.shape[0] * stack.shape[1], stack.shape[2]))


def _concatenated(parts: Sequence[Any]) -> np.ndarray:
    return np.concatenate(loaded(parts))


def _read_flat(stack: DiskBag) -> np.ndarray:
    with stack.open_array(stack.path, stack.variable) as stored:
        return np.array(stored[...]).reshape(-1, stack.shape[-1])


def _derived(bag: DiskBag, read: Callable[[], np.ndarray], shape: tuple[int, int]) -> DiskBag:
    return replace(bag, variable=read, open_array=_opened, shape=shape, transposed=False, features=None)


@contextmanager
def _opened(_: Path, read: Callable[[], np.ndarray]) -> Iterator[np.ndarray]:
    yield read()
