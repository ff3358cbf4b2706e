"""The two tree baselines, for a number."""

from dataclasses import dataclass

import numpy as np

from milrun.methods.core.linear_heads import covariates_of
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Count, Share
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.valued import BagRegressor
from milrun.methods.ensembles.extra_trees import Grower, predictions
from milrun.methods.ensembles.instance_trees import InstanceTrees
from milrun.methods.ensembles.pooled_trees import PooledTrees, pooled
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.ridge import ridge


@dataclass(kw_only=True, repr=False, eq=False)
class TreeRegressor(BagRegressor):
    """Extra trees on the standardised values.

    Parameters
    ----------
    share_tried : float
        The share of the features that a node tries, and at least the root of their number.
    """

    reference, origin = PooledTrees.reference, PooledTrees.origin
    accepts_sparse = False
    accepts_covariates = True
    _dense_scaling = "none"

    share_tried: Share = 0.3

    def _standardised(self, y: np.ndarray) -> np.ndarray:
        """Leaves are held in single precision, which would lose small differences between large values."""
        self.mean_, self.deviation_ = float(y.mean()), float(y.std()) or 1.0
        return (y[:, None] - self.mean_) / self.deviation_


@dataclass(kw_only=True, repr=False, eq=False)
class PooledTreesRegressor(TreeRegressor):
    """Extra trees on each bag's mean, maximum, minimum, deviation, log size and covariates.

    Parameters
    ----------
    n_trees : int
    min_leaf : int
        The fewest bags in a leaf.

    Notes
    -----
    Cost: one pass over the instances, and about linear in the number of bags.
    """

    id, title = PooledTrees.id, PooledTrees.title
    scores_instances = False

    n_trees: Count = 300
    min_leaf: Count = 1

    def _fit(self, train: TrainingSet) -> None:
        grower = Grower(self._rows(train.bags), self.min_leaf, self.share_tried)
        self.forest_ = grower.grow(self._standardised(train.y), self.n_trees, self._rng())

    def _rows(self, bags: PackedBags) -> np.ndarray:
        return np.hstack([pooled(bags.instances, bags.offsets), covariates_of(bags)])

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self.mean_ + self.deviation_ * predictions(self.forest_, self._rows(bags))[:, 0]

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 64 * n_bags * (n_features + self.n_trees)


@dataclass(kw_only=True, repr=False, eq=False)
class InstanceTreesRegressor(TreeRegressor):
    """Extra trees on instances that inherit their bag's value and covariates; a bag takes their mean.

    That mean lies too near the usual value, so a line fitted to held-out bags stretches it. An instance
    scores its own stretched value, less the training bags' mean.

    Parameters
    ----------
    n_trees : int
    min_leaf : int
        The fewest instances in a leaf. Small data sets get smaller leaves, down to 1 below 500 instances.
    max_samples : int or None
        A tree is grown on a random sample of about this many instances, if there are more.

    Notes
    -----
    Cost: about linear in the number of instances.
    """

    id, title = InstanceTrees.id, InstanceTrees.title

    share_tried: Share = 0.0
    n_trees: Count = 120
    min_leaf: Count = 5
    max_samples: Count | None = 20_000

    def _fit(self, train: TrainingSet) -> None:
        bags, y = train.bags, self._standardised(train.y)
        min_leaf = min(self.min_leaf, 1 + bags.n_instances // 500)
        grower = Grower(self._rows(bags), min_leaf, self.share_tried, self.max_samples)
        self.forest_, held_out = grower.grow_held_out(
            y[bags.bag_of], np.ones(bags.n_instances), train.groups[bags.bag_of], self.n_trees, self._rng()
        )
        means = bag_means(held_out, bags.offsets)
        # A falling line would only say that the trees found nothing.
        self.slope_ = max(0.0, float(ridge(means, y[:, 0], means.var())[0][0]))
        self.centre_ = float(means.mean())

    def _rows(self, bags: PackedBags) -> np.ndarray:
        return np.hstack([bags.instances, covariates_of(bags)[bags.bag_of]])

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        votes = predictions(self.forest_, self._rows(bags))[:, 0]
        return self.deviation_ * self.slope_ * (votes - self.centre_)

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self.mean_ + bag_means(self._instance_scores(bags), bags.offsets)

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 64 * self.n_trees * min(n_instances, self.max_samples or n_instances) // self.min_leaf
