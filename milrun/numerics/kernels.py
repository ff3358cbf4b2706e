"""Kernel matrices whose rows are computed when they are first read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from milrun.errors import MilrunError
from milrun.numerics.compiled import compiled, decay, inlined
from milrun.numerics.distances import Matrix, dot_products, squared_norms, submatrix
from milrun.numerics.memory import blocks

_NO_DISTANCES = np.empty((0, 0), dtype=np.float32)
_MOST_DIGITS = 30  # float32 ends at 1e38, and solvers add entries up


@dataclass(eq=False)
class Kernel:
    """A given matrix, a polynomial kernel, or a Gaussian or linear kernel over squared distances.

    An SVM with an intercept does not notice terms that depend on one point alone. So the Gaussian is held
    as exp(-γd²) - 1, which keeps its digits in float32 when γ is tiny, and γ x·y as -γd²/2, which keeps
    them far from the origin.
    """

    values: np.ndarray
    ready: np.ndarray
    diagonal: np.ndarray
    distances: np.ndarray
    gamma: float
    linear: bool = False

    @classmethod
    def precomputed(cls, matrix: np.ndarray) -> Self:
        values = np.ascontiguousarray(matrix, dtype=np.float64)
        return cls(values, np.ones(len(values), dtype=bool), values.diagonal().copy(), _NO_DISTANCES, 0.0)

    @classmethod
    def over(cls, distances: np.ndarray, gamma: float, linear: bool = False) -> Self:
        distances = np.ascontiguousarray(distances, dtype=np.float32)
        n = len(distances)
        gaussian = cls(np.empty_like(distances), np.zeros(n, bool), np.zeros(n), distances, float(gamma))
        return gaussian.with_gamma(gamma, linear)

    @classmethod
    def polynomial(cls, points: Matrix, gamma: float, degree: int) -> Self:
        if degree * np.log10(gamma * squared_norms(points).max() + 1) > _MOST_DIGITS:
            raise MilrunError(
                f"A polynomial kernel of degree {degree} overflows on these bags. "
                "Lower the degree or gamma, or scale the features."
            )
        n = points.shape[0]
        values = np.empty((n, n), dtype=np.float32)
        for block in blocks(n, n):
            values[block] = polynomial(points[block], points, gamma, degree) - 1
        return cls(values, np.ones(n, dtype=bool), values.diagonal().astype(float), _NO_DISTANCES, 0.0)

    @property
    def parts(self) -> tuple:
        """As compiled code takes it, to hand to `kernel_row`."""
        return self.values, self.ready, self.distances, self.gamma

    def with_gamma(self, gamma: float, linear: bool = False) -> Self:
        """Become another kernel over the same distances, keeping the memory."""
        if (gamma, linear) != (self.gamma, self.linear):
            self.gamma, self.linear = float(gamma), linear
            self.ready[:] = linear
            if linear:
                np.multiply(self.distances, np.float32(-gamma / 2), out=self.values)
        return self

    def among(self, rows: np.ndarray) -> Self:
        """The kernel of some of the points."""
        _fill_rows(self.values, self.ready, self.distances, self.gamma, rows)
        values = submatrix(self.values, rows, rows)
        return type(self)(values, self.ready[rows], self.diagonal[rows], _NO_DISTANCES, 0.0)

    def combine(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """weights @ values[rows]."""
        return _combine(self.values, self.ready, self.distances, self.gamma, rows, weights)


@inlined
def kernel_row(
    values: np.ndarray, ready: np.ndarray, distances: np.ndarray, gamma: float, i: int
) -> np.ndarray:
    if not ready[i]:
        _fill_row(values[i], distances[i], gamma)
        ready[i] = True
    return values[i]


@compiled
def _fill_row(row: np.ndarray, distances: np.ndarray, gamma: float) -> None:
    for j in range(len(row)):
        row[j] = decay(gamma * distances[j]) - 1.0


@compiled
def _fill_rows(
    values: np.ndarray, ready: np.ndarray, distances: np.ndarray, gamma: float, rows: np.ndarray
) -> None:
    for row in rows:
        kernel_row(values, ready, distances, gamma, row)


@compiled
def _combine(
    values: np.ndarray,
    ready: np.ndarray,
    distances: np.ndarray,
    gamma: float,
    rows: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    total = np.zeros(values.shape[1])
    for position in range(len(rows)):
        row, weight = kernel_row(values, ready, distances, gamma, rows[position]), weights[position]
        for j in range(len(total)):
            total[j] += weight * row[j]
    return total


def gaussian(squared_distances: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-γd²) as a new float64 array, free of the subnormal numbers that slow arithmetic down."""
    flat = np.ascontiguousarray(squared_distances).reshape(-1)
    return _gaussian(flat, float(gamma)).reshape(squared_distances.shape)


@compiled
def _gaussian(squared_distances: np.ndarray, gamma: float) -> np.ndarray:
    values = np.empty(len(squared_distances))
    for j in range(len(values)):
        exponent = gamma * squared_distances[j]
        values[j] = decay(exponent) if exponent < 300.0 else 0.0  # products of two stay normal
    return values


def polynomial(A: Matrix, B: Matrix, gamma: float, degree: int) -> np.ndarray:
    """(γ a·b + 1)^degree between the rows of A and those of B."""
    return (gamma * dot_products(A, B) + 1) ** degree


def polynomial_sums(A: Matrix, B: Matrix, weights: np.ndarray, gamma: float, degree: int) -> np.ndarray:
    """polynomial(A, B) @ weights, in bounded memory."""
    parts = [polynomial(A[block], B, gamma, degree) @ weights for block in blocks(A.shape[0], B.shape[0])]
    return np.concatenate(parts)


def linear_form(points: Matrix, weights: np.ndarray, gamma: float) -> tuple[np.ndarray, float]:
    """(w, b) with w·x + b = sum_i weights[i] (-γ/2) |x - points[i]|², for weights that sum to 0."""
    if not len(weights):
        return np.zeros(points.shape[1]), 0.0
    # The weights sum to 0 only to rounding, which squared norms far from the origin would magnify.
    origin = np.zeros(points.shape[1]) if sparse.issparse(points) else points[0]
    moved = points if sparse.issparse(points) else points - origin
    slope = gamma * (moved.T @ weights)
    return slope, -float(origin @ slope + gamma / 2 * weights @ squared_norms(moved))
