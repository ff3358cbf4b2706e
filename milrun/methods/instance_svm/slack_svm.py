"""An SMO solver for SVMs whose examples share slacks, working on the few examples that matter.

Example i is the kernel's point rows[i], with label signs[i] and coefficient beta[i] = signs[i] alpha[i].
The dual maximises

    targets @ beta - ½ beta @ K @ beta - ½ ridge @ beta²
    subject to    alpha >= 0,    sum(beta) = 0,    sum(alpha over group g) <= caps[g].

The examples of a group are adjacent, have one label and share one slack. The constraints are nested, so
steps on two examples reach the optimum: across groups while there is room, and within a full group.

scikit-learn's SVMs cannot replace it: they give every example a slack of its own, and with a kernel they
have neither squared slacks nor a way to do without the offset.
"""

from typing import NamedTuple

import numpy as np

from milrun.methods.instance_svm.selection import order_statistic
from milrun.numerics.compiled import LOWEST_TAG, compiled, inlined, tag_index, tagged
from milrun.numerics.kernels import Kernel, kernel_row
from milrun.numerics.solvers.svm import TOLERANCE

_FLAT = 1e-12
_FULL = 1 - 1e-12  # a group that holds this share of its cap has no room left
_NEARLY_VIOLATED = -0.05
_FEWEST_NEWCOMERS = 96
_STEPS_BETWEEN_SWEEPS = 24
_MOST_PASSES = 200


class Examples(NamedTuple):
    rows: np.ndarray
    signs: np.ndarray
    targets: np.ndarray
    ridge: np.ndarray
    groups: np.ndarray
    caps: np.ndarray


def hinge_examples(rows: np.ndarray, signs: np.ndarray, groups: np.ndarray, caps: np.ndarray) -> Examples:
    return Examples(rows, signs, signs, np.zeros(len(rows)), groups, caps)


def solve_shared_slack(
    kernel: Kernel, examples: Examples, beta: np.ndarray, outputs: np.ndarray, tolerance: float = TOLERANCE
) -> tuple[float, bool]:
    """Improve a feasible `beta` in place, with `outputs`, its expansion at all the kernel's points.

    Returns the intercept and whether the optimum was reached.
    """
    return solve_in_passes(kernel.parts, kernel.diagonal, examples, beta, outputs, tolerance, False)


@compiled
def solve_in_passes(
    kernel: tuple,
    diagonal: np.ndarray,
    examples: Examples,
    beta: np.ndarray,
    outputs: np.ndarray,
    tolerance: float,
    in_order: bool,
) -> tuple[float, bool]:
    """`in_order` promises that the kernel is filled and that example i is its point i."""
    values, ready, distances, gamma = kernel
    rows, signs, targets, ridge, groups, caps = examples
    intercept = 0.0
    for _ in range(_MOST_PASSES):
        chosen, intercept = working_set(examples, beta, outputs, tolerance)
        if not len(chosen):
            return intercept, True
        whole = in_order and 2 * len(chosen) > len(beta)
        if whole:
            chosen, block, filled = rows, values, ready
        else:
            block = np.empty((len(chosen), len(chosen)), dtype=np.float32)
            filled = np.zeros(len(chosen), dtype=np.bool_)
        part = Examples(rows[chosen], signs[chosen], targets[chosen], ridge[chosen], groups[chosen], caps)
        coefficients = beta[chosen]
        levels = outputs[part.rows] + part.ridge * coefficients
        finished = _take_steps(
            kernel, block, filled, diagonal[part.rows] + part.ridge, part, coefficients, levels, tolerance
        )
        for k in range(len(chosen)):
            change = coefficients[k] - beta[chosen[k]]
            beta[chosen[k]] = coefficients[k]
            if whole:
                outputs[k] = levels[k] - ridge[k] * coefficients[k]
            elif change != 0:
                row = kernel_row(values, ready, distances, gamma, part.rows[k])
                for point in range(len(outputs)):
                    outputs[point] += change * row[point]
        if not finished:
            break
    return working_set(examples, beta, outputs, tolerance)[1], False


