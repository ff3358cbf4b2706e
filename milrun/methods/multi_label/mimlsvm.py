"""MIMLSVM."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, OpenShare, Positive
from milrun.methods.core.stored_bags import StoredBags
from milrun.methods.core.svm import fit_bag_svm, powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.methods.multi_label.hausdorff import hausdorff
from milrun.numerics.distances import squared_distances

_MOST_ROUNDS = 100
_BARELY_POSITIVE = 1e-12


@dataclass(kw_only=True, repr=False, eq=False)
class MIMLSVM(BagClassifier):
    """MIMLSVM: describes a bag by its distances to typical bags, and trains an SVM for each label.

    The typical bags are the medoids of a clustering under the maximal Hausdorff distance. A bag for which
    no label scores above 0 gets its best one.

    Parameters
    ----------
    medoid_share : float
        The number of medoids, as a share of the training bags.
    C : float
    gamma : float or None
        The kernel is exp(-gamma d²). None means `relative_gamma` / (mean squared distance).
    relative_gamma : float
        gamma times the mean squared distance between the descriptions of the training bags.
    class_weight : "balanced", dict or None

    Attributes
    ----------
    medoids_ : array
        Their positions among the training bags.

    Notes
    -----
    Cost: the distances between all instances, a table of bags by instances, and an SVM on bags per label.
    """

    id = "mimlsvm"
    title = "MIMLSVM"
    reference = (
        "Zhou and Zhang. Multi-instance multi-label learning with application to scene classification. "
        "NIPS 19, 2007."
    )
    departures = ("The kernel's width is relative to the data, not 0.2. Scaling and the grid are ours.",)
    scores_instances = False
    accepts_sample_weight = True
    default_grid: ClassVar = {"relative_gamma": powers_of_two(-3, 1, 2), "C": powers_of_two(0, 6, 2)}

    _handles_many_classes = _handles_several_labels = True

    medoid_share: OpenShare = 0.2
    C: Positive = 8.0
    gamma: Positive | None = None
    relative_gamma: Positive = 1.0
    class_weight: ClassWeight = None

    def _fit(self, train: TrainingSet) -> None:
        bags, clustering = train.bags, (self.medoid_share, self.random_state)
        self.training_bags_ = StoredBags.of(bags)

        def describe() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            among = hausdorff(bags, self.training_bags_, "maximal")
            medoids = k_medoids(among, max(1, round(self.medoid_share * bags.n_bags)), self._rng())
            return medoids, among[:, medoids], squared_distances(among[:, medoids], among[:, medoids])

        self.medoids_, self.descriptions_, squared = bags.shared("medoids", clustering, describe)
        self.gamma_ = float(self.gamma or self.relative_gamma / (squared.mean() or 1.0))
        width = (clustering, self.gamma_)
        kernel = bags.shared("medoid kernel", width, lambda: np.exp(-self.gamma_ * squared))
        problems = [train] if self._is_binary else map(train.against_rest, range(train.n_classes))
        weights, intercepts = zip(*(self._svm(each, width, kernel) for each in problems), strict=True)
        self.dual_coef_, self.intercept_ = np.column_stack(weights), np.array(intercepts)
        self.embedding_dim_ = len(self.medoids_)

    def _svm(self, train: TrainingSet, width: object, kernel: np.ndarray) -> tuple[np.ndarray, float]:
        if train.y.min() == train.y.max():
            return np.zeros(len(kernel)), 1e3 if train.y[0] else -1e3
        solution = fit_bag_svm(train, width, lambda: kernel, self.C, self.class_weight)
        return solution.beta, solution.intercept

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        described = hausdorff(bags, self.training_bags_, "maximal")[:, self.medoids_]
        kernel = np.exp(-self.gamma_ * squared_distances(described, self.descriptions_))
        scores = kernel @ self.dual_coef_ + self.intercept_
        if self.multi_label_:
            best = np.arange(len(scores)), scores.argmax(axis=1)
            scores[best] = np.maximum(scores[best], _BARELY_POSITIVE)
        return scores[:, 0] if self._is_binary else scores

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 4 * n_bags * n_instances + 64 * n_bags**2


def k_medoids(distances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """From a random start, alternate between assigning the bags and re-choosing each cluster's centre."""
    medoids = rng.choice(len(distances), count, replace=False)
    for _ in range(_MOST_ROUNDS):
        cluster_of = distances[:, medoids].argmin(axis=1)
        cluster_of[medoids] = np.arange(count)  # identical medoids must not empty each other's clusters
        clusters = (np.flatnonzero(cluster_of == cluster) for cluster in range(count))
        centres = np.array([rows[distances[np.ix_(rows, rows)].sum(axis=0).argmin()] for rows in clusters])
        if np.array_equal(centres, medoids):
            break
        medoids = centres
    return medoids
