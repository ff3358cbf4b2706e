"""Extra trees on a summary of each bag."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Count
from milrun.methods.core.training import TrainingSet
from milrun.methods.ensembles.extra_trees import Grower, predictions
from milrun.numerics.bag_statistics import bag_means, bag_statistics
from milrun.numerics.distances import Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class PooledTrees(BagClassifier):
    """Extra trees on each bag's mean, maximum, minimum, deviation and log size.

    It is what one would write in ten lines of scikit-learn, and often hard to beat on tables.

    Parameters
    ----------
    n_trees : int
    min_leaf : int
        The fewest bags in a leaf.

    Notes
    -----
    Cost: one pass over the instances, and about linear in the number of bags.
    """

    id = "pooled-trees"
    title = "Pooled trees"
    reference = "A baseline, with the trees of Geurts, Ernst and Wehenkel, Machine Learning 63, 2006."
    origin = "reference"
    scores_instances = False
    accepts_sparse = False

    _dense_scaling = "none"
    _handles_many_classes = True

    n_trees: Count = 300
    min_leaf: Count = 1

    def _fit(self, train: TrainingSet) -> None:
        grower = Grower(pooled(train.bags.instances, train.bags.offsets), self.min_leaf)
        self.forest_ = grower.grow(train.label_matrix, self.n_trees, self._rng())

    def _votes(self, bags: PackedBags) -> np.ndarray:
        return predictions(self.forest_, pooled(bags.instances, bags.offsets))

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        votes = self._votes(bags)
        return votes[:, 1] if votes.shape[1] == 2 else votes

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._bag_probabilities(bags) - 0.5

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 64 * n_bags * (n_features + self.n_trees)


def pooled(instances: Matrix, offsets: np.ndarray) -> np.ndarray:
    """(n_bags, 4 · n_features + 1)."""
    instances = instances.toarray() if sparse.issparse(instances) else instances
    sizes, statistics = np.diff(offsets), bag_statistics(instances, offsets)
    deviations = instances - np.repeat(statistics[:, -instances.shape[1] :], sizes, axis=0)
    return np.column_stack([statistics, np.sqrt(bag_means(deviations**2, offsets)), np.log(sizes)])
