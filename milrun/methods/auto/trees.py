"""The two members of `auto` that cut single features, where the others measure distances over all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from milrun.methods.core.linear_heads import covariates_of
from milrun.methods.core.packed import PackedBags
from milrun.methods.ensembles.extra_trees import Grower, predictions
from milrun.methods.ensembles.forest import Forest
from milrun.methods.ensembles.pooled_trees import pooled
from milrun.methods.witness.geometry import like_word_counts
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.state import State

_BAG_TREES, _BAG_FOLDS = 300, 5
_INSTANCE_TREES, _MIN_LEAF = 64, 3
_MOST_ROWS, _MOST_FEATURES = 3000, 4096


@dataclass(eq=False)
class AutoTrees(State):
    """Trees on each bag's summary, or the mean vote of trees on instances that inherit their bag's target."""

    forest: Forest
    on_instances: bool

    def __call__(self, bags: PackedBags) -> np.ndarray:
        if self.on_instances:
            return bag_means(self.of_instances(bags), bags.offsets)
        return predictions(self.forest, _summaries(bags))

    def of_instances(self, bags: PackedBags) -> np.ndarray:
        return predictions(self.forest, bags.dense_points)[bags.index]


def suit_trees(bags: PackedBags) -> bool:
    """Among very many features, a few single ones seldom hold the signal."""
    return bags.n_features <= _MOST_FEATURES and not like_word_counts(bags.points)


def fit_trees(
    bags: PackedBags,
    targets: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
    share_tried: float | None,
) -> Iterator[tuple[str, AutoTrees, np.ndarray]]:
    """Each member's name, the member, and its held-out scores."""
    grower = Grower(_summaries(bags), share_tried=share_tried, most_rows=_MOST_ROWS)
    forest, votes = grower.grow_held_out(targets, np.ones(bags.n_bags), groups, _BAG_TREES, rng, _BAG_FOLDS)
    yield "pooled trees", AutoTrees(forest, on_instances=False), votes

    grower, bag_of = Grower(bags.dense_points[bags.index], _MIN_LEAF, most_rows=_MOST_ROWS), bags.bag_of
    weights = np.minimum(1.0, 2 * np.median(bags.sizes) / bags.sizes)
    forest, votes = grower.grow_held_out(
        targets[bag_of], weights[bag_of], groups[bag_of], _INSTANCE_TREES, rng
    )
    yield "instance trees", AutoTrees(forest, on_instances=True), bag_means(votes, bags.offsets)


def _summaries(bags: PackedBags) -> np.ndarray:
    return np.hstack([pooled(bags.instances, bags.offsets), covariates_of(bags)])
