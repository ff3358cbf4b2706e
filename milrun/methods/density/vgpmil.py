"""VGPMIL."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import Anchors, PackedBags
from milrun.methods.core.rules import ClassWeight, Count, Positive
from milrun.methods.core.svm import GaussianExpansion
from milrun.methods.core.training import TrainingSet
from milrun.numerics.distances import squared_distances
from milrun.numerics.kernels import gaussian

_LOG_H = np.log(1e12)  # how strictly a bag's label must equal the largest of its instances' labels
_JITTER = 1e-6
_MOST_CLUSTERED = 2_000


@dataclass(kw_only=True, repr=False, eq=False)
class VGPMIL(BagClassifier):
    """VGPMIL: a sparse Gaussian process that classifies instances, learned from bag labels.

    The process, at a few inducing points, and the probabilities of the hidden instance labels are updated
    in turn. An instance scores the mean of the process, a log-odds, and a bag scores as its highest instance.

    Parameters
    ----------
    n_inducing : int
        The inducing points are k-means centres, half from the instances of each class of bags.
    length_scale : float or None
        The ℓ of exp(-d² / 2ℓ²). None means `relative_length_scale` times the root of the total variance.
    relative_length_scale : float
    n_iter : int
        The rounds of updates.
    class_weight : dict, "balanced" or None
        Weights the likelihood of each instance by its bag's class. "balanced" evens out the bags' classes.

    Attributes
    ----------
    length_scale_ : float

    Notes
    -----
    Cost: k-means on a sample, then instances × n_inducing² per round.
    """

    id = "vgpmil"
    title = "VGPMIL"
    reference = (
        "Haußmann, Hamprecht and Kandemir. Variational Bayesian multiple instance learning with Gaussian "
        "processes. CVPR 2017."
    )
    departures = (
        "The authors' code scores no bags; here a bag takes its highest instance's probability.",
        "The length scale is tuned around the data's own; their default is 1.",
        "k-means sees at most 2,000 instances of each class.",
    )
    accepts_sample_weight = True
    accepts_sparse = False
    default_grid: ClassVar = {"relative_length_scale": [0.35, 0.5, 0.7, 1.0]}

    n_inducing: Count = 50
    length_scale: Positive | None = None
    relative_length_scale: Positive = 0.7
    n_iter: Count = 10
    class_weight: ClassWeight = None

    def _fit(self, train: TrainingSet) -> None:
        bags = train.bags
        inducing = train.shared(
            "inducing", (self.n_inducing, self.random_state), lambda: self._inducing(train)
        )
        spread = np.sqrt(bags.mean_squared_distance / 2)
        self.length_scale_ = float(self.length_scale or self.relative_length_scale * spread)
        gamma = 1 / (2 * self.length_scale_**2)
        among = gaussian(squared_distances(inducing.points, inducing.points), gamma)
        distances = bags.work_for(inducing).shared("distances", None, lambda: bags.distances_from(inducing))
        # With K = LLᵀ, the process at the inducing points is L times a standard normal vector.
        unmixing = solve_triangular(
            np.linalg.cholesky(among + _JITTER * np.eye(len(among))), np.eye(len(among)), lower=True
        )
        mean, _ = self._infer(train, (unmixing @ gaussian(distances, gamma))[:, bags.index])
        self.process_ = GaussianExpansion(inducing, unmixing.T @ mean, 0.0, gamma)

    def _inducing(self, train: TrainingSet) -> Anchors:
        bags, rng, centres = train.bags, self._rng(), []
        for side in (train.in_positive_bag, ~train.in_positive_bag):
            rows = rng.permutation(np.unique(bags.index[side]))[: max(_MOST_CLUSTERED, self.n_inducing)]
            means = KMeans(min(len(rows), (self.n_inducing + 1) // 2), random_state=rng.integers(2**31))
            with warnings.catch_warnings():  # a centre that is there twice does no harm
                warnings.simplefilter("ignore", ConvergenceWarning)
                centres.append(means.fit(bags.points[rows]).cluster_centers_)
        return Anchors(np.vstack(centres))

    def _infer(self, train: TrainingSet, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of that normal vector, and each instance's π. `features` is L⁻¹ K_ZX."""
        bags, rng = train.bags, self._rng(1)
        pi, xi = rng.uniform(0, 0.1, bags.n_instances), rng.normal(size=bags.n_instances)
        pulls = np.where(train.in_positive_bag, _LOG_H, -_LOG_H)
        weights = train.bag_weights(self.class_weight)[bags.bag_of]
        unexplained = np.maximum(1 - np.einsum("ij,ij->j", features, features), _JITTER)
        for _ in range(self.n_iter):
            weighted = features * np.sqrt(weights * (expit(xi) - 0.5) / xi)
            covariance = np.linalg.inv(np.eye(len(features)) + weighted @ weighted.T)
            mean = covariance @ (features @ (weights * (pi - 0.5)))
            outputs = mean @ features
            pi = expit(outputs + pulls * (1 - _highest_of_the_others(bags, pi)))
            xi = np.sqrt(outputs**2 + np.einsum("ij,ij->j", features, covariance @ features) + unexplained)
        return mean, pi

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self.process_(bags)

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return expit(self._bag_scores(bags))

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 40 * n_instances * self.n_inducing


def _highest_of_the_others(bags: PackedBags, values: np.ndarray) -> np.ndarray:
    """For each instance, the highest value among the rest of its bag, or 0 if it is alone."""
    top, without_top = bags.bag_argmax(values), values.copy()
    without_top[top] = 0
    others = values[top][bags.bag_of]
    others[top] = bags.bag_max(without_top)
    return others
