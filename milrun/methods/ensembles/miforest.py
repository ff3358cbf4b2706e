"""MIForest: a random forest that guesses the labels of its training instances."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, OpenShare, Positive, Whole
from milrun.methods.core.training import TrainingSet
from milrun.methods.ensembles.forest import Binned, Forest, Tree, add_votes, bin_features, grow_tree
from milrun.numerics.thresholds import most_accurate_threshold

_MOST_UNREST = 0.8


@dataclass(kw_only=True, repr=False, eq=False)
class MIForest(BagClassifier):
    """MIForest: a random forest that anneals the hidden labels of its training instances.

    The first forest gives each instance its bag's label. In each later round, trees are regrown on labels of
    their own, drawn from a distribution that sharpens around the forest's vote as the temperature T falls;
    each bag's likeliest instance keeps the bag's label. A bag's score is its highest posterior.
    It takes any number of classes at once. With two, negative bags stay negative.

    Parameters
    ----------
    n_estimators : int
    max_depth : int
    max_features : int or "sqrt"
        How many features each node tries.
    annealing : {"posterior", "margin"}
        "posterior" regrows each tree with the chance u = min(0.8, T), and draws a label from the forest's
        posterior with that chance, or else takes the likeliest. "margin" regrows every tree on labels from
        softmax(margin / T), which with many classes are mostly random, and does harm.
    n_rounds : int
        Rounds of annealing. 0 gives a plain random forest on the bags' labels.
    cooling : float
        The temperature of round r = 0, 1, ... is exp(-cooling r).
    pooling : {"max", "mean"}
        Whether a bag's score is the highest posterior of its instances, or their mean. The mean does better
        where most instances show their bag's class, as on COREL.
    threshold : float or None
        With two classes, an instance is positive when its posterior is above this. None takes the value
        that classifies the most training bags correctly, by their instances' out-of-bag posteriors.
        With groups, the trees' bootstrap samples take each whole or not at all.
    class_weight : dict, "balanced" or None
        Weights of the bags of each class, in the trees and for the threshold.

    Attributes
    ----------
    forest_ : Forest
    threshold_ : float or None
        None with more than two classes.

    Notes
    -----
    Cost: up to `n_estimators` (`n_rounds` + 1) trees, each about n_instances × depth × `max_features` steps.
    """

    id = "miforest"
    title = "MIForest"
    version = 2
    reference = (
        "Leistner, Saffari and Bischof. MIForests: multiple-instance learning with randomized trees. "
        "ECCV 2010."
    )
    departures = (
        "The paper's annealed loss is unknown to us. Our first reading, minus the forest's margin, is "
        "annealing='margin' with 11 rounds and cooling 0.5. The default, chosen after that fell short, "
        "follows a semi-supervised relative of the method. Each tree keeps its bootstrap sample.",
        "Trees take the best Gini cut among 64 quantile bins of √d random features.",
        "With two classes, negative bags stay negative and the threshold is chosen on out-of-bag scores "
        "of the training bags.",
    )
    accepts_sample_weight = True
    accepts_sparse = False

    _dense_scaling = "none"
    _handles_many_classes = True
    _memory_remedy = "Use fewer features or trees, or a method that keeps sparse bags sparse, such as milds."

    n_estimators: Count = 50
    max_depth: Count = 20
    max_features: Count | Literal["sqrt"] = "sqrt"
    annealing: Literal["posterior", "margin"] = "posterior"
    n_rounds: Whole = 5
    cooling: Positive = 0.25
    pooling: Literal["max", "mean"] = "max"
    threshold: OpenShare | None = None
    class_weight: ClassWeight = None

    def _fit(self, train: TrainingSet) -> None:
        bags, rng = train.bags, self._rng()
        binned = bags.shared("binned instances", None, lambda: bin_features(bags.instances))
        inherited = train.y[bags.bag_of]
        bag_weights = train.bag_weights(self.class_weight)
        draws = [self._draws(train, rng) for _ in range(self.n_estimators)]
        samples = [each * bag_weights[bags.bag_of] for each in draws]
        n_tried = max(1, np.sqrt(len(binned.features))) if self.max_features == "sqrt" else self.max_features
        shape = (train.n_classes, int(n_tried), int(self.max_depth))

        trees = [grow_tree(binned.codes, inherited, sample, *shape, rng) for sample in samples]
        hidden = np.flatnonzero(train.in_positive_bag | (train.n_classes > 2))
        for round_number in range(self.n_rounds):
            # All trees vote. Out-of-bag votes would wear the positive bags down to one instance each.
            posterior = mean_votes(binned, trees, [hidden] * len(trees))
            temperature, regrown = np.exp(-self.cooling * round_number), np.arange(len(trees))
            if self.annealing == "margin":
                chances = annealed(posterior, temperature)
            else:
                unrest = min(_MOST_UNREST, temperature)
                chances = (
                    unrest * posterior + (1 - unrest) * np.eye(train.n_classes)[posterior.argmax(axis=1)]
                )
                regrown = np.flatnonzero(rng.random(len(trees)) < unrest)
            cumulative = with_fixed_labels(train, posterior, chances).cumsum(axis=1)
            for tree in regrown:
                trees[tree] = grow_tree(
                    binned.codes, draw_labels(cumulative, rng), samples[tree], *shape, rng
                )
        self.forest_ = Forest.of(trees, binned)

        self.threshold_ = self.threshold if train.n_classes == 2 else None
        if train.n_classes == 2 and self.threshold is None:
            pooled = self._pooled(bags, out_of_bag_posterior(binned, trees, draws)[:, 1])
            self.threshold_ = most_accurate_threshold(pooled, train.positive, bag_weights)

    @staticmethod
    def _draws(train: TrainingSet, rng: np.random.Generator) -> np.ndarray:
        """How often a tree draws each instance. Groups go whole, so that out of bag means unrelated."""
        weighs = train.bag_weights() > 0
        if not train.has_groups:
            return bootstrap((2 * train.y + weighs)[train.bags.bag_of], rng)
        first = np.unique(train.groups, return_index=True)[1]
        strata = 2 * train.y[first] + (np.bincount(train.groups, weighs) > 0)
        return bootstrap(strata, rng)[train.groups[train.bags.bag_of]]

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        posterior = self.forest_.posterior(bags.points)[bags.index]
        return posterior if self.threshold_ is None else posterior[:, 1] - self.threshold_

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._pooled(bags, self._instance_scores(bags))

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        """The pooled posterior. With two classes it is stretched so that the threshold lies at one half."""
        if self.threshold_ is None:
            return self._bag_scores(bags)
        below, above = (max(room, 1e-9) for room in (self.threshold_, 1 - self.threshold_))
        return np.interp(self._bag_scores(bags), [-below, 0, above], [0, 0.5, 1])

    def _pooled(self, bags: PackedBags, per_instance: np.ndarray) -> np.ndarray:
        if self.pooling == "max":
            return bags.bag_max(per_instance)
        return (np.add.reduceat(per_instance, bags.offsets[:-1]).T / bags.sizes).T

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return n_instances * (17 * n_features + 64 * self.n_estimators)


def bootstrap(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How often each instance is drawn, when every class is resampled to its own size."""
    by_class, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
    firsts = np.cumsum(sizes) - sizes
    return np.bincount(by_class[firsts[classes] + rng.integers(sizes[classes])], minlength=len(classes))


