"""The shared-slack SVM on more points than a table of distances can hold."""

import numpy as np
from scipy import sparse

from milrun.methods.instance_svm.slack_svm import Examples, solve_shared_slack, working_set
from milrun.numerics.distances import Matrix, pairwise_squared_distances
from milrun.numerics.kernels import Kernel, linear_form, polynomial_sums
from milrun.numerics.set_kernels import exact_tiles, set_sums
from milrun.numerics.solvers.svm import TOLERANCE

MOST_HELD_EXAMPLES = 12_000
_MOST_PASSES = 300


class StreamedKernel:
    """A `Kernel` among `points` that is computed afresh whenever it is needed; polynomial, given a degree."""

    def __init__(
        self,
        points: Matrix,
        gamma: float,
        linear: bool = False,
        degree: int | None = None,
        most_held: int = MOST_HELD_EXAMPLES,
    ) -> None:
        self.points, self.gamma, self.linear, self.degree = points, gamma, linear, degree
        self.most_held = most_held

    def combine(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """weights @ kernel[rows]. For the linear kernel, the weights must sum to 0."""
        if self.degree:
            sums = polynomial_sums(self.points, self.points[rows], weights, self.gamma, self.degree)
            return sums - weights.sum()
        if self.linear:
            slope, offset = linear_form(self.points[rows], weights, self.gamma)
            return self.points @ slope + offset
        each_point = sparse.eye_array(self.points.shape[0], format="csr")
        tiles = exact_tiles(self.points[rows], self.points)
        size = 2048 if sparse.issparse(self.points) else 384
        return (
            set_sums(tiles, self.gamma, sparse.csr_array(weights[:, None]), each_point, size)[0]
            - weights.sum()
        )

    def solve(
        self, examples: Examples, beta: np.ndarray, outputs: np.ndarray, tolerance: float = TOLERANCE
    ) -> tuple[float, bool]:
        """As `solve_shared_slack`: optimise the examples that matter, check them all, and repeat."""
        rng = np.random.default_rng(0)  # decides only the order of the work, not the optimum
        for _ in range(_MOST_PASSES):
            chosen, intercept = working_set(examples, beta, outputs, tolerance)
            if not len(chosen):
                return intercept, True
            chosen = self._padded(chosen, examples, outputs, rng)
            rows, signs, targets, ridge, groups, caps = examples
            held = np.abs(beta)
            held[chosen] = 0
            room = caps - np.bincount(groups, held, len(caps))
            room[room < 1e-9 * caps] = 0
            part = Examples(
                np.arange(len(chosen)), signs[chosen], targets[chosen], ridge[chosen], groups[chosen], room
            )
            kernel = self._among(self.points[rows[chosen]])
            coefficients = beta[chosen]
            solve_shared_slack(kernel, part, coefficients, outputs[rows[chosen]], tolerance / 2)
            del kernel
            change = coefficients - beta[chosen]
            beta[chosen] = coefficients
            outputs += self.combine(rows[chosen][change != 0], change[change != 0])
        return intercept, False

    def _among(self, points: Matrix) -> Kernel:
        if self.degree:
            return Kernel.polynomial(points, self.gamma, self.degree)
        return Kernel.over(pairwise_squared_distances(points), self.gamma, self.linear)

    def _padded(
        self, chosen: np.ndarray, examples: Examples, outputs: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Checking all points is dear, so spare room goes to the examples of greatest loss."""
        if len(chosen) > self.most_held:
            by_group = rng.random(len(examples.caps))[examples.groups[chosen]]
            order = np.argsort(by_group + 1e-9 * rng.random(len(chosen)))
            return np.sort(chosen[order[: self.most_held]])
        priority = examples.signs * (examples.targets - outputs[examples.rows])
        priority[chosen] = np.inf
        return np.sort(np.argsort(-priority)[: min(self.most_held, 3 * len(chosen) // 2)])
