"""The linear members of `auto`: on the covariates, and on the mean of each bag's instances."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from milrun.methods.auto.leave_one_out import RidgePath
from milrun.methods.core.linear_heads import covariates_of
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import Scaler
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.distances import Matrix
from milrun.numerics.state import State


@dataclass(eq=False)
class AutoCovariates(State):
    coefficients: np.ndarray
    intercept: np.ndarray

    def __call__(self, bags: PackedBags) -> np.ndarray:
        return covariates_of(bags) @ self.coefficients + self.intercept


@dataclass(eq=False)
class AutoMean(State):
    """A linear score of each instance, whose mean is the bag's."""

    coefficients: np.ndarray
    intercept: np.ndarray

    def __call__(self, bags: PackedBags) -> np.ndarray:
        return _means(bags) @ self.coefficients + self.intercept

    def of_instances(self, bags: PackedBags) -> np.ndarray:
        return (bags.points @ self.coefficients + self.intercept)[bags.index]


def fit_mean(
    bags: PackedBags, targets: np.ndarray, groups: np.ndarray, centre_bags: np.ndarray
) -> tuple[AutoMean, np.ndarray]:
    means = _means(bags)
    factors = Scaler.fit(means, "auto").factor
    units = sparse.diags_array(np.ones(bags.n_features) if factors is None else factors)
    coefficients, intercept, held_out = linear_ridge(means @ units, targets, groups, centre_bags)
    return AutoMean(units @ coefficients, intercept), held_out


def linear_ridge(
    X: Matrix, targets: np.ndarray, groups: np.ndarray, centre_bags: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(coefficients, intercept, held-out scores), at the penalty that those scores choose."""
    origin = np.zeros(X.shape[1]) if sparse.issparse(X) else X.mean(axis=0, dtype=np.float64)
    X = X if sparse.issparse(X) else X - origin
    kernel = X @ X[centre_bags].T
    kernel = kernel.toarray() if sparse.issparse(kernel) else kernel
    unit = float(np.abs(kernel).max()) or 1.0
    path = RidgePath(kernel / unit, centre_bags, targets, groups)
    penalty, held_out = path.best()
    dual, intercept = path.solution(penalty)
    coefficients = X[centre_bags].T @ dual / unit
    return coefficients, intercept - origin @ coefficients, held_out


def _means(bags: PackedBags) -> Matrix:
    return bag_means(bags.instances, bags.offsets) if bags.whole_means is None else bags.whole_means
