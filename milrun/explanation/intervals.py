"""The one estimate behind every table: a slope, with an interval that counts bags or groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, stats

from milrun.evaluation.statistics import LEVEL

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimates:
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def least_size(self) -> np.ndarray:
        """How far each interval stays from 0. Negative if it holds 0."""
        return np.maximum(self.low, -self.high)

    def columns(self, name: str) -> dict[str, np.ndarray]:
        return {name: self.value, "low": self.low, "high": self.high}


def slopes(
    x: np.ndarray, values: np.ndarray, groups: np.ndarray, n_tests: int, weights: Any = None
) -> Estimates:
    """The least-squares slope on `x` of each column of `values`, with intervals for `n_tests` at once.

    The variance is the jackknife's over groups, or the classical one if that is larger: the jackknife alone
    is too sure of a rare value that the smaller class happens to lack. The degrees of freedom count a group
    by its say in the slope, and the level is Bonferroni's.
    """
    weights = np.ones(len(x)) if weights is None else weights
    x, values = (each - np.average(each, axis=0, weights=weights) for each in (x, values))
    total, codes = weights @ x**2, np.unique(groups, return_inverse=True)[1]
    slope = (weights * x) @ values / total if total > _ROUNDING else np.full(values.shape[1], np.nan)
    unknown = Estimates(slope, np.full_like(slope, -np.inf), np.full_like(slope, np.inf))
    if (n_groups := codes.max() + 1) < 3:
        return unknown

    summed = sparse.csr_array((weights, (codes, np.arange(len(x)))))
    say, residuals = summed @ x**2, values - np.outer(x, slope)
    moved = summed @ x / (weights.sum() - summed.sum(axis=1))  # of the mean of x, without each group
    left = total - say - moved * (summed @ x)
    if left.min() <= _ROUNDING * max(total, 1):
        return unknown
    changes = (summed @ (x[:, None] * residuals) + moved[:, None] * (summed @ residuals)) / left[:, None]
    jackknife = (changes**2).sum(axis=0) * (n_groups - 1) / n_groups
    classical = weights @ residuals**2 / total / (len(x) - 2)
    freedom = np.clip(total**2 / (say @ say) - 1, 1, n_groups - 2)
    margin = stats.t.isf(LEVEL / 2 / n_tests, freedom) * np.sqrt(np.maximum(jackknife, classical))
    return Estimates(slope, slope - margin - _ROUNDING, slope + margin + _ROUNDING)


def correlations(x: np.ndarray, values: np.ndarray, groups: np.ndarray, n_tests: int) -> Estimates:
    found = slopes(standardised(x), standardised(values), groups, n_tests)
    return Estimates(found.value, np.maximum(found.low, -1), np.minimum(found.high, 1))


def standardised(values: np.ndarray) -> np.ndarray:
    """A constant column becomes 0."""
    values = np.asarray(values, dtype=float)
    return (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
