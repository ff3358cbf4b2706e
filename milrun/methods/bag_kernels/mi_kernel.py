"""MI-Kernel."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.methods.bag_kernels.set_svm import (
    SetKernelSVM,
    WeightedBags,
    kernel_among,
    kernel_between,
    kernel_memory,
)
from milrun.methods.core.linear_heads import COX_PENALTIES, RIDGE_PENALTIES, CoxHead, LinearHead, RidgeHead
from milrun.methods.core.packed import Anchors, PackedBags
from milrun.methods.core.rules import Positive
from milrun.methods.core.svm import GaussianExpansion, powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.numerics.ridge import KernelFeatures
from milrun.numerics.set_kernels import membership


@dataclass(kw_only=True, repr=False, eq=False)
class MIKernel(SetKernelSVM):
    """MI-Kernel: an SVM on the normalised set kernel.

    The kernel between two bags is the sum of an RBF kernel over all pairs of their instances, normalised
    in feature space or by the bags' sizes. It classifies bags and cannot score instances.

    Parameters
    ----------
    C, gamma, relative_gamma, normalisation, class_weight : see `SetKernelSVM`

    Attributes
    ----------
    support_, dual_coef_, intercept_ : see `SetKernelSVM`

    Notes
    -----
    Cost: one kernel value per pair of instances, in small tiles, so that memory grows only with the
    square of the number of bags; then one SVM on the bags.
    """

    id = "mi-kernel"
    title = "MI-Kernel"
    scores_instances = False
    reference = "Gärtner, Flach, Kowalczyk and Smola. Multi-instance kernels. ICML 2002."
    departures = ("RBF kernel only, for which the paper's power of the kernel is part of gamma.",)
    default_grid: ClassVar = {"relative_gamma": powers_of_two(-3, 4), "C": powers_of_two(-1, 9, 2)}

    def _instance_weights(self, bags: PackedBags, gamma: float) -> np.ndarray:
        return np.ones(bags.n_instances)


@dataclass(kw_only=True, repr=False, eq=False)
class MeanEmbedding(LinearHead):
    """A linear model on the mean of an RBF kernel over all pairs of two bags' instances.

    A bag's prediction is then the mean of its instances' own, which, less the usual one, are their scores.

    Parameters
    ----------
    gamma : float or None
        None means `relative_gamma` / (mean squared distance).
    relative_gamma : float
    """

    id, title, reference = MIKernel.id, MIKernel.title, MIKernel.reference
    departures = (
        "For a number or a survival time, the kernel is divided by the bags' sizes: it is the mean embedding "
        "of Szabó, Sriperumbudur, Póczos and Gretton (JMLR 17, 2016).",
    )

    gamma: Positive | None = None
    relative_gamma: Positive = 1.0

    def _fit(self, train: TrainingSet) -> None:
        bags = train.bags
        gamma = float(self.gamma or self.relative_gamma / bags.mean_squared_distance)
        means = membership(bags.index, bags.offsets, 1 / bags.sizes[bags.bag_of], bags.n_points)
        features = bags.shared(
            "kernel features", gamma, lambda: KernelFeatures(kernel_among(bags, means, gamma))
        )
        self.dual_coef_, self.offset_ = self._fit_on_kernel(train, features)
        points = Anchors(bags.points, np.arange(bags.n_points))
        self.bags_ = bags.shared("mean embeddings", gamma, lambda: WeightedBags(points, means, gamma))

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        known = self.bags_
        return GaussianExpansion(known.points, known.weights @ self.dual_coef_, self.offset_, known.gamma)(
            bags
        )

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        def kernel() -> np.ndarray:
            return kernel_between(self.bags_, bags, 1 / bags.sizes[bags.bag_of])

        to_training_bags = bags.work_for(self.bags_).shared("to training bags", None, kernel)
        return self._predictions(bags, to_training_bags @ self.dual_coef_ + self.offset_)

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return kernel_memory(n_bags, n_instances, n_features) + 32 * n_bags**2


@dataclass(kw_only=True, repr=False, eq=False)
class MIKernelRegressor(MeanEmbedding, RidgeHead):
    """Ridge regression on the bags' kernel mean embeddings. A bag's value is the mean of its instances'.

    Notes
    -----
    Cost: one kernel value per pair of instances, and cubic in the number of bags.
    """

    default_grid: ClassVar = {"relative_gamma": powers_of_two(-3, 3, 2), "penalty": RIDGE_PENALTIES}


@dataclass(kw_only=True, repr=False, eq=False)
class MIKernelSurvival(MeanEmbedding, CoxHead):
    """A ridge Cox model on the bags' kernel mean embeddings. A bag's risk is the mean of its instances'.

    Notes
    -----
    Cost: one kernel value per pair of instances, and cubic in the number of bags.
    """

    default_grid: ClassVar = {"relative_gamma": powers_of_two(-3, 3, 2), "penalty": COX_PENALTIES}
