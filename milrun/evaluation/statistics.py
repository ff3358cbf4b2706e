"""Tests of whether methods differ. All are two-sided, and higher scores are better."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from milrun.errors import MilrunError

LEVEL = 0.05
# The spread of two folds says next to nothing.
FEWEST_FOLDS = 3

# Scores that differ only by the order of a floating-point sum must count as tied.
_DECIMALS = 10
# Result files keep six significant digits, so a mean over their folds may be off by this share of itself.
_STORED_ERROR = 5e-6


@dataclass(frozen=True)
class Comparison:
    """Several methods compared on the same problems or folds.

    Attributes
    ----------
    ranks : (n_methods,) mean rank, 1 being best
    p_values : (n_methods, n_methods) pairwise p-values after Holm's correction
    friedman_p : p-value of Friedman's test, or None where it does not apply
    cliques : runs of methods, best first, of which no two differ significantly
    """

    ranks: np.ndarray
    p_values: np.ndarray
    friedman_p: float | None
    cliques: list[list[int]]


def compare_across_problems(scores: ArrayLike, level: float = LEVEL) -> Comparison:
    """Friedman's test, then Wilcoxon signed-rank tests with Holm's correction (Demšar, 2006).

    `scores` is (n_problems, n_methods). Unless Friedman's test rejects, no pair is called different.
    """
    table = _checked(scores, "problems")
    pairs = combinations(table.T, 2)
    p_values = _square(holm([wilcoxon(first, second) for first, second in pairs]), table.shape[1])
    friedman_p = friedman(table) if table.shape[1] > 2 else None
    differ = (p_values < level) & (friedman_p is None or friedman_p < level)
    ranks = mean_ranks(table)
    return Comparison(ranks, p_values, friedman_p, cliques(np.argsort(ranks, kind="stable"), differ))


def compare_on_folds(scores: ArrayLike, test_to_train: float, level: float = LEVEL) -> Comparison:
    """Corrected resampled t-tests with Holm's correction, for (n_folds, n_methods) scores on one problem."""
    table = _checked(scores, "folds")
    raw = [corrected_t_test(first - second, test_to_train) for first, second in combinations(table.T, 2)]
    p_values = _square(holm(raw), table.shape[1])
    order = np.argsort(-table.mean(axis=0), kind="stable")
    return Comparison(mean_ranks(table), p_values, None, cliques(order, p_values < level))


def can_differ(pairs: int, comparisons: int, level: float = LEVEL) -> bool:
    """Whether so many folds or problems could show any difference, after Holm's correction."""
    return comparisons * least_p_value(pairs) < level


def _error_of(scores: np.ndarray) -> np.ndarray:
    return _STORED_ERROR * np.abs(scores) + 10.0**-_DECIMALS


