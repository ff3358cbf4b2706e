"""Filling in missing feature values from the training bags."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.disk_bags import DiskBag, is_large, loaded, sampled
from milrun.data.features.steps import Step

_SAMPLED_VALUES = 2**22


def has_missing(bags: Sequence[Any]) -> bool:
    """A bag on disk is not read to find out."""
    return any(
        bag.may_have_missing
        if isinstance(bag, DiskBag)
        else np.isnan(bag.data if sparse.issparse(bag) else bag).any()
        for bag in bags
    )


def _sparse_medians(instances: sparse.csc_array) -> np.ndarray:
    medians = np.zeros(instances.shape[1])
    # A column that is more than half zeros has the median 0.
    for column in np.flatnonzero(2 * np.diff(instances.indptr) >= instances.shape[0]):
        medians[column] = np.nanmedian(instances[:, [column]].toarray())
    return medians


@dataclass(eq=False)
class Imputer(Step):
    """Replaces NaN by the feature's median over the training instances, or 0 if it has no value there.

    The medians of a large data set are those of a sample.
    """

    medians: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def fit(self, bags: Sequence[Any]) -> Self:
        if is_large(bags) and not sparse.issparse(bags[0]):
            bags = list(sampled(bags, _SAMPLED_VALUES // bags[0].shape[1], np.random.default_rng(0)))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "All-NaN slice")
            if sparse.issparse(bags[0]):
                medians = _sparse_medians(sparse.csc_array(sparse.vstack(bags)))
            else:
                medians = np.nanmedian(np.concatenate(loaded(bags), dtype=float), axis=0)
        return type(self)(np.nan_to_num(medians))

    def transform(self, bags: Sequence[Any]) -> list[Any]:
        return [self._filled(bag) for bag in bags]

    def _filled(self, bag: Any) -> Any:
        if not has_missing([bag]):
            return bag
        if isinstance(bag, DiskBag):
            return bag.filled(self.medians)
        if not sparse.issparse(bag):
            return np.where(np.isnan(bag), self.medians, bag)
        filled = sparse.csr_array(bag, copy=True)
        gaps = np.isnan(filled.data)
        filled.data[gaps] = self.medians[filled.indices[gaps]]
        return filled
