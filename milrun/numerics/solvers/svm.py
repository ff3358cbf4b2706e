"""A warm-startable SMO solver for the soft-margin SVM with an intercept.

Point i pays cost_positive[i] times its hinge loss as a positive example and cost_negative[i] times
that as a negative one. So identical instances merge into one point even when their labels conflict,
and a point with no cost is left out. The dual variable of a point is its signed coefficient,

    -cost_negative[i] <= beta[i] <= cost_positive[i],    sum(beta) = 0,

and the dual's linear term has slope +1 below cost_positive[i] - cost_negative[i] and -1 above.
Pairs are chosen by second-order gain (Fan, Chen and Lin, JMLR 6, 2005). At a large C pair steps crawl,
so whenever they have cost as much as a Newton step on all free variables would, one is taken.
A large problem that is slow to settle is solved in parts: the points near the margin, then a check of all.
While many of its variables are free, its pair steps are those of `quick_steps.py`.

scikit-learn's SVC cannot start from an earlier solution or keep kernel rows between fits, and a search
needs both. On a search's calls this solver is several times faster: benchmarks/svm_and_forest.py.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.numerics.compiled import LOWEST_TAG, compiled, tag_index, tagged
from milrun.numerics.kernels import Kernel, kernel_row
from milrun.numerics.solvers.newton import newton_move, newton_nanoseconds
from milrun.numerics.solvers.pairs import FLAT, move_pair, slopes
from milrun.numerics.solvers.quick_steps import quick_steps

TOLERANCE = 1e-3
_STEPS_BETWEEN_CHECKS = 16
_SMALL = 1024  # the kernel of this many points stays in the processor's cache
_STEPS_BEFORE_SHRINKING = 300
_GAP_SHARE = 0.1  # a part is solved only until its gap is this share of the whole problem's
_NEWCOMERS = 128
_MANY_FREE = 100
_FLAT_OUTPUTS = 0.5


@dataclass(eq=False)
class Solution:
    """decision(x) = sum_i beta[i] k(x_i, x) + intercept."""

    beta: np.ndarray
    outputs: np.ndarray  # kernel @ beta
    intercept: float
    C: float
    converged: bool
    steps: int

    @property
    def decisions(self) -> np.ndarray:
        """Decision values at all the kernel's points, those left out included."""
        return self.outputs + self.intercept

    def holds_beyond_C(self, positive_weights: np.ndarray, negative_weights: np.ndarray) -> bool:
        """Whether C limits no coefficient, so that this is also the solution at any larger C."""
        beta, top, depth = self.beta, self.C * positive_weights, self.C * negative_weights
        kink = top - depth
        is_limited = (beta >= top) | (beta <= -depth) | ((beta * kink > 0) & (abs(beta) >= abs(kink)))
        return not beta[is_limited].any()


def solve_svm(
    kernel: Kernel,
    positive_weights: np.ndarray,
    negative_weights: np.ndarray,
    C: float,
    start: Solution | None = None,
    tolerance: float = TOLERANCE,
) -> Solution:
    """Solve with costs C * weights (float64). `start` is any solution on the same kernel."""
    n = len(positive_weights)
    if start is not None and start.C > C:
        start = None  # shrinking leaves rounding errors that pass for free points and shift the intercept
    if start is None:
        beta, outputs = np.zeros(n), np.zeros(n)
    else:
        beta, outputs = start.beta.copy(), start.outputs.copy()
    growth = 1.0 if start is None else C / start.C
    top, depth, most_steps = C * positive_weights, C * negative_weights, max(200_000, 100 * n)
    patience = most_steps if n <= _SMALL else _STEPS_BEFORE_SHRINKING
    if n > _SMALL and start and _suits_quick_steps(kernel, top / growth, depth / growth, beta, outputs):
        patience = _STEPS_BETWEEN_CHECKS
    intercept, gap, steps = _take_steps(kernel, top, depth, beta, outputs, growth, tolerance, patience)
    while gap > tolerance and steps < most_steps:
        rows, limit = _unsettled(top, depth, beta, outputs + intercept), most_steps - steps
        if 4 * len(rows) <= n and 4 * steps < most_steps:  # at a huge C, parts can undo each other's work
            moved, aim = beta[rows], max(tolerance / 2, _GAP_SHARE * gap)
            part = kernel.among(rows)
            taken = _carry_on(part, top[rows], depth[rows], moved, outputs[rows], aim, limit)[2]
            steps += taken * len(rows) // n + len(rows)  # in steps on all points, with the update below
            change = moved - beta[rows]
            beta[rows] = moved
            outputs += kernel.combine(rows[change != 0], change[change != 0])
            # One step checks all points, and is progress even if the part made none.
            intercept, gap, more = _take_steps(kernel, top, depth, beta, outputs, 1.0, tolerance, 1)
        else:
            intercept, gap, more = _carry_on(kernel, top, depth, beta, outputs, tolerance, limit)
        steps += more
    return Solution(beta, outputs, intercept, C, not gap > tolerance, steps)