def out_of_bag_posterior(binned: Binned, trees: list[Tree], samples: list[np.ndarray]) -> np.ndarray:
    """Each instance's classes by the trees that did not draw it, or by all if every one did."""
    unseen = np.array(samples) == 0
    unseen[:, ~unseen.any(axis=0)] = True
    return mean_votes(binned, trees, [np.flatnonzero(left_out) for left_out in unseen])


def mean_votes(binned: Binned, trees: list[Tree], rows: list[np.ndarray]) -> np.ndarray:
    """The posterior of the training instances, where tree k votes on rows[k]. It is 0 without a vote."""
    votes = np.zeros((binned.codes.shape[1], trees[0].shares.shape[1]))
    for tree, voted_on in zip(trees, rows, strict=True):
        add_votes(tree, binned.codes, voted_on, votes)
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), 0.5)


def annealed(posterior: np.ndarray, temperature: float) -> np.ndarray:
    """q(c) ∝ exp(margin(c) / T), where margin(c) = p(c) - the highest p of another class."""
    second, first = np.hsplit(np.sort(posterior, axis=1)[:, -2:], 2)
    margins = posterior - np.where(posterior == first, second, first)
    q = np.exp((margins - (first - second)) / max(temperature, 1e-12))
    return q / q.sum(axis=1, keepdims=True)


def with_fixed_labels(train: TrainingSet, posterior: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The `chances`, except that the instances whose label is fixed are certain to draw it."""
    bags = train.bags
    inherited = train.y[bags.bag_of]
    fixed = inherited == 0 if train.n_classes == 2 else np.zeros(bags.n_instances, dtype=bool)
    fixed[bags.bag_argmax(posterior[np.arange(bags.n_instances), inherited])] = True
    chances[fixed] = np.eye(train.n_classes)[inherited[fixed]]
    return chances


def draw_labels(cumulative: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One class per row of cumulative chances."""
    return (cumulative[:, :-1] <= rng.random((len(cumulative), 1))).sum(axis=1)
