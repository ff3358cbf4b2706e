"""Which bags and instances stand for data too large to take whole. The same data gives the same sample."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.disk_bags import DiskBag

MOST_BAGS = 1000
MOST_VALUES = 2**23
_LEAST_PER_BAG = 16


def some_bags(data: BagSet) -> BagSet:
    """As near equally many of each class as there are."""
    if len(data) <= MOST_BAGS:
        return data
    strata = np.zeros(len(data)) if data.y is None else data.target.strata(data.y)
    _, stratum, counts = np.unique(strata, axis=0, return_inverse=True, return_counts=True)
    turns = np.random.default_rng(0).random(len(data)) * counts[stratum.ravel()]
    return data.subset(np.sort(np.argsort(turns)[:MOST_BAGS]))


def most_per_bag(bags: list[Any], most_instances: int) -> int:
    """The largest size to which the bags can be cut so that they have few enough instances and values."""
    sizes = np.sort([bag.shape[0] for bag in bags])
    width = sum(bag.nnz if sparse.issparse(bag) else bag.size for bag in bags) / sizes.sum()
    room = min(most_instances, MOST_VALUES / max(width, 1))
    shares = (room - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)
    return max(_LEAST_PER_BAG, int(shares.max())) if sizes.sum() > room else int(sizes[-1])


def rows_of(bag: Any, rows: np.ndarray) -> Any:
    return bag.read(rows) if isinstance(bag, DiskBag) else bag[rows]


def stacked(parts: list[Any]) -> Any:
    if any(map(sparse.issparse, parts)):
        return sparse.csr_array(sparse.vstack([sparse.csr_array(part) for part in parts]), dtype=float)
    return np.concatenate(parts, dtype=float)


def across_scores(scores: np.ndarray, most: int) -> np.ndarray:
    """Rising positions of instances at even steps from the highest score down, so a rare key one stays."""
    steps = np.arange(count := min(most, len(scores))) * len(scores) // count
    return np.sort(np.argsort(-scores, kind="stable")[steps])


@dataclass(frozen=True)
class Sample:
    """Instances drawn apart from each bag's key ones and its others.

    Attributes
    ----------
    bag, row : each one's bag, and its position there
    place : its position among all instances
    weight : the share of its bag that it stands for
    """

    bag: np.ndarray
    row: np.ndarray
    place: np.ndarray
    weight: np.ndarray

    @classmethod
    def drawn(cls, sizes: np.ndarray, is_key: np.ndarray, most: int) -> Self:
        rng, starts, weight = np.random.default_rng(0), np.cumsum([0, *sizes]), np.zeros(len(is_key))
        for start, stop in pairwise(starts):
            for side in (is_key[start:stop], ~is_key[start:stop]):
                count = side.sum() if stop - start <= most else min(side.sum(), most // 2)
                chosen = rng.choice(np.flatnonzero(side), count, replace=False)
                weight[start + chosen] = side.mean() / max(count, 1)
        place = np.flatnonzero(weight)
        bag = np.searchsorted(starts, place, side="right") - 1
        return cls(bag, place - starts[bag], place, weight[place])

    def rows_by_bag(self) -> list[np.ndarray]:
        return np.split(self.row, np.flatnonzero(np.diff(self.bag)) + 1)

    def summing(self, chosen: np.ndarray) -> sparse.csr_array:
        """(n_bags, n_drawn): the weights of the chosen instances, in their bags' rows."""
        return sparse.csr_array((self.weight * chosen, (self.bag, np.arange(len(self.bag)))))
