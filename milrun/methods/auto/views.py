"""The scalings that `auto` tries, and what it measures of the bags in each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import Scaler, is_mostly_zero
from milrun.numerics import distances
from milrun.numerics.bag_statistics import bag_statistics
from milrun.numerics.distances import Matrix
from milrun.numerics.memory import blocks
from milrun.numerics.state import State

MOST_CENTRES = 500
_MOST_QUANTILES, _MOST_SAMPLED = 500, 4000
_ALIKE = 0.9  # a cosine
_MOST_PRECISE_DISTANCES = 5 * 10**6  # a larger table of training distances is made in single precision


def scalings_for(points: Matrix) -> tuple[str, ...]:
    """Ranking would blow up the rare words of text. Min-max is left out where it would change little."""
    if is_mostly_zero(points):
        return ("unscaled", "root", "unit", "minmax")
    sample = _dense_columns(_evenly(points), _used_columns(points))
    # What each feature adds to the mean squared distance.
    as_given, rescaled = sample.var(axis=0), Scaler.fit(sample, "minmax").transform(sample).var(axis=0)
    are_alike = as_given @ rescaled > _ALIKE * np.linalg.norm(as_given) * np.linalg.norm(rescaled)
    return ("unscaled", "rank") if are_alike else ("unscaled", "rank", "minmax")


@dataclass(eq=False)
class AutoScaling(State):
    """One scaling, in units of the root-mean-square distance between training instances.

    Beside those of `Scaler` there are "root" (signed square roots), "unit" (instances of length 1)
    and "rank" (a value's place among the `quantiles` of the `columns` that are not all zero).
    """

    name: str
    scaler: Scaler
    columns: np.ndarray | None = None
    quantiles: np.ndarray | None = None
    factor: float = 1.0

    @classmethod
    def fit(cls, points: Matrix, name: str) -> tuple[Self, Matrix]:
        """The scaling, and the points in it."""
        scaling = cls(name, Scaler.fit(points, name if name in ("standard", "minmax") else "none"))
        if name == "rank":
            used = _used_columns(points)
            ordered = np.sort(_dense_columns(_evenly(points), used), axis=0)
            steps = np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_QUANTILES)).round().astype(int)
            scaling.columns, scaling.quantiles = used, np.ascontiguousarray(ordered[steps].T)
        placed = scaling(points)
        mean_square = distances.mean_squared_distance(placed, np.ones(points.shape[0]))
        scaling.factor = float(mean_square or 1.0) ** -0.5
        return scaling, placed * scaling.factor

    def __call__(self, points: Matrix) -> Matrix:
        points = self.scaler.transform(points)
        if self.name == "root":
            points = points.sign() * abs(points).sqrt() if sparse.issparse(points) else _signed_root(points)
        elif self.name == "unit":
            lengths = np.sqrt(distances.squared_norms(points))
            points = sparse.diags_array(1 / np.where(lengths > 0, lengths, 1.0)) @ points
        elif self.columns is not None and self.quantiles is not None:
            points = _ranks(_dense_columns(points, self.columns), self.quantiles)
        return points * self.factor


@dataclass(eq=False)
class Measures:
    """All that the members need to know of some bags in one view."""

    offsets: np.ndarray
    statistics: Matrix
    nearest: np.ndarray  # (n_bags, n_landmarks): the distance to the bag's nearest instance
    similarities: np.ndarray  # (n_instances, n_centres): a Gaussian kernel
    novelty: np.ndarray  # (n_instances,): the squared distance to the nearest landmark of a negative bag


@dataclass(eq=False)
class AutoView(State):
    """A scaling and the landmarks in it. The first `n_centres` landmarks also serve as kernel centres."""

    scaling: AutoScaling
    landmarks: Matrix
    negative: np.ndarray  # the landmarks from negative bags; none unless there are two classes
    n_centres: int
    gamma: float = 3.0

    @classmethod
    def fit(
        cls, bags: PackedBags, name: str, landmarks: np.ndarray, groups: np.ndarray, is_negative: np.ndarray
    ) -> tuple[Self, Measures]:
        """The view and its training bags' measures. `landmarks` are positions among the instances."""
        owners = bags.bag_of[landmarks]
        scaling, placed = AutoScaling.fit(bags.points, name)
        negative = np.flatnonzero(is_negative[owners])
        view = cls(scaling, placed[bags.index[landmarks]], negative, min(len(landmarks), MOST_CENTRES))
        measures = view._measure(placed, bags, (groups, groups[owners]))
        # No new bag would come as near to a landmark as the group that holds it.
        own = groups[:, None] == groups[owners]
        least = measures.nearest.min(axis=0, where=~own, initial=np.inf)
        np.maximum(measures.nearest, least, out=measures.nearest)
        return view, measures

    def measure(self, bags: PackedBags) -> Measures:
        return self._measure(self.scaling(bags.points), bags, None)

    def _measure(
        self, placed: Matrix, bags: PackedBags, groups: tuple[np.ndarray, np.ndarray] | None
    ) -> Measures:
        """Training bags come with their `groups` and the landmarks', so that novelty hides their labels."""
        instances = placed if bags.n_points == bags.n_instances else placed[bags.index]
        points, landmarks, n_landmarks = instances, self.landmarks, self.landmarks.shape[0]
        if (
            groups
            and not sparse.issparse(placed)
            and bags.n_instances * n_landmarks > _MOST_PRECISE_DISTANCES
        ):
            origin = landmarks.mean(axis=0)
            points, landmarks = (points - origin).astype(np.float32), (landmarks - origin).astype(np.float32)
        nearest = np.full((bags.n_bags, n_landmarks), np.inf)
        similarities = np.empty((bags.n_instances, self.n_centres), dtype=points.dtype)
        novelty = np.empty(bags.n_instances)
        for rows in blocks(bags.n_instances, 8 * n_landmarks):
            table = distances.squared_distances(points[rows], landmarks)
            # The floor keeps products of two in single precision from becoming slow subnormal numbers.
            similarities[rows] = np.exp(np.maximum(-self.gamma * table[:, : self.n_centres], -40))
            bag_of, to_negative = bags.bag_of[rows], table.take(self.negative, axis=1)
            if groups:
                to_negative[groups[0][bag_of, None] == groups[1][self.negative]] = np.inf
            novelty[rows] = to_negative.min(axis=1, initial=np.inf)
            present = slice(bag_of[0], bag_of[-1] + 1)
            bounds = np.searchsorted(bag_of, np.arange(present.start, present.stop + 1))
            minima = distances.segment_minima(table, np.arange(len(table)), bounds)
            np.minimum(nearest[present], minima, out=nearest[present])
        novelty[np.isinf(novelty)] = 0.0  # there was no negative landmark to compare with
        statistics = bag_statistics(instances, bags.offsets)
        return Measures(bags.offsets, statistics, np.sqrt(nearest, out=nearest), similarities, novelty)


def _signed_root(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(values)), values)


def _evenly(points: Matrix) -> Matrix:
    return points[:: -(-points.shape[0] // _MOST_SAMPLED)]


def _used_columns(points: Matrix) -> np.ndarray:
    return np.unique(points.indices) if sparse.issparse(points) else np.flatnonzero(points.any(axis=0))


def _dense_columns(points: Matrix, columns: np.ndarray) -> np.ndarray:
    return points[:, columns].toarray() if sparse.issparse(points) else points[:, columns]


def _ranks(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Twice the mid-rank, so that a tied value lies in the middle of its run."""
    ranks = np.empty(values.shape[::-1])
    for j, (known, column) in enumerate(zip(quantiles, np.ascontiguousarray(values.T), strict=True)):
        below = np.searchsorted(known, column)
        up_to_tie = np.append(np.searchsorted(known, known, "right"), len(known))[below]
        ranks[j] = below + np.where(known.take(below, mode="clip") == column, up_to_tie, below)
    return np.ascontiguousarray(ranks.T)
