"""One SMO step on the dual that `svm.py` describes."""

import numpy as np

from milrun.numerics.compiled import inlined

FLAT = 1e-12  # the least curvature


@inlined
def slopes(beta: float, top: float, depth: float) -> tuple[float, float]:
    """The linear term's slope just above and just below beta; infinite at a bound."""
    kink = top - depth
    above = -np.inf if beta >= top else (1.0 if beta < kink else -1.0)
    below = np.inf if beta <= -depth else (-1.0 if beta > kink else 1.0)
    return above, below


@inlined
def move_pair(
    beta: np.ndarray,
    top: np.ndarray,
    depth: np.ndarray,
    i: int,
    j: int,
    rising: float,
    falling: float,
    wanted: float,
) -> float:
    """Raise beta[i] and lower beta[j] by `wanted`, or as far as their slopes hold. Returns the step."""
    ceiling = top[i] - depth[i] if rising > 0 else top[i]
    floor = top[j] - depth[j] if falling < 0 else -depth[j]
    room_i, room_j = ceiling - beta[i], beta[j] - floor
    step = min(wanted, room_i, room_j)
    beta[i] = ceiling if step == room_i else beta[i] + step
    beta[j] = floor if step == room_j else beta[j] - step
    return step
