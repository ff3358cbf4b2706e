"""Ridge regression, and the features by which a linear model becomes one on a kernel."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, lstsq

_NEGLIGIBLE = 1e-9  # of the largest eigenvalue
_ROUNDING = 1e-13  # of the kernel's trace


def ridge(
    X: np.ndarray, y: np.ndarray, penalty: float | np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """The (w, b) that minimise Σ weights (y - X w - b)² + Σ penalty w², with a penalty for each column."""
    weights = np.ones(len(y)) if weights is None else weights
    centre, mean = weights @ X / weights.sum(), float(weights @ y / weights.sum())
    if not X.shape[1]:
        return np.zeros(0), mean
    scaled = (X - centre) * np.sqrt(weights)[:, None]
    normal, moments = scaled.T @ scaled, (np.sqrt(weights) * (y - mean)) @ scaled
    normal[np.diag_indices_from(normal)] += penalty
    try:
        w = cho_solve(cho_factor(normal), moments)
    except LinAlgError:  # no penalty, and columns that depend on each other
        w = lstsq(normal, moments)[0]
    return w, mean - float(centre @ w)


class KernelFeatures:
    """A kernel's principal components: centred, uncorrelated `columns` whose products are the centred kernel.

    A linear model on them with a ridge penalty is the same model on the kernel.
    """

    def __init__(self, kernel: np.ndarray) -> None:
        self._means = kernel.mean(axis=0)
        values, vectors = np.linalg.eigh(kernel - self._means - self._means[:, None] + self._means.mean())
        kept = values > max(_NEGLIGIBLE * values[-1], _ROUNDING * abs(np.trace(kernel)))
        self._values = values[kept]
        self.columns = vectors[:, kept] * np.sqrt(self._values)
        self.variance = float(self._values.sum() / len(kernel))  # of the rows, in the kernel's feature space

    def expansion(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        """(a, b) such that kernel @ a + b is `columns` @ w, and likewise for the kernel from new rows."""
        dual = self.columns @ (w / self._values)
        dual -= dual.mean()
        return dual, -float(self._means @ dual)
