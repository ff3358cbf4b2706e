"""MIML-kNN."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Count, Whole
from milrun.methods.core.stored_bags import StoredBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.multi_label.hausdorff import hausdorff

_MOST_COUNTED = 0.25  # of the other training bags
_FEWEST_BAGS = 3  # of a label


@dataclass(kw_only=True, repr=False, eq=False)
class MIMLKNN(BagClassifier):
    """MIML-kNN: predicts a bag's labels from how often each occurs among its neighbours.

    Under the average Hausdorff distance, it counts each label among the bag's nearest training bags and
    among the training bags that have it among their own nearest. Least squares maps the counts to labels.

    No training bag counts itself or its group, so counts that spanned most bags would show its own label as
    the rarer one. They reach a quarter of the other bags at most.
    Where a label's bags still see no more of it than the others do, or are fewer than 3, its weights are
    learned from counts in which each bag is its own neighbour.

    Parameters
    ----------
    references : int
        How many nearest training bags are counted.
    citers : int
        A training bag cites the bags up to this rank among its neighbours.

    Attributes
    ----------
    references_ : int
        `references`, within the limit.
    coef_ : (n_labels, n_labels) array
        The weight of each label's count (rows) in each label's score (columns).

    Notes
    -----
    Cost: the distances between all instances, and memory for a table of bags by instances.
    """

    id = "miml-knn"
    title = "MIML-kNN"
    reference = "Zhang. A k-nearest neighbor based multi-instance multi-label learning algorithm. ICTAI 2010."
    version = 2
    departures = (
        "Bags at equal distances all count. Scaling and the grid are ours.",
        "The limit on the neighbours, and counting a bag itself where a label would be learned backwards, "
        "are ours.",
    )
    scores_instances = False
    default_grid: ClassVar = {"references": [3, 10, 30], "citers": [5, 20, 60]}

    _handles_many_classes = _handles_several_labels = True

    references: Count = 10
    citers: Whole = 20

    def _fit(self, train: TrainingSet) -> None:
        bags = train.bags
        self.training_bags_, self.training_labels_ = StoredBags.of(bags), train.label_matrix.astype(float)
        is_related = train.groups[:, None] == train.groups
        among = np.where(is_related, np.inf, hausdorff(bags, self.training_bags_, "average"))
        most = int(_MOST_COUNTED * (bags.n_bags - np.bincount(train.groups).max()))
        self.references_ = min(self.references, max(1, most))
        self.citing_radii_ = _radii(among, min(self.citers, most))
        labels, counts = self.training_labels_, self._counts(among)
        self.coef_ = np.linalg.lstsq(counts, 2 * labels - 1)[0]
        if (backwards := self._learned_backwards(counts)).any():
            np.fill_diagonal(among, 0)
            self.coef_[:, backwards] = np.linalg.lstsq(self._counts(among), 2 * labels[:, backwards] - 1)[0]

    def _learned_backwards(self, counts: np.ndarray) -> np.ndarray:
        """Whether each label might be. Classes compete with each other, so one stands for all."""
        labels = self.training_labels_
        covariances = ((labels - labels.mean(axis=0)) * counts).sum(axis=0)
        doubtful = (covariances <= 0) | (labels.sum(axis=0) < _FEWEST_BAGS)
        return doubtful if self.multi_label_ else np.full_like(doubtful, doubtful.any())

    def _counts(self, distances: np.ndarray) -> np.ndarray:
        radii = _radii(distances, self.references_)
        votes = (distances <= radii[:, None]).astype(float) + (distances <= self.citing_radii_)
        return votes @ self.training_labels_

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        scores = self._counts(hausdorff(bags, self.training_bags_, "average")) @ self.coef_
        return scores[:, 1] if self._is_binary else scores

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 4 * n_bags * n_instances + 48 * n_bags**2


def _radii(distances: np.ndarray, rank: int) -> np.ndarray:
    """Each row's distance of this rank, counted from 1. Rank 0 reaches nothing."""
    return (
        np.partition(distances, rank - 1, axis=1)[:, rank - 1].copy()
        if rank
        else np.full(len(distances), -1.0)
    )
