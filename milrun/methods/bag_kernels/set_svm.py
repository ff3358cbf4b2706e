"""What MI-Kernel and miGraph share: an SVM on a weighted sum of the kernel between two bags' instances."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from milrun.errors import NotEnoughMemoryError
from milrun.methods.bag_kernels.covariates import covariate_factor
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.linear_heads import covariates_of
from milrun.methods.core.packed import MOST_CACHED_POINTS, Anchors, PackedBags
from milrun.methods.core.rules import ClassWeight, Positive
from milrun.methods.core.svm import fit_bag_svm
from milrun.methods.core.training import TrainingSet
from milrun.numerics import memory
from milrun.numerics.distances import Matrix, squared_distances
from milrun.numerics.set_kernels import (
    exact_tiles,
    fast_tiles,
    membership,
    set_sums,
    sums_within,
    table_tiles,
    tile_size,
)
from milrun.numerics.state import State


@dataclass(eq=False)
class WeightedBags(State):
    """Bags as weighted sums of points in feature space. `weights` is sparse, (n_points, n_bags)."""

    points: Anchors
    weights: Any
    gamma: float


@dataclass(kw_only=True, repr=False, eq=False)
class SetKernelSVM(BagClassifier):
    """An SVM on bags, with the kernel S(A, B) = sum over a and b of w_a w_b exp(-gamma |a - b|²).

    Parameters
    ----------
    C : float
    gamma : float or None
        None means `relative_gamma` / (mean squared distance).
    relative_gamma : float
    normalisation : {"average", "unit"}
        "average" divides S by the two bags' total weights, "unit" by sqrt(S(A, A) S(B, B)).
    class_weight : dict, "balanced" or None

    Attributes
    ----------
    support_ : array
        The positions of the training bags that are support vectors.
    dual_coef_ : array (n_support,) or (n_support, n_classes)
    intercept_ : float or array (n_classes,)
    """

    scores_instances = False
    accepts_covariates = accepts_sample_weight = True
    _handles_many_classes = True  # one against the rest, on one kernel

    C: Positive = 16.0
    gamma: Positive | None = None
    relative_gamma: Positive = 2.0
    normalisation: Literal["average", "unit"] = "unit"
    class_weight: ClassWeight = None

    def _instance_weights(self, bags: PackedBags, gamma: float) -> np.ndarray:
        raise NotImplementedError

    def _weighting(self) -> tuple[Any, ...]:
        """The parameters, besides gamma, that `_instance_weights` depends on."""
        return ()

    def _fit(self, train: TrainingSet) -> None:
        bags = train.bags
        gamma = float(self.gamma or self.relative_gamma / bags.mean_squared_distance)
        key = (self.id, gamma, self.normalisation, self._weighting())
        self.bags_, kernel = bags.shared("set kernel", key, lambda: self._training_kernel(bags, gamma))
        variance = bags.shared("variance", key, lambda: kernel.diagonal().mean() - kernel.mean())
        factor = covariate_factor(covariates_of(bags), variance)
        covariates = factor * covariates_of(bags)

        def with_covariates() -> np.ndarray:
            return kernel + covariates @ covariates.T if covariates.size else kernel

        problems = [train] if train.n_classes == 2 else map(train.against_rest, range(train.n_classes))
        solutions = [fit_bag_svm(each, key, with_covariates, self.C, self.class_weight) for each in problems]
        if train.n_classes == 2:
            self.dual_coef_, self.intercept_ = solutions[0].beta, np.float64(solutions[0].intercept)
        else:
            self.dual_coef_ = np.column_stack([solution.beta for solution in solutions])
            self.intercept_ = np.array([solution.intercept for solution in solutions])  # type: ignore[assignment]
        self.covariate_coef_ = factor * covariates.T @ self.dual_coef_

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        kernel = bags.work_for(self.bags_).shared("to training bags", None, lambda: self._kernel_to(bags))
        scores = kernel @ self.dual_coef_ + self.intercept_
        return scores if bags.covariates is None else scores + bags.covariates @ self.covariate_coef_

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        """Keep the support bags only."""
        bags = train.bags
        kernel = bags.work_for(self.bags_).shared("to training bags", None, lambda: self._kernel_to(bags))
        self.support_ = np.flatnonzero(self.dual_coef_.reshape(bags.n_bags, -1).any(axis=1))
        weights = self.bags_.weights[:, self.support_]
        used = np.flatnonzero(np.diff(weights.indptr))
        self.dual_coef_ = self.dual_coef_[self.support_]
        self.bags_ = WeightedBags(Anchors(bags.points[used]), weights[used], self.bags_.gamma)
        bags.work_for(self.bags_).shared("to training bags", None, lambda: kernel[:, self.support_])

    def _averaging_weights(self, bags: PackedBags, gamma: float) -> np.ndarray:
        weights = self._instance_weights(bags, gamma)
        return weights / np.add.reduceat(weights, bags.offsets[:-1])[bags.bag_of]

    def _training_kernel(self, bags: PackedBags, gamma: float) -> tuple[WeightedBags, np.ndarray]:
        sets = membership(bags.index, bags.offsets, self._averaging_weights(bags, gamma), bags.n_points)
        points = Anchors(bags.points, np.arange(bags.n_points))
        kernel = kernel_among(bags, sets, gamma)
        if self.normalisation == "unit":
            factors = kernel.diagonal() ** -0.5
            kernel *= factors
            kernel *= factors[:, None]
            sets.data *= factors[sets.indices]
        weighted = WeightedBags(points, sets, gamma)
        bags.work_for(weighted).shared("to training bags", None, lambda: kernel)
        return weighted, kernel

    def _kernel_to(self, bags: PackedBags) -> np.ndarray:
        """(n_bags, n_training_bags)."""
        known, gamma = self.bags_, self.bags_.gamma
        weights = self._averaging_weights(bags, gamma)
        if self.normalisation == "unit":
            weights /= np.sqrt(sums_within(distances_within(bags), bags.offsets, weights, gamma))[bags.bag_of]
        return kernel_between(known, bags, weights)

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return kernel_memory(n_bags, n_instances, n_features) + 24 * n_instances**2 // n_bags


def kernel_among(bags: PackedBags, sets: Any, gamma: float) -> np.ndarray:
    """Between the bags, whose points have the weights of `sets`: a sparse (n_points, n_bags) matrix."""
    table = bags.cached_distances(Anchors(bags.points, np.arange(bags.n_points)))
    if table is None:
        return set_sums(fast_tiles(bags.points, gamma), gamma, sets, size=tile_size(bags.points))
    return set_sums(table_tiles(table), gamma, sets)


def kernel_between(known: WeightedBags, bags: PackedBags, weights: np.ndarray) -> np.ndarray:
    """(n_bags, n_known), given the weight of each of the bags' instances."""
    sets = membership(bags.index, bags.offsets, weights, bags.n_points)
    table = bags.cached_distances(known.points)
    if table is not None:
        return set_sums(table_tiles(table), known.gamma, known.weights, sets).T
    points = known.points.matrix
    return set_sums(exact_tiles(points, bags.points), known.gamma, known.weights, sets, tile_size(points)).T


def kernel_memory(n_bags: int, n_instances: int, n_features: int) -> int:
    table = 4 * n_instances**2 if n_instances <= MOST_CACHED_POINTS else 0  # in a search
    return table + 24 * n_bags**2 + 16 * n_instances * n_features


def distances_within(bags: PackedBags) -> np.ndarray:
    """The table of squared distances within each bag, flattened, one bag after another."""

    def compute() -> np.ndarray:
        ends = np.cumsum(bags.sizes**2)
        if (needed := 24 * int(ends[-1])) > 1e8 and needed > (free := memory.available_bytes()):
            raise NotEnoughMemoryError(
                f"The distances within bags of up to {bags.sizes.max():,} instances need about "
                f"{needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free. Use smaller bags, or "
                'mi-kernel with normalisation="average".'
            )
        flat = np.empty(ends[-1])
        for rows, end in zip(bags.split(bags.index), ends, strict=True):
            bag = bags.points[rows]
            flat[end - len(rows) ** 2 : end] = squared_distances(bag, bag).ravel()
        return flat

    return bags.shared("distances within bags", None, compute)