@compiled
def working_set(
    examples: Examples, beta: np.ndarray, outputs: np.ndarray, tolerance: float
) -> tuple[np.ndarray, float]:
    """The examples to optimise next, none at the optimum, and the intercept.

    They are the positive examples, the support vectors and the worst violators among the rest.
    """
    rows, signs, targets, ridge, groups, caps = examples
    n = len(beta)
    used, wanted = np.zeros(len(caps)), np.empty(n)  # wanted: the intercept that puts it on its margin
    least_loss = np.full(len(caps), np.inf)
    for k in range(n):
        wanted[k] = targets[k] - outputs[rows[k]] - ridge[k] * beta[k]
        if beta[k] != 0:
            used[groups[k]] += abs(beta[k])
            least_loss[groups[k]] = min(least_loss[groups[k]], signs[k] * wanted[k])
    highest, lowest, lowest_at, within_groups = -np.inf, np.inf, 0, 0.0
    for k in range(n):
        grows, shrinks = used[groups[k]] < _FULL * caps[groups[k]], beta[k] != 0
        if grows if signs[k] > 0 else shrinks:
            highest = max(highest, wanted[k])
        if (shrinks if signs[k] > 0 else grows) and wanted[k] < lowest:
            lowest, lowest_at = wanted[k], k
        if not grows:
            within_groups = max(within_groups, signs[k] * wanted[k] - least_loss[groups[k]])
    intercept = lowest if np.isinf(highest) else highest if np.isinf(lowest) else (highest + lowest) / 2
    # The slack allows for rounding between the steps and this check.
    if not max(highest - lowest, within_groups) > 1.05 * tolerance:
        return np.empty(0, dtype=np.int64), intercept

    keep = np.zeros(n, dtype=np.bool_)
    candidates, violations, count = np.empty(n, dtype=np.int64), np.empty(n), 0
    for k in range(n):
        cap = caps[groups[k]]
        if beta[k] != 0 or k == lowest_at or (signs[k] > 0 and cap > 0):
            keep[k] = True
        elif cap > 0:
            level = -intercept if used[groups[k]] < _FULL * cap else least_loss[groups[k]]
            if -wanted[k] - level > _NEARLY_VIOLATED:
                candidates[count], violations[count] = k, -wanted[k] - level
                count += 1
    quota = max(_FEWEST_NEWCOMERS, keep.sum())
    cut = order_statistic(violations[:count], count - quota) if count > quota else -np.inf
    ties = quota - (violations[:count] > cut).sum()
    for position in range(count):
        if violations[position] > cut or (violations[position] == cut and ties > 0):
            keep[candidates[position]] = True
            ties -= violations[position] == cut
    return np.flatnonzero(keep), intercept


