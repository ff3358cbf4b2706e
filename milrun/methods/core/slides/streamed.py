"""Bags that are read, checked and scaled one at a time, and when they are."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.disk_bags import DiskBag, is_large
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import Scaler
from milrun.methods.core.validation import check_values
from milrun.numerics.memory import BLOCK_ENTRIES

# Smaller bags gain little from streaming, so they are loaded while that is cheap.
_SLIDE = 100  # mean instances per bag
_MOST_LOADED_VALUES = 2**26
# In bags this large, a few keys drown without a shortlist, even if the bags are few.
_LARGE_SLIDE, _FEWEST_LARGE_SLIDES = 500, 8


def _are_dense(bags: Sequence[Any]) -> bool:
    return bool(len(bags)) and all(isinstance(bag, DiskBag | np.ndarray) and bag.ndim == 2 for bag in bags)


def are_many(bags: Sequence[Any]) -> bool:
    """Whether these are dense bags that are large enough to lie on disk."""
    return _are_dense(bags) and is_large(bags)


def streams(out_of_core: str | None, bags: Sequence[Any]) -> bool:
    """Whether a method streams over these bags. Their sizes decide, never where they lie or free memory."""
    if not out_of_core or not _are_dense(bags):
        return False
    n_instances = sum(map(len, bags))
    if not is_large(bags):
        are_large = len(bags) >= _FEWEST_LARGE_SLIDES and n_instances >= _LARGE_SLIDE * len(bags)
        return are_large and out_of_core == "shortlist"
    is_too_large = n_instances * bags[0].shape[1] > _MOST_LOADED_VALUES
    return n_instances >= _SLIDE * len(bags) or (is_too_large and out_of_core == "whole")


def read_slide(bags: Sequence[Any], position: int) -> np.ndarray:
    """One checked, dense bag, in its own precision."""
    bag = bags[position]
    if isinstance(bag, DiskBag) and not bag.may_have_missing:
        return bag.read()
    values = bag.toarray() if sparse.issparse(bag) else np.asarray(bag)
    check_values(values, np.array([0, len(values)]), position)
    return values


def in_parts(bags: Sequence[Any]) -> Iterator[slice]:
    """Runs of bags that are small enough to load together."""
    start, values = 0, 0
    for position, bag in enumerate(bags):
        if values and values + bag.size > BLOCK_ENTRIES:
            yield slice(start, position)
            start, values = position, 0
        values += bag.size
    yield slice(start, None)


class StreamedBags(PackedBags):
    """Stands in for packed bags, but holds no instances: `batches` reads them when a method asks."""

    on_disk = True

    def __init__(self, sources: Sequence[Any], scaler: Scaler) -> None:
        self.sources, self.scaler, self.n_features = sources, scaler, sources[0].shape[1]
        self._set_layout(np.cumsum([0, *map(len, sources)]), reused=False)

    def scaled(self, position: int, dtype: type = np.float64) -> np.ndarray:
        values: np.ndarray = np.array(read_slide(self.sources, position), dtype=dtype)
        if self.scaler.factor is not None:
            values -= 0 if self.scaler.shift is None else self.scaler.shift.astype(dtype)
            values *= self.scaler.factor.astype(dtype)
        return values
