"""Ridge regression of instances on their bags' labels, refocused round by round on the best instances.

At first every instance takes its bag's target. Each round then lets the target fade with the
instance's distance below the highest score in its bag, so that a rare key instance is not drowned.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_ROUNDS = 7
_FADING = 2.0  # per deviation of the scores
_LEAST_DEVIATION = 1e-9


def refocused_ridge(
    features: np.ndarray, penalty: np.ndarray, targets: np.ndarray, offsets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`features` has a row per instance; `targets` and `folds` one per bag. The penalty is wᵀ `penalty` w.

    Returns (w, intercept, each bag's highest score under cross-validation). The targets of later rounds
    depend on all labels, so no closed form could leave a bag out. Scores have unit deviation.
    """
    means = features.mean(axis=0, dtype=np.float64)
    centred = features - means.astype(features.dtype)
    bag_of = np.repeat(np.arange(len(targets)), np.diff(offsets))
    # The fits without each fold, and last the fit to all bags, run side by side along the first axis.
    numbers, folds = np.unique(folds, return_inverse=True)
    seen = folds[bag_of] != np.arange(len(numbers) + 1)[:, None]
    # The normal equations are ill-conditioned, so they are summed in double precision.
    hidden = [(part := centred[~rows].astype(np.float64)).T @ part for rows in seen]
    normal = sum(hidden) + penalty
    factors = [cho_factor(normal - each, check_finite=False) for each in hidden]
    inherited, shares = targets[bag_of].T, (seen / seen.sum(axis=1, keepdims=True))[:, :, None]
    focused = np.tile(inherited, (len(seen), 1, 1))  # (n_fits, k, n_instances)
    for _ in range(_ROUNDS):
        focused = (focused - focused @ shares) * seen[:, None]
        moments = (focused.reshape(-1, len(centred)).astype(centred.dtype) @ centred).reshape(
            len(seen), len(inherited), -1
        )
        solved = np.array(
            [cho_solve(*pair, check_finite=False).T for pair in zip(factors, moments.mT, strict=True)]
        )
        scores = (solved.reshape(-1, len(means)).astype(centred.dtype) @ centred.T).reshape(focused.shape)
        deviations = np.sqrt((scores - scores @ shares) ** 2 @ shares)
        deviations[deviations < _LEAST_DEVIATION] = np.inf
        scores /= deviations
        highest = np.maximum.reduceat(scores, offsets[:-1], axis=2)
        focused = inherited * np.exp(_FADING * (scores - highest[:, :, bag_of]))
    coefficients = (solved[-1] / deviations[-1]).T
    return coefficients, -means @ coefficients, highest[folds, :, np.arange(len(folds))]
