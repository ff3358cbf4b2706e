"""Kernel ridge regression that predicts each block of rows from all the other blocks.

The matrices are factored once. After that, the held-out predictions for any targets cost one or two
matrix products: with hat matrix H, a block's held-out residual is (I - H_bb)⁻¹ times its ordinary
residual. Targets are (n, k): k regressions at once.
"""

import numpy as np
from scipy.linalg import blas, cho_factor, lapack, solve_triangular

from milrun.numerics.memory import blocks

# Keeps the landmarks' kernel, which comes in single precision, positive definite.
_JITTER = 1e-3


class ExactRidge:
    """Every row is a centre. `kernel` is (n, n) float32 and is overwritten; `block_of` is per row.

    The fit minimises the squared errors, each over its row's penalty, plus the function's squared norm.
    """

    def __init__(self, kernel: np.ndarray, penalties: np.ndarray, block_of: np.ndarray) -> None:
        kernel[np.diag_indices(len(kernel))] += penalties
        factor, _ = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        self._inverse = lapack.spotri(factor, lower=True, overwrite_c=True)[0]  # its lower triangle
        self._blocks = []
        for rows in members_of(block_of):
            lower = np.tril(self._inverse[np.ix_(rows, rows)])
            self._blocks.append((rows, np.linalg.inv(lower + np.tril(lower, -1).T)))

    def coefficients(self, targets: np.ndarray) -> np.ndarray:
        """The weight of each centre in the fit to all rows."""
        return blas.ssymm(1.0, self._inverse, targets.astype(np.float32), lower=True)

    def held_out(self, targets: np.ndarray) -> np.ndarray:
        residuals = self.coefficients(targets)
        for rows, inverse in self._blocks:
            residuals[rows] = inverse @ residuals[rows]
        return targets - residuals


class LandmarkRidge:
    """As `ExactRidge`, but only the rows `landmarks` are centres and have a column (Nyström)."""

    def __init__(
        self, kernel: np.ndarray, penalties: np.ndarray, block_of: np.ndarray, landmarks: np.ndarray
    ) -> None:
        self._root_weights = penalties[:, None] ** -0.5
        identity = np.eye(len(landmarks))
        normal = kernel[landmarks] + _JITTER * identity
        kernel *= self._root_weights.astype(np.float32)
        for rows in blocks(*kernel.shape):
            part = kernel[rows].astype(np.float64)
            normal += part.T @ part
        factor, _ = cho_factor(normal, check_finite=False)
        self._whitening = solve_triangular(factor, identity, check_finite=False)
        for rows in blocks(*kernel.shape):
            kernel[rows] = blas.dtrmm(1.0, self._whitening, kernel[rows].T, trans_a=True).T
        self._basis = kernel  # for the weighted targets, the hat matrix is basis @ basis.T
        self._blocks = [(rows, _smaller_inverse(kernel[rows])) for rows in members_of(block_of)]

    def coefficients(self, targets: np.ndarray) -> np.ndarray:
        """The weight of each landmark in the fit to all rows."""
        return self._whitening @ (self._basis.T @ (self._root_weights * targets).astype(np.float32))

    def held_out(self, targets: np.ndarray) -> np.ndarray:
        residuals = (self._root_weights * targets).astype(np.float32)
        residuals -= self._basis @ (self._basis.T @ residuals)
        for rows, inverse in self._blocks:
            if len(inverse) == len(rows):
                residuals[rows] = inverse @ residuals[rows]
            else:  # Woodbury's identity
                basis = self._basis[rows]
                residuals[rows] += basis @ (inverse @ (basis.T @ residuals[rows]))
        return targets - residuals / self._root_weights


def members_of(codes: np.ndarray) -> list[np.ndarray]:
    """For each code that occurs, its positions in rising order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _smaller_inverse(basis: np.ndarray) -> np.ndarray:
    """(I - BBᵀ)⁻¹, or (I - BᵀB)⁻¹ if that is smaller."""
    basis = basis.astype(np.float64)
    gram = basis @ basis.T if len(basis) <= basis.shape[1] else basis.T @ basis
    return np.linalg.inv((1 + 1e-6) * np.eye(len(gram)) - gram).astype(np.float32)
