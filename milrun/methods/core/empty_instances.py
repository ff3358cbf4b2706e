"""An empty instance, such as a blank sentence, is no evidence.

It lies at the origin, nearer to every other text than those lie to each other, so a method that measures
distances would take it for something remarkable.
"""

import numpy as np

from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import is_mostly_zero
from milrun.methods.core.training import TrainingSet
from milrun.numerics.distances import Matrix, squared_norms

_WIDE = 64  # among this many features, a row of zeros is padding and no measurement


def zeros_are_empty(bags: PackedBags) -> bool:
    """Whether a row of zeros among bags like these says that nothing is there."""
    return not bags.shortlisted and (bags.n_features >= _WIDE or is_mostly_zero(bags.points))


def are_empty(bags: PackedBags) -> np.ndarray:
    """For each instance."""
    return _is_zero(bags.points)[bags.index]


def without_empty(bags: PackedBags) -> tuple[PackedBags, np.ndarray]:
    """The bags, of which a wholly empty one keeps one instance, and which instances are kept."""
    kept = ~are_empty(bags)
    kept[bags.offsets[:-1][~bags.bag_max(kept)]] = True
    if kept.all():
        return bags, kept
    return bags.with_instances(bags.instances[kept], np.append(0, np.cumsum(kept))[bags.offsets]), kept


def training_without_empty(train: TrainingSet) -> TrainingSet:
    def drop() -> tuple[PackedBags | None, np.ndarray]:
        bags, kept = without_empty(train.bags)
        return None if bags is train.bags else bags, kept  # what refers to its holder is never freed

    bags, kept = train.bags.shared("without empty instances", None, drop)
    if bags is None:
        return train
    other = train.on(bags)
    other.truth = None if train.truth is None else train.truth[kept]
    return other


def _is_zero(points: Matrix) -> np.ndarray:
    return squared_norms(points) == 0
