"""Learners whose score for each training bag, had its group been left out, has a closed form.

Targets are (n_bags, k), and `groups` are codes from 0.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax

from milrun.methods.auto.stacking import correlation
from milrun.numerics.memory import blocks

_NEGLIGIBLE = 1e-9
_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
_SLACK = 0.6  # in standard errors of a correlation, if there is no signal


class RidgePath:
    """Kernel ridge regression with an intercept, at any penalty, from one eigendecomposition.

    `kernel` is (n, len(centres)). With fewer centres than rows, this is Nyström's approximation.
    A penalty is relative to the rows' variance in the kernel's feature space.
    """

    def __init__(
        self, kernel: np.ndarray, centres: np.ndarray, targets: np.ndarray, groups: np.ndarray
    ) -> None:
        self._column_means = kernel.mean(axis=0)
        centred = kernel - self._column_means
        if len(centres) == len(kernel):
            self._values, vectors = _eigenpairs(centred - centred.mean(axis=1, keepdims=True))
            self._basis, self._to_centres = vectors * np.sqrt(self._values), vectors / np.sqrt(self._values)
        else:
            values, vectors = _eigenpairs(kernel[centres])
            whitening = vectors / np.sqrt(values)
            features = centred @ whitening
            self._values, rotation = _eigenpairs(features.T @ features)
            self._basis, self._to_centres = features @ rotation, whitening @ rotation
        self._targets = targets - targets.mean(axis=0)
        self._projections = self._basis.T @ self._targets
        self._squares = self._basis**2
        sizes = np.bincount(groups)[groups]
        self._others_means = -(_members(groups) @ self._targets)[groups] / (len(groups) - sizes)[:, None]
        order = np.argsort(groups, kind="stable")
        self._by_size = [
            order[sizes[order] == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])
        ]

    def held_out(self, penalty: float) -> np.ndarray:
        """Each row's prediction from the other groups' rows, less those rows' mean target.

        That mean falls when the row's own target rises, which would make a weak model look perverse.
        With hat matrix H, a group's held-out residuals are (I - H_gg)⁻¹ times its ordinary ones.
        """
        n, gains = len(self._targets), self._gains(penalty)
        residuals = self._targets - self._basis @ (gains[:, None] * self._projections)
        held_out = residuals / (1 - self._squares @ gains - 1 / n)[:, None]
        for rows in self._by_size:
            root = np.dstack([self._basis[rows] * np.sqrt(gains), np.full(rows.shape, n**-0.5)])  # of H_gg
            size, width = root.shape[1:]
            if size <= width:
                held_out[rows] = np.linalg.solve(np.eye(size) - root @ root.mT, residuals[rows])
            else:  # Woodbury's identity
                inner = np.linalg.solve(np.eye(width) - root.mT @ root, root.mT @ residuals[rows])
                held_out[rows] = residuals[rows] + root @ inner
        return self._targets - held_out - self._others_means

    def best(self) -> tuple[float, np.ndarray]:
        """The heaviest penalty whose held-out scores are about as good as any, and those scores.

        Under a weak signal the very best is mostly luck, and a light penalty then fits noise.
        """
        scores = [self.held_out(penalty) for penalty in _PENALTIES]
        merits = np.array([correlation(each, self._targets) for each in scores])
        slack = _SLACK * (1 - merits.max()) ** 2 / np.sqrt(self._targets.size)
        chosen = int(np.argmax(merits >= merits.max() - slack))
        return _PENALTIES[chosen], scores[chosen]

    def solution(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """(coefficients of the centres, intercept) that predict the target less its mean."""
        coefficients = self._to_centres @ (self._gains(penalty)[:, None] * self._projections)
        return coefficients, -self._column_means @ coefficients

    def _gains(self, penalty: float) -> np.ndarray:
        return 1 / (self._values + penalty * self._values.sum() / len(self._targets))


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """W with WWᵀ the inverse of this positive definite matrix."""
    return solve_triangular(cholesky(matrix, check_finite=False), np.eye(len(matrix)), check_finite=False)


def softly_best_columns(
    columns: np.ndarray, owners: np.ndarray, target: np.ndarray, groups: np.ndarray, sharpness: float
) -> tuple[np.ndarray, np.ndarray]:
    """Average z-scored columns, weighted by the softmax of their z-statistics against the target.

    Returns (weights, each row's average with its group's targets unseen and the columns it owns left out).
    """
    n = len(target)
    scaled = sharpness * (target - target.mean()) / (target.std() * np.sqrt(n))
    evidence = scaled @ columns
    members, held_out = _members(groups), np.empty(n)
    # Without a group, the others' mean target falls by its share, and the columns no longer sum to 0.
    own = members @ (columns * (scaled + ((members @ scaled) / (n - members.sum(axis=1)))[groups])[:, None])
    for rows in blocks(*columns.shape):
        without = evidence - own[groups[rows]]
        without[groups[rows, None] == groups[owners]] = -1e9
        held_out[rows] = np.einsum("ij,ij->i", softmax(without, axis=1), columns[rows])
    return softmax(evidence), held_out


def _members(groups: np.ndarray) -> sparse.csr_array:
    """(n_groups, n_rows): multiplying by it sums the rows of each group."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    kept = values > _NEGLIGIBLE * max(values.max(initial=0.0), 1.0)
    return values[kept], vectors[:, kept]
