"""APR."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import ClassVar

import numpy as np

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Count, NonNegative, OpenShare
from milrun.methods.core.training import TrainingSet
from milrun.methods.density.rectangles import central_row, discriminating_features, expand_box, grow_box
from milrun.numerics.distances import squared_distances
from milrun.numerics.memory import blocks

Box = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, low, high

_NEGATIVES_FOR_SEEDS = 2000


@dataclass(kw_only=True, repr=False, eq=False)
class APR(BagClassifier):
    """APR: an axis-parallel rectangle, by iterated discrimination.

    Growing a small box that holds an instance of every positive bag alternates with keeping only the
    features that exclude the negative instances. The box is then widened by kernel density estimates.
    A bag is positive when it has an instance inside. An instance's score is its least depth within the
    bounds, as a share of the side's length. One mislabelled positive bag stretches the box, so it suits
    clean data.

    Parameters
    ----------
    margin : float
        How far outside the box a negative instance must lie along a feature for that feature to exclude it,
        in root mean variances of the features.
    tau : float
        The share of a kernel's mass that lies within the side it is centred on. Lower widens the box more.
    epsilon : float
        The share of the estimated density that may stay outside each feature's bounds.
    n_seeds : int
        The paper grows its box from one central instance, which fails where all bags share a background.
        While the box holds negative instances, up to this many seeds are tried, the others far from the
        negatives. 1 is the paper's method.

    Attributes
    ----------
    features_ : array
        The features that the box bounds.
    low_, high_ : arrays
        Their bounds, in the scaled data.

    Notes
    -----
    Cost: a few passes over the instances of positive bags for each positive bag, in each of a few rounds.
    """

    id = "apr"
    title = "APR"
    version = 2
    reference = (
        "Dietterich, Lathrop and Lozano-Pérez. Solving the multiple instance problem with axis-parallel "
        "rectangles. Artificial Intelligence 89, 1997."
    )
    departures = (
        "The features are standardised, so that their units do not matter; the paper's is scaling='none'.",
        "The margin is relative to the spread of the features.",
        "If the box holds negative instances, up to four more seeds, far from the negatives, are tried.",
        "The graded score, by which classes are compared and bags ranked, is ours.",
    )
    accepts_sparse = False
    default_grid: ClassVar = {
        "margin": [0.25, 0.5, 1.0, 2.0],
        "tau": [0.9, 0.99, 0.999],
        "epsilon": [0.002, 0.02, 0.1],
    }

    _memory_remedy = "Use fewer features, or a method that keeps sparse bags sparse, such as milds."

    margin: NonNegative = 1.0
    tau: OpenShare = 0.995
    epsilon: OpenShare = 0.02
    n_seeds: Count = 5

    def _fit(self, train: TrainingSet) -> None:
        key = (self.margin, self.n_seeds)
        self.features_, low, high = train.shared("tight box", key, lambda: self._tight_box(train))
        positives = train.bags.instances[np.ix_(train.in_positive_bag, self.features_)]
        low, high = expand_box(positives, low, high, self.tau, self.epsilon)
        # A side of no length, such as a word that no positive has, still holds its own value.
        slack = 1e-9 * _spread(train.bags) + np.spacing(np.abs(low))
        self.low_, self.high_ = low - slack, high + slack

    def _tight_box(self, train: TrainingSet) -> Box:
        """The first seed's box, unless a later one's holds instances of fewer negative bags."""
        bags, in_negative_bag = train.bags, ~train.in_positive_bag
        positives, negatives = bags.instances[train.in_positive_bag], bags.instances[in_negative_bag]
        offsets = np.concatenate([[0], np.cumsum(bags.sizes[train.positive])])
        tried = []
        for seed in islice(_seeds(positives, offsets, negatives), self.n_seeds):
            box = _discriminate(positives, offsets, negatives, seed, self.margin * _spread(bags))
            features, low, high = box
            inside = ((negatives[:, features] >= low) & (negatives[:, features] <= high)).all(axis=1)
            tried.append((len(np.unique(bags.bag_of[in_negative_bag][inside])), box))
            if not inside.any():
                break
        return min(tried, key=lambda each: each[0])[1]

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        X = bags.points[:, self.features_]
        depths = np.minimum(X - self.low_, self.high_ - X) / (self.high_ - self.low_)
        return depths.min(axis=1)[bags.index]

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 32 * n_instances * n_features


def _discriminate(
    positives: np.ndarray, offsets: np.ndarray, negatives: np.ndarray, seed: int | None, margin: float
) -> Box:
    """Each round keeps a subset of the last one's features, so the rounds end."""
    features = np.arange(positives.shape[1])
    while True:
        rows = grow_box(positives, offsets, central_row(positives, offsets) if seed is None else seed)
        low, high = positives[rows].min(axis=0), positives[rows].max(axis=0)
        kept = discriminating_features(negatives, low, high, margin)
        if len(kept) in (0, len(features)):
            return features, low, high
        features, positives, negatives = features[kept], positives[:, kept], negatives[:, kept]


def _seeds(positives: np.ndarray, offsets: np.ndarray, negatives: np.ndarray) -> Iterator[int | None]:
    """None for the central instance; then each bag's farthest from the negatives, the farthest first."""
    yield None
    sample = negatives[:: len(negatives) // _NEGATIVES_FOR_SEEDS + 1]
    gaps = np.concatenate(
        [
            squared_distances(positives[rows], sample).min(axis=1)
            for rows in blocks(len(positives), len(sample))
        ]
    )
    farthest = [first + gaps[first:stop].argmax() for first, stop in pairwise(offsets)]
    yield from sorted(farthest, key=lambda row: -gaps[row])


def _spread(bags: PackedBags) -> float:
    """The root mean variance of the features that vary."""

    def compute() -> float:
        n_varying = int(np.count_nonzero(np.ptp(bags.points, axis=0)))
        return float(np.sqrt(bags.mean_squared_distance / (2 * max(1, n_varying))))

    return bags.shared("feature spread", None, compute)