def _ranks(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """1 for the least. Neighbours that are within their errors of each other are tied."""
    order = np.argsort(values)
    is_apart = np.diff(values[order]) > errors[order][1:] + errors[order][:-1]
    levels = np.zeros(len(values))
    levels[order[1:]] = np.cumsum(is_apart)
    return stats.rankdata(levels)


def _ranks_in_rows(scores: np.ndarray) -> np.ndarray:
    return np.array([_ranks(-row, _error_of(row)) for row in np.asarray(scores, dtype=float)])


def mean_ranks(scores: np.ndarray) -> np.ndarray:
    return _ranks_in_rows(scores).mean(axis=0)


def friedman(scores: np.ndarray) -> float:
    """The p-value that three or more methods rank alike."""
    table = _ranks_in_rows(scores)
    if np.all(table == table[:, :1]):
        return 1.0
    # The chi-squared approximation can go below the chance that all problems rank the methods alike.
    least = math.exp(-(len(table) - 1) * math.lgamma(table.shape[1] + 1))
    return max(float(stats.friedmanchisquare(*table.T).pvalue), least)


def wilcoxon(first: np.ndarray, second: np.ndarray) -> float:
    """The signed-rank p-value, without the tied pairs."""
    differences, errors = first - second, _error_of(first) + _error_of(second)
    is_untied = np.abs(differences) > errors
    differences = differences[is_untied]
    ranks = _ranks(np.abs(differences), errors[is_untied])
    if len(differences) > 100:
        return float(stats.wilcoxon(np.sign(differences) * ranks).pvalue)
    # SciPy's exact test assumes distinct ranks and its permutation test takes seconds, so count the sign
    # patterns behind each rank sum directly. Doubling makes tied ranks whole numbers.
    ranks = np.rint(2 * ranks).astype(int)
    probability = np.zeros(ranks.sum() + 1)
    probability[0] = 1.0
    for rank in ranks:
        probability = (probability + np.roll(probability, rank)) / 2
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(1.0, 2 * float(probability[: smaller_sum + 1].sum()))


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> float:
    """The p-value of Nadeau and Bengio's (2003) t-test, which allows for overlapping training sets.

    `test_to_train` is the ratio of test bags to training bags: 1 / (k - 1) in k-fold cross-validation.
    The result is never below `least_p_value`, however alike the differences happen to be.
    """
    values = np.round(np.asarray(differences, dtype=float), _DECIMALS)
    if not values.any():
        return 1.0
    error = _corrected_error(values, test_to_train)
    p_value = 2 * stats.t.sf(abs(values.mean()) / error, len(values) - 1) if error else 0.0
    return max(float(p_value), least_p_value(len(values)))


def least_p_value(pairs: int) -> float:
    """The chance that one of two equal methods wins all `pairs` folds or problems, by tosses of a coin."""
    return min(1.0, 2 * 0.5**pairs)


def confidence_interval(scores: ArrayLike, test_to_train: float, level: float = LEVEL) -> tuple[float, float]:
    """A 95% interval for the mean over folds, widened as in `corrected_t_test` for their overlap.

    Folds whose score is NaN are left out. Both ends are NaN if too few remain, or if all are equal:
    folds that happen to agree do not make the mean certain.
    """
    values = _without_noise(scores)
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_FOLDS or np.ptp(values) == 0:
        return math.nan, math.nan
    half_width = stats.t.isf(level / 2, len(values) - 1) * _corrected_error(values, test_to_train)
    return float(values.mean() - half_width), float(values.mean() + half_width)


def _without_noise(values: ArrayLike) -> np.ndarray:
    """Rounded relative to the largest, since errors in the units of a target may be tiny."""
    values = np.asarray(values, dtype=float)
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return np.round(values, _DECIMALS - math.ceil(math.log10(largest)) if largest else 0)


def _corrected_error(values: np.ndarray, test_to_train: float) -> float:
    return math.sqrt(values.var(ddof=1) * (1 / len(values) + test_to_train))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down adjustment, in the order given."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1.0)


def cliques(order: np.ndarray, differ: np.ndarray) -> list[list[int]]:
    """The longest runs of two or more methods, consecutive in `order`, without a differing pair."""
    runs = []
    covered = 0
    for start in range(len(order)):
        stop = start + 1
        while stop < len(order) and not differ[order[stop], order[start:stop]].any():
            stop += 1
        if stop - start > 1 and stop > covered:
            runs.append(order[start:stop].tolist())
            covered = stop
    return runs


def _checked(scores: ArrayLike, rows: str) -> np.ndarray:
    table = np.asarray(scores, dtype=float)
    if table.ndim != 2 or min(table.shape) < 2 or not np.isfinite(table).all():
        raise MilrunError(f"A comparison needs the scores of two or more methods on two or more {rows}.")
    return table


def _square(pair_values: np.ndarray, size: int) -> np.ndarray:
    square = np.ones((size, size))
    upper = np.triu_indices(size, 1)
    square[upper] = square.T[upper] = pair_values
    return square
