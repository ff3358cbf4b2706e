"""Coordinates in which a linear model is easy to optimise, whatever its features' origins and units."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from milrun.numerics.distances import Matrix


class Coordinates(NamedTuple):
    """The optimiser sees the model as if the features were centred and none deviated by more than 1.

    The features themselves are left alone, so sparse ones stay sparse and a penalty keeps its meaning.
    Parameters have a row for each feature and then one for the intercept, and may have several columns.
    """

    centre: np.ndarray
    shrinking: np.ndarray

    @classmethod
    def of(cls, X: Matrix) -> Self:
        centre = np.asarray(X.mean(axis=0)).ravel()
        variances = X.multiply(X).mean(axis=0) - centre**2 if sparse.issparse(X) else X.var(axis=0)
        return cls(centre, np.maximum(variances, 1.0) ** -0.5)

    def to_model(self, seen: np.ndarray) -> np.ndarray:
        """The weights and intercept for the features as they are."""
        weights = (seen[:-1].T * self.shrinking).T
        return np.concatenate([weights, seen[-1:] - self.centre @ weights])

    def from_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """A gradient by the model's parameters, as one by the optimiser's."""
        by_weights = gradient[:-1] - np.multiply.outer(self.centre, gradient[-1])
        return np.concatenate([(by_weights.T * self.shrinking).T, gradient[-1:]])
