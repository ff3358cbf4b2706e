"""Bags in the form that methods compute on, with the work that a search shares between fits."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from milrun.numerics import distances
from milrun.numerics.distances import Matrix
from milrun.numerics.duplicates import distinct_rows
from milrun.numerics.memory import BLOCK_ENTRIES, blocks
from milrun.numerics.state import State

T = TypeVar("T")

# Up to this many distinct instances, all their distances are kept (576 MB).
MOST_CACHED_POINTS = 12_000
_MEAN_DISTANCE_SAMPLE = 4_000


class SharedWork:
    """Results that outlive one fit. A search hands the same object to every point of its grid."""

    def __init__(self) -> None:
        self._slots: dict[Hashable, tuple[Any, Any]] = {}

    def shared(self, name: Hashable, depends_on: Any, compute: Callable[[], T]) -> T:
        """`compute()`, done again only when `depends_on` differs from the last call under this name.

        `depends_on` must hold every parameter that the result depends on. The result is not copied.
        """
        slot = self._slots.get(name)
        if slot is None or slot[0] != depends_on:
            self._slots.pop(name, None)
            del slot  # free the old result before making the new one
            slot = self._slots[name] = (depends_on, compute())
        return slot[1]

    def clear(self) -> None:
        self._slots.clear()


@dataclass(eq=False)
class Anchors(State):
    """Training instances that a model keeps: prototypes or support vectors.

    While fitting they are `rows` of all the training points, so that a search can look their
    distances up. A finished model holds the rows themselves, and `rows` is None.
    """

    points: Matrix
    rows: np.ndarray | None = None

    def __len__(self) -> int:
        return self.points.shape[0] if self.rows is None else len(self.rows)

    @property
    def matrix(self) -> Matrix:
        return self.points if self.rows is None else self.points[self.rows]

    def detach(self) -> None:
        self.points, self.rows = self.matrix, None


class PackedBags(SharedWork):
    """Checked bags, with identical instances stored once.

    Instance i is `points[index[i]]`; bag b holds the instances offsets[b] to offsets[b + 1], and
    the caller knows it as bag `numbers[b]`.
    `reused` is true in a search, where computing all distances at once pays. `look_up`, if set,
    gives the squared distances from a matrix of training points to these, out of a larger table.
    `covariates` is (n_bags, n), standardised, if the method accepts them and was given any.
    `shortlisted` says that these are not all of each bag's instances, and not in their own columns;
    `whole_means` then has the mean of all. When all are to be scored, they come with their `shortlists`.
    """

    on_disk = False
    shortlisted = False
    covariates: np.ndarray | None = None
    whole_means: Any = None
    shortlists: "PackedBags | None" = None

    def __init__(self, points: Matrix, index: np.ndarray, offsets: np.ndarray, reused: bool = False) -> None:
        self.points, self.index = points, index
        self.n_points, self.n_features = points.shape
        self._set_layout(offsets, reused)

    def _set_layout(self, offsets: np.ndarray, reused: bool) -> None:
        super().__init__()
        self.offsets, self.reused = offsets, reused
        self.n_bags, self.n_instances = len(offsets) - 1, int(offsets[-1])
        self.sizes, self.numbers = np.diff(offsets), np.arange(self.n_bags)
        self.look_up: Callable[[Matrix], np.ndarray | None] | None = None
        self._by_owner: WeakKeyDictionary[Any, SharedWork] = WeakKeyDictionary()

    @classmethod
    def pack(cls, instances: Matrix, offsets: np.ndarray, reused: bool = False) -> Self:
        first, index = distinct_rows(instances)
        return cls(instances if len(first) == len(index) else instances[first], index, offsets, reused)

    @property
    def judged(self) -> "PackedBags":
        """What the scores of the bags themselves are taken from."""
        return self.shortlists or self

    def with_instances(self, instances: Matrix, offsets: np.ndarray | None = None) -> Self:
        """The same bags, with other instances in place of theirs."""
        other = self.pack(instances, self.offsets if offsets is None else offsets)
        other.covariates, other.shortlisted, other.numbers = self.covariates, self.shortlisted, self.numbers
        return other

    def work_for(self, owner: Any) -> SharedWork:
        """Shared work on these bags that lasts as long as `owner`, such as one set of prototypes."""
        work = self._by_owner.get(owner)
        if work is None:
            work = self._by_owner[owner] = SharedWork()
        return work

    @cached_property
    def instances(self) -> Matrix:
        return self.points if self.n_points == self.n_instances else self.points[self.index]

    @property
    def dense_points(self) -> np.ndarray:
        return self.points.toarray() if sparse.issparse(self.points) else self.points

    @cached_property
    def bag_of(self) -> np.ndarray:
        """The bag of each instance."""
        return np.repeat(np.arange(self.n_bags), self.sizes)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many instances each point stands for."""
        return np.bincount(self.index).astype(np.float64)

    def bag_max(self, per_instance: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(per_instance, self.offsets[:-1])

    def bag_argmax(self, per_instance: np.ndarray) -> np.ndarray:
        """Each bag's first instance of highest value, as a position among all instances."""
        highest = np.flatnonzero(per_instance == self.bag_max(per_instance)[self.bag_of])
        return highest[np.searchsorted(highest, self.offsets[:-1])]

    def split(self, per_instance: np.ndarray) -> list[np.ndarray]:
        return np.split(per_instance, self.offsets[1:-1])

    def locate(self, instances: np.ndarray) -> np.ndarray:
        """(bag, position within the bag) for each of the given instances."""
        bags = self.bag_of[instances]
        return np.column_stack([self.numbers[bags], instances - self.offsets[bags]])

    def anchors(self, instances: np.ndarray) -> Anchors:
        return Anchors(self.points, self.index[instances])

    @cached_property
    def squared_distances(self) -> np.ndarray:
        """(n_points, n_points) float32. Mind MOST_CACHED_POINTS."""
        known = self.look_up(self.points) if self.look_up else None
        return distances.pairwise_squared_distances(self.points) if known is None else known

    @cached_property
    def mean_squared_distance(self) -> float:
        """Over all pairs of instances; 1 if they are all the same."""
        return distances.mean_squared_distance(self.points, self.counts) or 1.0

    @cached_property
    def mean_distance(self) -> float:
        """Over pairs of instances, or of an evenly spaced sample beyond MOST_CACHED_POINTS."""
        if self.n_points <= MOST_CACHED_POINTS:
            return distances.mean_distance(self.squared_distances, self.counts) or 1.0
        sample = self.index[np.linspace(0, self.n_instances - 1, _MEAN_DISTANCE_SAMPLE).astype(int)]
        among_sample = distances.pairwise_squared_distances(self.points[sample])
        return distances.mean_distance(among_sample, np.ones(len(sample))) or 1.0

    def cached_distances(self, anchors: Anchors) -> np.ndarray | None:
        """(all the anchors' training points, n_points) float32, if that table exists or is worth making."""
        source = anchors.points
        if anchors.rows is None:
            return None
        if source is self.points and "squared_distances" in vars(self):
            return self.squared_distances
        if not self.reused or max(source.shape[0], self.n_points) > MOST_CACHED_POINTS:
            return None
        if source is self.points:
            return self.squared_distances

        def compute() -> tuple[np.ndarray, Matrix]:
            table = self.look_up(source) if self.look_up else None
            if table is None:
                table = np.empty((source.shape[0], self.n_points), dtype=np.float32)
                for block in blocks(*table.shape):
                    table[block] = distances.squared_distances(source[block], self.points)
            return table, source  # holding the source keeps its id unique

        return self.shared("distances from training points", id(source), compute)[0]

    def distances_from(self, anchors: Anchors) -> np.ndarray:
        """Squared distances, (len(anchors), n_points), float32 or float64."""
        table = self.cached_distances(anchors)
        if table is not None:
            return table[anchors.rows]
        return distances.squared_distances(anchors.matrix, self.points)

    def nearest_to(self, anchors: Anchors) -> np.ndarray:
        """Squared distance from each anchor to each bag's nearest instance, (n_bags, len(anchors))."""
        return self.work_for(anchors).shared("nearest", None, lambda: self._nearest_to(anchors))

    def _nearest_to(self, anchors: Anchors) -> np.ndarray:
        table = self.cached_distances(anchors)
        if table is not None and anchors.rows is not None and (self.reused or 4 * len(anchors) > len(table)):

            def for_all_points() -> np.ndarray:
                by_own_point = table if anchors.points is self.points else np.ascontiguousarray(table.T)
                return distances.segment_minima(by_own_point, self.index, self.offsets)

            return self.shared("nearest to training points", id(table), for_all_points).take(anchors.rows, 1)
        matrix = anchors.matrix
        nearest = np.empty((self.n_bags, len(anchors)))
        width = max(128, BLOCK_ENTRIES // self.n_points)
        for start in range(0, len(anchors), width):
            block = distances.squared_distances(self.points, matrix[start : start + width])
            nearest[:, start : start + width] = distances.segment_minima(block, self.index, self.offsets)
        return nearest
