"""A second opinion for `witness`: the keys may be one compact group in a few of the features.

Wide kernels call key whatever is commoner in positive bags, so also the keys' usual companions. EM-DD's
concept is one point with a weight for each feature, and asks only for the best instance of each bag.
"""

from dataclasses import dataclass

import numpy as np

from milrun.methods.core.blind_folds import N_FOLDS, BlindFolds
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import Scaler, is_mostly_zero
from milrun.methods.core.training import TrainingSet
from milrun.methods.density.concepts import Concepts
from milrun.methods.density.emdd import EMDD
from milrun.numerics.state import State

_STARTS = 20
_DISTANCE_FLOOR = 0.5
_MOST_FEATURES = 100


@dataclass(eq=False)
class CompactKeys(State):
    """Concepts, each found without one fold of the bags. It gives each instance's closeness to them."""

    scaler: Scaler
    concepts: list[Concepts]

    def __call__(self, bags: PackedBags) -> np.ndarray:
        return _closeness(self.concepts, self.scaler, bags).mean(axis=1)


def can_seek_concepts(train: TrainingSet, blind: BlindFolds) -> bool:
    """A concept has two parameters for each feature, and learns them from one instance of each bag."""
    points, fewest = train.bags.points, min(len(set(blind.groups[train.y == code])) for code in (0, 1))
    enough_bags = points.shape[1] <= min(len(train.y) / 2, _MOST_FEATURES) and fewest >= N_FOLDS
    return bool(enough_bags and not is_mostly_zero(points))


def compact_keys(
    train: TrainingSet, folds: np.ndarray, rng: np.random.Generator
) -> tuple[CompactKeys, np.ndarray]:
    """Also gives each training instance's closeness to the concept that was found without its fold."""
    bags = train.bags
    scaler = Scaler.fit(bags.dense_points, "standard")
    concepts = [_find_concept(bags, train.y, scaler, folds != fold, rng) for fold in range(N_FOLDS)]
    closeness = _closeness(concepts, scaler, bags)[np.arange(bags.n_instances), folds[bags.bag_of]]
    return CompactKeys(scaler, concepts), closeness


def _find_concept(
    bags: PackedBags, y: np.ndarray, scaler: Scaler, seen: np.ndarray, rng: np.random.Generator
) -> Concepts:
    instances = scaler.transform(bags.instances[seen[bags.bag_of]])
    subset = PackedBags.pack(instances, np.append(0, np.cumsum(bags.sizes[seen])))
    finder = EMDD(max_starts=_STARTS, random_state=int(rng.integers(2**31)))
    finder._fit(TrainingSet(subset, y[seen], (0, 1)))
    return finder.concept_


def _closeness(concepts: list[Concepts], scaler: Scaler, bags: PackedBags) -> np.ndarray:
    """(n_instances, n_concepts)."""
    scaled = PackedBags(scaler.transform(bags.points), bags.index, bags.offsets)
    return -np.log(np.hstack([concept.distances(scaled) for concept in concepts]) + _DISTANCE_FLOOR)