@compiled
def _take_steps(
    kernel: tuple,
    block: np.ndarray,
    filled: np.ndarray,
    diagonal: np.ndarray,
    examples: Examples,
    beta: np.ndarray,
    levels: np.ndarray,
    tolerance: float,
) -> bool:
    """Optimise examples that include all support vectors. `block` caches the kernel among them."""
    rows, signs, targets, ridge, groups, caps = examples
    n = len(beta)
    room = caps.copy()
    first, last = np.full(len(caps), n), np.zeros(len(caps), dtype=np.int64)
    for k in range(n):
        room[groups[k]] -= abs(beta[k])
        first[groups[k]], last[groups[k]] = min(first[groups[k]], k), k
    shared = np.flatnonzero(last > first)
    rising, falling = np.empty(n), np.empty(n)
    best = LOWEST_TAG
    for k in range(n):
        if room[groups[k]] < (1 - _FULL) * caps[groups[k]]:
            room[groups[k]] = 0.0
        rising[k], falling[k] = _slopes(beta[k], signs[k], targets[k], room[groups[k]])
        best = max(best, tagged(rising[k] - levels[k], k))

    next_group, across, idle = len(shared), 0, False
    for _ in range(max(200_000, 200 * n)):
        i = j = -1
        while i < 0 and next_group < len(shared):
            group = shared[next_group]
            next_group += 1
            if room[group] == 0:
                i, j = _pair_within(first[group], last[group], signs, targets, beta, levels, tolerance)
        if i < 0:
            i = tag_index(best)
            if not filled[i]:
                _gather(kernel, rows, i, block, filled)
            j = _partner(block[i], diagonal, i, rising[i] - levels[i], falling, levels, tolerance)
            if j < 0:
                if idle:
                    return True
                next_group, across, idle = 0, 0, True
                continue
            across += 1
            if across == _STEPS_BETWEEN_SWEEPS:
                next_group, across = 0, 0
        idle = False

        for k in (i, j):
            if not filled[k]:
                _gather(kernel, rows, k, block, filled)
        row_i, row_j = block[i], block[j]
        step = (targets[i] - levels[i] - targets[j] + levels[j]) / max(
            diagonal[i] + diagonal[j] - 2.0 * row_i[j], _FLAT
        )
        apart = groups[i] != groups[j]
        step = min(step, -beta[i] if signs[i] < 0 else room[groups[i]] if apart else np.inf)
        step = min(step, beta[j] if signs[j] > 0 else room[groups[j]] if apart else np.inf)
        for k, change in ((i, step), (j, -step)):
            beta[k] += change
            levels[k] += ridge[k] * change
            group = groups[k]
            had_room = room[group] > 0
            if apart:
                room[group] -= signs[k] * change
                if room[group] < (1 - _FULL) * caps[group] and signs[k] * change > 0:
                    room[group] = 0.0
            changed = (
                range(k, k + 1) if had_room == (room[group] > 0) else range(first[group], last[group] + 1)
            )
            for member in changed:
                rising[member], falling[member] = _slopes(
                    beta[member], signs[member], targets[member], room[group]
                )
        best = LOWEST_TAG
        for k in range(n):
            level = levels[k] + step * (np.float64(row_i[k]) - np.float64(row_j[k]))
            levels[k] = level
            best = max(best, tagged(rising[k] - level, k))
    return False


@inlined
def _slopes(beta: float, sign: float, target: float, room: float) -> tuple[float, float]:
    """The linear term's slope as beta rises and as it falls; infinite where a bound forbids the move."""
    rises, falls = (room > 0, beta > 0) if sign > 0 else (beta < 0, room > 0)
    return target if rises else -np.inf, target if falls else np.inf


@compiled
def _partner(
    row: np.ndarray,
    diagonal: np.ndarray,
    i: int,
    highest: float,
    falling: np.ndarray,
    levels: np.ndarray,
    tolerance: float,
) -> int:
    """The example whose fall gains most as example i rises; -1 if no pair is violated."""
    best, lowest, own = LOWEST_TAG, LOWEST_TAG, diagonal[i]
    for k in range(len(levels)):
        pull = levels[k] - falling[k]
        gap = max(highest + pull, 0.0)
        curvature = max(own + diagonal[k] - 2.0 * row[k], _FLAT)
        best = max(best, tagged(np.float32(gap * gap) / np.float32(curvature), k))
        lowest = max(lowest, tagged(pull, k))
    worst = tag_index(lowest)
    return tag_index(best) if highest + levels[worst] - falling[worst] > tolerance else -1


@inlined
def _pair_within(
    first: int,
    last: int,
    signs: np.ndarray,
    targets: np.ndarray,
    beta: np.ndarray,
    levels: np.ndarray,
    tolerance: float,
) -> tuple[int, int]:
    """(rising, falling): weight moves to the group's worst example from its best support vector."""
    most, least, gains, gives = -np.inf, np.inf, -1, -1
    for k in range(first, last + 1):
        loss = signs[k] * (targets[k] - levels[k])
        if loss > most:
            most, gains = loss, k
        if beta[k] != 0 and loss < least:
            least, gives = loss, k
    if not most - least > tolerance:
        return -1, -1
    return (gains, gives) if signs[first] > 0 else (gives, gains)


@compiled
def _gather(kernel: tuple, rows: np.ndarray, i: int, block: np.ndarray, filled: np.ndarray) -> None:
    values, ready, distances, gamma = kernel
    source, target = kernel_row(values, ready, distances, gamma, rows[i]), block[i]
    for k in range(len(rows)):
        target[k] = source[np.uint64(rows[k])]
    filled[i] = True