def _take_steps(kernel: Kernel, *problem: Any) -> tuple[float, float, int]:
    return _solve(kernel.parts, kernel.diagonal, *problem)


def _free(top: np.ndarray, depth: np.ndarray, beta: np.ndarray) -> np.ndarray:
    return np.flatnonzero((beta < top) & (beta > -depth) & (beta != top - depth))


def _suits_quick_steps(
    kernel: Kernel, top: np.ndarray, depth: np.ndarray, beta: np.ndarray, outputs: np.ndarray
) -> bool:
    """Not if the outputs are nearly flat: their order then depends on the steps, and not on the optimum."""
    is_single = kernel.values.dtype == np.float32
    return is_single and np.ptp(outputs) > _FLAT_OUTPUTS and len(_free(top, depth, beta)) >= _MANY_FREE


def _carry_on(
    kernel: Kernel,
    top: np.ndarray,
    depth: np.ndarray,
    beta: np.ndarray,
    outputs: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> tuple[float, float, int]:
    """`_take_steps` on a large problem or a part of one, after any quick steps that suit it."""
    state, steps = (top, depth, beta, outputs), 0
    goes_on = _suits_quick_steps(kernel, *state)
    while goes_on:  # it aims lower, so that rounding leaves little to the exact steps
        taken, goes_on = quick_steps(
            kernel.parts, kernel.diagonal, *state, 0.9 * tolerance, most_steps - steps
        )
        steps += taken
        if goes_on:
            _newton_step(
                kernel.parts, *state, _free(top, depth, beta), np.where(beta < top - depth, 1.0, -1.0)
            )
    intercept, gap, taken = _take_steps(kernel, *state, 1.0, tolerance, most_steps - steps)
    return intercept, gap, steps + taken


def _unsettled(top: np.ndarray, depth: np.ndarray, beta: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The free points, and those at a bound that are nearest to leaving it."""
    urges = _urges(top, depth, beta, decisions)
    count = min(len(beta), 5 * int(np.count_nonzero(urges == np.inf)) // 4 + _NEWCOMERS)
    return np.sort(np.argpartition(-urges, count - 1)[:count])


@compiled
def _urges(top: np.ndarray, depth: np.ndarray, beta: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The dual's slope as each point leaves its bound; infinite for a free point."""
    urges = np.empty(len(beta))
    for k in range(len(beta)):
        rising, falling = slopes(beta[k], top[k], depth[k])
        urges[k] = np.inf if rising == falling else max(rising - decisions[k], decisions[k] - falling)
    return urges


@compiled
def _solve(
    kernel: tuple,
    diagonal: np.ndarray,
    top: np.ndarray,
    depth: np.ndarray,
    beta: np.ndarray,
    outputs: np.ndarray,
    growth: float,
    tolerance: float,
    most_steps: int,
) -> tuple[float, float, int]:
    """Improve `beta` and `outputs` in place. Returns the intercept, the optimality gap and the steps."""
    values, ready, distances, gamma = kernel
    n = len(beta)
    _adapt_start(kernel, top, depth, beta, outputs, growth)
    rising, falling = np.empty(n), np.empty(n)
    best = LOWEST_TAG
    for k in range(n):
        rising[k], falling[k] = slopes(beta[k], top[k], depth[k])
        best = max(best, tagged(rising[k] - outputs[k], k))

    steps = last_newton = n_free = 0
    for k in range(n):
        n_free += rising[k] == falling[k]
    while True:
        if steps % _STEPS_BETWEEN_CHECKS == 0 and n_free > 2:
            pair_nanoseconds = (steps - last_newton) * (60 + n * (0.7 if n <= _SMALL else 2.5))
            if pair_nanoseconds > newton_nanoseconds(n_free, n):
                _newton_step(kernel, top, depth, beta, outputs, np.flatnonzero(rising == falling), rising)
                best, last_newton, n_free = LOWEST_TAG, steps, 0
                for k in range(n):
                    rising[k], falling[k] = slopes(beta[k], top[k], depth[k])
                    best = max(best, tagged(rising[k] - outputs[k], k))
                    n_free += rising[k] == falling[k]
        i = tag_index(best)
        highest = rising[i] - outputs[i]
        row_i = kernel_row(values, ready, distances, gamma, i)
        best, lowest_tag, diagonal_i = LOWEST_TAG, LOWEST_TAG, diagonal[i]
        for k in range(n):
            pull = outputs[k] - falling[k]
            gap = max(highest + pull, 0.0)
            curvature = max(diagonal_i + diagonal[k] - 2.0 * row_i[k], FLAT)
            best = max(best, tagged(np.float32(gap * gap) / np.float32(curvature), k))
            lowest_tag = max(lowest_tag, tagged(pull, k))
        lowest = falling[tag_index(lowest_tag)] - outputs[tag_index(lowest_tag)]
        if not highest - lowest > tolerance or steps >= most_steps:
            break

        j = tag_index(best)
        row_j = kernel_row(values, ready, distances, gamma, j)
        curvature = max(diagonal_i + diagonal[j] - 2.0 * row_i[j], FLAT)
        wanted = (highest - falling[j] + outputs[j]) / curvature
        step = move_pair(beta, top, depth, i, j, rising[i], falling[j], wanted)
        for k in (i, j):
            n_free -= rising[k] == falling[k]
            rising[k], falling[k] = slopes(beta[k], top[k], depth[k])
            n_free += rising[k] == falling[k]
        best = LOWEST_TAG
        for k in range(n):
            output = outputs[k] + step * (np.float64(row_i[k]) - np.float64(row_j[k]))
            outputs[k] = output
            best = max(best, tagged(rising[k] - output, k))
        steps += 1

    if np.isinf(highest) or np.isinf(lowest):  # only one class has any weight
        return (-1.0 if np.isinf(highest) else 1.0), 0.0, steps
    return (highest + lowest) / 2, highest - lowest, steps


@compiled
def _newton_step(
    kernel: tuple,
    top: np.ndarray,
    depth: np.ndarray,
    beta: np.ndarray,
    outputs: np.ndarray,
    free: np.ndarray,
    rising: np.ndarray,
) -> None:
    """Move all free variables at once, each staying on its straight piece of the linear term."""
    values, ready, distances, gamma = kernel
    m = len(free)
    block, gradient, floor, ceiling = np.empty((m, m)), np.empty(m), np.empty(m), np.empty(m)
    for a in range(m):
        k = free[a]
        row = kernel_row(values, ready, distances, gamma, k)
        for b in range(m):
            block[a, b] = row[np.uint64(free[b])]
        gradient[a] = rising[k] - outputs[k]
        floor[a], ceiling[a] = (
            (-depth[k], top[k] - depth[k]) if rising[k] > 0 else (top[k] - depth[k], top[k])
        )
    precision = 1e-6 if values.itemsize == 4 else 1e-10
    moved = newton_move(block, gradient, beta[free], floor, ceiling, precision)
    for a in range(m):
        row, change = values[free[a]], moved[a] - beta[free[a]]
        beta[free[a]] = moved[a]
        for k in range(len(outputs)):
            outputs[k] += change * row[k]


@compiled
def _adapt_start(
    kernel: tuple, top: np.ndarray, depth: np.ndarray, beta: np.ndarray, outputs: np.ndarray, growth: float
) -> None:
    """Turn the solution for other costs into a feasible start for these."""
    values, ready, distances, gamma = kernel
    n = len(beta)
    linear = quadratic = 0.0
    for k in range(n):
        linear += min(2 * top[k] / growth - beta[k], 2 * depth[k] / growth + beta[k], abs(beta[k]))
        quadratic += beta[k] * outputs[k]
    # Growing with C keeps the bounded points at their bounds. It pays while they dominate the dual.
    scale = growth if linear * 2 > quadratic * (1 + growth) else 1.0

    target = np.empty(n)
    surplus = 0.0
    for k in range(n):
        beta[k] *= scale
        outputs[k] *= scale
        target[k] = min(max(beta[k], -depth[k]), top[k])
        surplus += target[k] - beta[k]
    for k in range(n):
        if surplus * target[k] > 0 and abs(surplus) > 1e-12 * abs(target[k]):
            taken = target[k] if abs(target[k]) < abs(surplus) else surplus
            target[k] -= taken
            surplus -= taken
    for k in range(n):
        change = target[k] - beta[k]
        if change != 0:
            row = kernel_row(values, ready, distances, gamma, k)
            for other in range(n):
                outputs[other] += change * row[other]
            beta[k] = target[k]
