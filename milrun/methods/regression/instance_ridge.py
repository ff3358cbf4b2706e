"""What the regressors share: one linear function of an instance, fitted to the bags' values."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from milrun.methods.core.linear_heads import block_penalties, covariates_of
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import NonNegative, Whole
from milrun.methods.core.svm import powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.valued import BagRegressor
from milrun.numerics.ridge import ridge

Line = tuple[np.ndarray, float]  # weights and intercept


class InstanceProblem:
    """Ridge regression of the bags' values on their instances, each of which has a share in its bag."""

    def __init__(self, train: TrainingSet, penalty: float) -> None:
        self.bags, self.y = train.bags, train.y
        self.weights = np.ones(len(train.y)) if train.weights is None else train.weights
        self.X = train.bags.shared("instances and covariates", None, lambda: with_covariates(train.bags))
        self.penalties = block_penalties((train.bags.instances, penalty), (covariates_of(train.bags), 1.0))

    def solve(self, shares: np.ndarray) -> Line:
        rows = np.flatnonzero(shares)
        bag_of = self.bags.bag_of[rows]
        return ridge(self.X[rows], self.y[bag_of], self.penalties, shares[rows] * self.weights[bag_of])

    def with_even_shares(self) -> Line:
        """Instance-MIR, in which every instance stands for its bag alike."""
        return self.solve(1 / self.bags.sizes[self.bags.bag_of])

    def outputs(self, line: Line) -> np.ndarray:
        return self.X @ line[0] + line[1]


@dataclass(kw_only=True, repr=False, eq=False)
class InstanceRidge(BagRegressor):
    """A regressor that pools a linear function f of a bag's instances, and of its covariates.

    Parameters
    ----------
    penalty : float
        The ridge penalty, as a multiple of the instances' total variance.
    max_iter : int
        The most rounds. With 0, f is that of instance-MIR, in which every instance has its bag's value.

    Attributes
    ----------
    coef_ : array
        The weights of the scaled features, and then of the covariates' columns.
    intercept_ : float
    n_iter_ : int
    """

    accepts_sparse = False
    accepts_covariates = accepts_sample_weight = True
    default_grid: ClassVar = {"penalty": powers_of_two(-8, 4, 2)}

    penalty: NonNegative = 0.25
    max_iter: Whole = 50

    def _keep(self, train: TrainingSet, line: Line) -> None:
        (self.coef_, self.intercept_), self.mean_ = line, float(train.y.mean())

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        return with_covariates(bags) @ self.coef_ + self.intercept_

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return 24 * n_instances * n_features + 24 * n_features**2


def with_covariates(bags: PackedBags) -> np.ndarray:
    if bags.covariates is None:
        return bags.instances
    return np.hstack([bags.instances, bags.covariates[bags.bag_of]])


def bag_medians(bags: PackedBags, values: np.ndarray) -> np.ndarray:
    ordered, starts = values[np.lexsort((values, bags.bag_of))], bags.offsets[:-1]
    return (ordered[starts + (bags.sizes - 1) // 2] + ordered[starts + bags.sizes // 2]) / 2
