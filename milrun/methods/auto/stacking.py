"""Combining the held-out scores of several members.

Scores and targets have a column per class, or one column for two classes.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

_PENALTY_RANGE, _CAUTION = (0.05, 3.0), 10.0
_LEAST_SPREAD = 1e-7
_LEAST_SLOPE = 1e-2  # above 0, so that weak scores still rank the bags


class Stack(NamedTuple):
    """The stacked score is the sum of the members' scores times their `factors`, less `centre`.

    `weights` are those factors for standardised scores. `held_out` are the training bags' stacked scores,
    each by weights that were fitted without its fold: the best of many members would flatter them.
    """

    weights: np.ndarray
    factors: np.ndarray
    centre: np.ndarray
    held_out: np.ndarray


def stack(scores: list[np.ndarray], targets: np.ndarray, folds: np.ndarray) -> Stack:
    """`scores` are each member's held-out scores of the training bags."""
    spreads, means = np.array([spread(each) for each in scores]), np.mean(scores, axis=1)
    centred, held_out = np.array(scores) - means[:, None], np.zeros(targets.shape)
    # The less the best member stands out of the noise, the more evenly the weight is spread.
    explained = max(_LEAST_SLOPE, *(correlation(each, targets) for each in scores)) ** 2
    penalty = float(np.clip(_CAUTION * (1 - explained) / (explained * targets.size), *_PENALTY_RANGE))
    for fold in np.unique(folds):
        seen = folds != fold
        weights = stacking_weights(list(centred[:, seen]), targets[seen], penalty)
        held_out[~seen] = np.tensordot(weights / spreads, centred[:, ~seen], axes=1)
    weights = stacking_weights(scores, targets, penalty)
    return Stack(weights, weights / spreads, weights / spreads @ means, held_out)


def even(scores: list[np.ndarray], chosen: np.ndarray) -> Stack:
    """The plain average of the chosen members, for when held-out scores favour none."""
    factors, means = chosen / chosen.sum(), np.mean(scores, axis=1)
    return Stack(factors, factors, factors @ means, np.tensordot(factors, scores, axes=1) - factors @ means)


def indicators(y: np.ndarray) -> np.ndarray:
    """The targets for classes numbered from 0."""
    columns = np.eye(y.max() + 1)[y]
    return columns[:, 1:] if columns.shape[1] == 2 else columns


def spread(scores: np.ndarray) -> float:
    """The deviation about the columns' means; infinite for constant scores, which dividing then silences."""
    deviation = float(np.sqrt(scores.var(axis=0).mean()))
    return deviation if deviation > _LEAST_SPREAD else np.inf


def correlation(scores: np.ndarray, targets: np.ndarray) -> float:
    return float(_standardised(scores) @ _standardised(targets)) / targets.size


def stacking_weights(scores: list[np.ndarray], targets: np.ndarray, penalty: float) -> np.ndarray:
    """Non-negative ridge regression on standardised scores. The penalty spreads weight over near-equals."""
    design = np.array([_standardised(each) for each in scores])
    factor = cholesky(design @ design.T / targets.size + penalty * np.eye(len(design)))
    moments = design @ _standardised(targets) / targets.size
    return nnls(factor, solve_triangular(factor, moments, trans="T"))[0]


def calibration(scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """(slope, intercepts) that turn scores into log-odds, by logistic regression with one slope.

    One bag's worth of each class's targets is spread over all classes, much as in Platt's scaling.
    This keeps the slope finite when the scores separate the classes.
    """
    counts = np.bincount(y)
    doubt = 1 / (counts[y, None] + 1)
    targets = (1 - doubt) * np.eye(len(counts))[y] + doubt / len(counts)
    unit = spread(scores)
    per_class = np.pad(scores / unit, ((0, 0), (len(counts) - scores.shape[1], 0)))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * per_class + point[1:], axis=1)
        errors = np.exp(logs) - targets
        return -np.sum(targets * logs), np.append(np.sum(errors * per_class), errors.sum(axis=0))

    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(counts)
    best = minimize(loss, np.append(1.0, np.log(counts)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(best[0] / unit), as_columns(best[1:])


def as_columns(logs: np.ndarray) -> np.ndarray:
    """From a logarithm per class to one per column of scores."""
    return np.diff(logs) if len(logs) == 2 else logs


def _standardised(scores: np.ndarray) -> np.ndarray:
    return ((scores - scores.mean(axis=0)) / spread(scores)).ravel()
