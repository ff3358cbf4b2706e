"""SimpleMI."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from milrun.methods.bag_kernels.vector_svm import VectorSVM
from milrun.methods.core.batches import whole_bags
from milrun.methods.core.linear_heads import COX_PENALTIES, RIDGE_PENALTIES, CoxHead, LinearHead, RidgeHead
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Positive
from milrun.methods.core.svm import as_one_bag, powers_of_two, svm_function
from milrun.methods.core.training import TrainingSet
from milrun.numerics.bag_statistics import bag_means, bag_statistics
from milrun.numerics.distances import Matrix, squared_distances
from milrun.numerics.kernels import gaussian
from milrun.numerics.ridge import KernelFeatures

_KERNEL_GRID: dict[str, list] = {
    "statistic": ["mean", "minmax"],
    "kernel": ["rbf", "linear"],
    "relative_gamma": powers_of_two(-3, 1, 2),
}


@dataclass(kw_only=True, repr=False, eq=False)
class BagSummary(BagMethod):
    """Describes a bag by a statistic of each feature.

    Parameters
    ----------
    statistic : {"mean", "minmax"}
        "minmax" is the minima followed by the maxima.
    """

    id = "simple-mi"
    title = "SimpleMI"
    reference = "Dong. A comparison of multi-instance learning algorithms. University of Waikato, 2006."
    departures = ("The learner on the vectors, and the grid, are ours.",)
    scores_instances = False
    out_of_core = "whole"

    statistic: Literal["mean", "minmax"] = "mean"

    def _embed(self, bags: PackedBags) -> Matrix:
        summarise = bag_means if self.statistic == "mean" else _minima_and_maxima
        parts = [summarise(instances, offsets) for instances, offsets in whole_bags(bags)]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)


@dataclass(kw_only=True, repr=False, eq=False)
class SimpleMI(BagSummary, VectorSVM):
    """SimpleMI: an SVM on each bag's mean, or on its smallest and largest value of each feature.

    It cannot score instances. `transform` gives the vectors, in scaled units.

    Parameters
    ----------
    statistic : see `BagSummary`
    kernel, C, gamma, relative_gamma, class_weight, max_instances : see `VectorSVM`

    Attributes
    ----------
    embedding_dim_ : int

    Notes
    -----
    Cost: one pass over the instances, then one SVM on the bags.
    """

    default_grid: ClassVar = {
        "statistic": ["mean", "minmax"],
        "relative_gamma": powers_of_two(-3, 2),
        "C": powers_of_two(-1, 7, 2),
    }

    def _embedding_key(self) -> Any:
        return self.statistic


@dataclass(kw_only=True, repr=False, eq=False)
class ValuedSimpleMI(BagSummary, LinearHead):
    """A linear model on a kernel between the bags' statistics.

    Parameters
    ----------
    kernel : {"rbf", "linear"}
    relative_gamma : float
        The RBF kernel's gamma, times the mean squared distance between the training bags' vectors.
    """

    kernel: Literal["rbf", "linear"] = "rbf"
    relative_gamma: Positive = 0.5

    def _fit(self, train: TrainingSet) -> None:
        vectors, is_linear = self._vectors(train.bags), self.kernel == "linear"
        gamma = self.relative_gamma / vectors.mean_squared_distance

        def features() -> KernelFeatures:
            distances = squared_distances(vectors.points, vectors.points)
            return KernelFeatures(-gamma / 2 * distances if is_linear else gaussian(distances, gamma))

        key = (self.statistic, is_linear, gamma)
        dual, offset = self._fit_on_kernel(train, train.bags.shared("kernel features", key, features))
        self.function_ = svm_function(vectors.points, np.arange(len(dual)), dual, offset, gamma, is_linear)
        self.embedding_dim_ = vectors.n_features

    def _vectors(self, bags: PackedBags) -> PackedBags:
        return bags.shared("vectors", self.statistic, lambda: as_one_bag(self._embed(bags)))

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._predictions(bags, self.function_(self._vectors(bags)))

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 56 * n_bags**2 + 32 * n_bags * n_features


@dataclass(kw_only=True, repr=False, eq=False)
class SimpleMIRegressor(ValuedSimpleMI, RidgeHead):
    """Kernel ridge regression on each bag's mean, or on its smallest and largest value of each feature.

    Notes
    -----
    Cost: one pass over the instances, and cubic in the number of bags.
    """

    default_grid: ClassVar = _KERNEL_GRID | {"penalty": RIDGE_PENALTIES}


@dataclass(kw_only=True, repr=False, eq=False)
class SimpleMISurvival(ValuedSimpleMI, CoxHead):
    """A kernel Cox model on each bag's mean, or on its smallest and largest value of each feature.

    Notes
    -----
    Cost: one pass over the instances, and cubic in the number of bags.
    """

    default_grid: ClassVar = _KERNEL_GRID | {"penalty": COX_PENALTIES}


def _minima_and_maxima(instances: Matrix, offsets: np.ndarray) -> Matrix:
    width, statistics = instances.shape[1], bag_statistics(instances, offsets)
    parts = [statistics[:, width : 2 * width], statistics[:, :width]]
    return sparse.hstack(parts, format="csr") if sparse.issparse(instances) else np.hstack(parts)
