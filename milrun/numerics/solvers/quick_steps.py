"""SMO's pair steps in single precision, for a large SVM with many free variables.

Such a problem takes tens of thousands of steps, each a pass over all points, so the width of a number
decides the time. Rounding only affects which steps are taken: the outputs are brought up to date in double
precision, and `svm.py` checks the optimum on those.
"""

from typing import Any

import numpy as np

from milrun.numerics.compiled import compiled, inlined
from milrun.numerics.kernels import kernel_row
from milrun.numerics.solvers.newton import newton_nanoseconds
from milrun.numerics.solvers.pairs import FLAT, move_pair, slopes

# Any factor below 2 still gains. Overshooting damps the zigzag, and saves a quarter of the steps.
_OVERSHOOT = 1.35
_NANOSECONDS_PER_POINT = 0.35


@compiled
def quick_steps(
    kernel: tuple,
    diagonal: np.ndarray,
    top: np.ndarray,
    depth: np.ndarray,
    beta: np.ndarray,
    outputs: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> tuple[int, bool]:
    """Improve `beta` and `outputs` in place. Returns the steps, and whether a Newton step is due."""
    values, ready, distances, gamma = kernel
    n, start = len(beta), beta.copy()
    i, centre, n_free, value_bits = 0, -np.inf, 0, np.int32(-1)
    while ~value_bits < n:
        value_bits = np.int32(value_bits << 1)
    for k in range(n):
        rising, _ = slopes(beta[k], top[k], depth[k])
        if rising - outputs[k] > centre:
            i, centre = k, rising - outputs[k]
    # The dual's slopes as a variable rises and as it falls, held near 0, where a float32 has most digits.
    up, down, own = np.empty(n, np.float32), np.empty(n, np.float32), diagonal.astype(np.float32)
    for k in range(n):
        rising, falling = slopes(beta[k], top[k], depth[k])
        up[k], down[k] = rising - outputs[k] - centre, outputs[k] + centre - falling
        n_free += rising == falling

    steps, is_due = 0, False
    while steps < most_steps and not is_due:
        row_i = kernel_row(values, ready, distances, gamma, i)
        j, widest = _partner(row_i, own, own[i], up[i], down, value_bits)
        gap, lowest = up[i] + down[j], up[i] - widest
        if not (widest > tolerance and gap > 0):
            break
        row_j = kernel_row(values, ready, distances, gamma, j)
        rising_i, falling_i = slopes(beta[i], top[i], depth[i])
        rising_j, falling_j = slopes(beta[j], top[j], depth[j])
        curvature = max(diagonal[i] + diagonal[j] - 2.0 * row_i[j], FLAT)
        step = move_pair(beta, top, depth, i, j, rising_i, falling_j, _OVERSHOOT * gap / curvature)
        n_free -= (rising_i == falling_i) + (rising_j == falling_j)
        for k, level in ((i, rising_i - up[i]), (j, falling_j + down[j])):
            rising, falling = slopes(beta[k], top[k], depth[k])
            up[k], down[k] = rising - level, level - falling
            n_free += rising == falling
        i = _follow(row_i, row_j, np.float32(step), up, down, lowest, value_bits)
        steps += 1
        is_due = n_free > 2 and steps * n * _NANOSECONDS_PER_POINT > newton_nanoseconds(n_free, n)

    for k in range(n):
        change, row = beta[k] - start[k], values[k]
        if change != 0:
            for other in range(n):
                outputs[other] += change * row[other]
    return steps, is_due


@compiled
def _partner(
    row: np.ndarray, diagonal: np.ndarray, own: float, highest: float, down: np.ndarray, value_bits: int
) -> tuple[Any, Any]:
    """The variable whose fall gains most as that of `row` rises, and the widest gap to any."""
    best = widest = np.int32(0)
    for k in range(len(down)):
        gap = max(highest + down[k], np.float32(0))
        curvature = max(own + diagonal[k] - np.float32(2) * row[k], np.float32(FLAT))
        best = max(best, _tagged(gap * gap / curvature, k, value_bits))
        widest = max(widest, np.float32(gap).view(np.int32))
    return best & ~value_bits, np.int32(widest).view(np.float32)


@compiled
def _follow(
    row_i: np.ndarray,
    row_j: np.ndarray,
    step: float,
    up: np.ndarray,
    down: np.ndarray,
    lowest: float,
    value_bits: int,
) -> Any:
    """Update the slopes after a step, and give the variable that should rise next."""
    best = np.int32(0)
    for k in range(len(down)):
        change = step * (row_i[k] - row_j[k])
        slope = up[k] - change
        up[k] = slope
        down[k] += change
        best = max(best, _tagged(slope - lowest, k, value_bits))
    return best & ~value_bits


@inlined
def _tagged(value: float, index: int, value_bits: int) -> Any:
    """As `compiled.tagged`, in 32 bits and for positive values only."""
    return np.int32((np.float32(value).view(np.int32) & value_bits) | np.int32(index))
