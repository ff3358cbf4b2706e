"""Citation-kNN."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Whole
from milrun.methods.core.stored_bags import StoredBags
from milrun.methods.core.training import TrainingSet
from milrun.numerics.bag_distances import closest_pairs
from milrun.numerics.memory import blocks

# Small enough to leave the order of unequal vote shares alone.
_TIE_BREAK = 1e-6


@dataclass(kw_only=True, repr=False, eq=False)
class CitationKNN(BagClassifier):
    """Citation-kNN: a vote among a bag's nearest training bags and those that would count it as near.

    Two bags are as far apart as their closest instances. A bag's score is the positive share of the
    votes minus ½, so a tie is negative. A training bag may vote twice, as a reference and as a citer.

    Parameters
    ----------
    references : int or None
        The paper's R: how many nearest training bags vote. Bags tied with the last one vote too.
        None means one per class, which is the paper's 2, times the ratio of the largest class weight to
        the smallest. That gives every class a chance to be among the voters.
    citers : int or None
        The paper's C: a training bag votes if it would rank the new bag among its C nearest, those of
        its own group aside. None means `references` + 2.
    class_weight : dict, "balanced" or None
        The weight of each class's votes.

    Attributes
    ----------
    references_ : int
    citing_radii_ : array (n_training_bags,)
        The squared distance up to which each training bag cites.

    Notes
    -----
    Cost: all distances between training instances, and from each new instance to all of them.
    """

    id = "citation-knn"
    title = "Citation-kNN"
    reference = "Wang and Zucker. Solving the multiple-instance problem: a lazy learning approach. ICML 2000."
    departures: ClassVar[tuple[str, ...]] = (
        "Bags at equal distances all vote; class weights, scaling and grid are ours.",
        "More than two classes share one vote, and the nearest class wins a tie.",
    )
    scores_instances = False
    default_grid: ClassVar = {"references": [1, 2, 3, 5, 7], "citers": [2, 4, 6, 9, 13]}

    _handles_many_classes = True

    references: Whole | None = None
    citers: Whole | None = None
    class_weight: ClassWeight = None

    def _fit(self, train: TrainingSet) -> None:
        bags = train.bags
        weights = train.class_weights(self.class_weight)
        by_weights = round(train.n_classes * weights.max() / weights.min())
        self.references_: int = by_weights if self.references is None else self.references
        citers = min(self.references_ + 2 if self.citers is None else self.citers, bags.n_bags)
        self.training_bags_ = StoredBags.of(bags)

        def rank() -> np.ndarray:
            is_related = train.groups[:, None] == train.groups
            return np.sort(np.where(is_related, np.inf, self._bag_distances(bags)), axis=1)

        ranked = bags.shared("ranked bag distances", None, rank)
        self.citing_radii_ = ranked[:, citers - 1].copy() if citers else np.full(bags.n_bags, -1.0)
        self.ballots_ = np.diag(weights)[train.y]

    def _bag_distances(self, bags: PackedBags) -> np.ndarray:
        """Squared, (n_bags, n_training_bags)."""
        stored = self.training_bags_
        return bags.work_for(stored).shared(
            "closest pairs", None, lambda: closest_pairs(stored.to_points_of(bags), bags.index, bags.offsets)
        )

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        distances = self._bag_distances(bags)
        scores = self._vote(distances)
        return scores if scores.ndim == 1 else scores + self._tie_breaks(distances)

    def _tie_breaks(self, distances: np.ndarray) -> np.ndarray:
        """Per class, a tiny number that is higher the nearer its nearest bag is, relative to the others'."""
        nearest = np.column_stack([distances[:, members > 0].min(axis=1) for members in self.ballots_.T])
        nearest = nearest.astype(np.float64) + np.finfo(np.float32).tiny
        nearness = _TIE_BREAK * (1 / nearest.shape[1] - nearest / nearest.sum(axis=1, keepdims=True))
        return nearness[:, 1] if nearest.shape[1] == 2 else nearness

    def _vote(self, distances: np.ndarray) -> np.ndarray:
        """Each class's share of the votes, minus an even share. For two classes, the positive one's."""
        votes = np.empty((len(distances), self.ballots_.shape[1]))
        last = min(self.references_, distances.shape[1]) - 1
        for block in blocks(*distances.shape):
            rows = distances[block]
            votes[block] = (rows <= self.citing_radii_) @ self.ballots_
            if self.references_:
                votes[block] += (rows <= np.partition(rows, last, axis=1)[:, last, None]) @ self.ballots_
        totals = votes.sum(axis=1, keepdims=True)
        leads = (votes - totals / votes.shape[1]) / np.where(totals > 0, totals, 1)
        return leads[:, 1] if votes.shape[1] == 2 else leads

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 4 * n_bags * n_instances + 24 * n_bags**2
