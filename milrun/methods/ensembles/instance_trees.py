"""Extra trees on instances that inherit their bag's label."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from milrun.methods.core.against_rest import InstanceScales
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count
from milrun.methods.core.training import TrainingSet
from milrun.methods.ensembles.extra_trees import Grower, predictions
from milrun.numerics.bag_statistics import bag_means


@dataclass(kw_only=True, repr=False, eq=False)
class InstanceTrees(BagClassifier):
    """Extra trees on instances that inherit their bag's label; a bag pools its instances' votes.

    It is strong where many of a positive bag's instances are key, and weak where few are. Each tree leaves
    out a quarter of the groups. Their held-out votes set the logistic curve that gives a bag's probability,
    and the vote above which an instance is key: midway between the two classes' mean highest votes.

    Parameters
    ----------
    pooling : {"mean", "max"}
    n_trees : int
    min_leaf : int
        The fewest instances in a leaf. Small data sets get smaller leaves, down to 1 below 500 instances.
    max_samples : int or None
        A tree is grown on a random sample of about this many instances, if there are more.
    class_weight : "balanced", dict or None
        Multiplies the odds of a bag being positive.

    Notes
    -----
    Cost: about linear in the number of instances.
    """

    id = "instance-trees"
    title = "Instance trees"
    reference = "A baseline, with the trees of Geurts, Ernst and Wehenkel, Machine Learning 63, 2006."
    origin = "reference"
    accepts_sparse = False
    default_grid: ClassVar[dict[str, list[Any]]] = {"pooling": ["mean", "max"]}

    _dense_scaling = "none"
    _scores_are_probabilities = True
    _instance_threshold = 0.5  # so a background class scores 1 less the best other class's vote

    pooling: Literal["mean", "max"] = "mean"
    n_trees: Count = 120
    min_leaf: Count = 5
    max_samples: Count | None = 20_000
    class_weight: ClassWeight = None

    def _fit(self, train: TrainingSet) -> None:
        bags, settings = train.bags, (self.n_trees, self.min_leaf, self.max_samples, self.random_state)

        def grow() -> tuple:
            min_leaf = min(self.min_leaf, 1 + bags.n_instances // 500)
            return Grower(bags.instances, min_leaf, most_rows=self.max_samples).grow_held_out(
                train.in_positive_bag[:, None],
                np.ones(bags.n_instances),
                BlindFolds.deal(train, self._rng(1)).groups[bags.bag_of],
                self.n_trees,
                self._rng(),
            )

        self.forest_, votes = train.shared("instance trees", settings, grow)
        self.curve_ = InstanceScales.fit(self._pooled(votes, bags), train.y[:, None])
        self.curve_.intercepts += np.diff(np.log(train.class_weights(self.class_weight)))
        highest = bags.bag_max(votes)
        self.threshold_ = float(highest[train.positive].mean() + highest[~train.positive].mean()) / 2

    def _pooled(self, votes: np.ndarray, bags: PackedBags) -> np.ndarray:
        return bags.bag_max(votes) if self.pooling == "max" else bag_means(votes, bags.offsets)

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        def votes() -> np.ndarray:
            return predictions(self.forest_, bags.points)[bags.index, 0]

        return bags.work_for(self.forest_).shared("votes", None, votes)

    def _instance_cut(self) -> float:
        return self.threshold_

    def _key_instances(self, bags: PackedBags) -> np.ndarray:
        return self._instance_scores(bags) > self.threshold_

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return self.curve_(self._pooled(self._instance_scores(bags)[:, None], bags))[:, 0]

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._bag_probabilities(bags) - 0.5

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 64 * self.n_trees * min(n_instances, self.max_samples or n_instances) // self.min_leaf
