"""What answers about a few instances say of the others.

The model's log-odds are the prior mean of a Gaussian process classifier, fitted to the answers by Laplace's
approximation (Rasmussen and Williams, 2006, algorithm 3.1). So an answer moves the instances that resemble
its own, and the more so the more it surprises the model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit
from sklearn.metrics.pairwise import euclidean_distances

from milrun.methods.core.scaling import is_mostly_zero
from milrun.methods.core.validation import stack_bags
from milrun.numerics.distances import Matrix
from milrun.numerics.state import State

UNANSWERED = -1
# Prior variances, in log-odds: of a local error, of one common to all instances, and of the scores' slope.
_LOCAL, _COMMON, _SLOPE = 9.0, 1.0, 0.05
_REACH = 0.5  # the local error's squared length, as a share of the median squared distance
_SAME = 1e-8  # a squared distance, in those lengths, that is only rounding
_TINY = 1e-7
_VALUES_AT_ONCE = 4_000_000


@dataclass(eq=False)
class Likeness(State):
    """Distances between instances. Dense features are standardised, and their far tails drawn in."""

    centre: np.ndarray | None
    spread: np.ndarray | None
    squared_length: float = 1.0

    @classmethod
    def fit(cls, sample: Matrix) -> Self:
        likeness = cls(None, None)
        if not is_mostly_zero(sample):
            dense = np.asarray(sample.toarray() if sparse.issparse(sample) else sample, dtype=float)
            spread = dense.std(axis=0)
            likeness = cls(
                dense.mean(axis=0), np.where(spread > 1e-9 * np.abs(dense).max(axis=0), spread, np.inf)
            )
        distances = euclidean_distances(likeness.points(sample), squared=True)
        apart = distances[distances > _SAME * distances.max()]
        likeness.squared_length = _REACH * float(np.median(apart)) if len(apart) else 1.0
        return likeness

    def points(self, X: Matrix) -> Matrix:
        if self.centre is None:
            return sparse.csr_array(X, dtype=float)
        return np.arcsinh(((X.toarray() if sparse.issparse(X) else X) - self.centre) / self.spread / 2)

    def distances(self, points: Matrix, others: Matrix) -> np.ndarray:
        return euclidean_distances(points, others, squared=True) / self.squared_length


@dataclass(eq=False)
class OddsScale(State):
    """Scores as log-odds, and back. `unit` is None for probabilities; other scores count from `zero`."""

    zero: np.ndarray
    unit: float | None

    @classmethod
    def fit(cls, scores: np.ndarray, thresholds: np.ndarray) -> Self:
        are_shares = scores.min() >= 0 and scores.max() <= 1
        return cls(thresholds, None if are_shares else float(scores.std()) / 2 or 1.0)

    def odds(self, scores: np.ndarray) -> np.ndarray:
        if self.unit is None:
            return logit(np.clip(scores, _TINY, 1 - _TINY))
        return np.clip((scores - self.zero) / self.unit, *logit([_TINY, 1 - _TINY]))

    def moved(self, scores: np.ndarray, shifts: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The scores after `shifts` in log-odds. An answered one goes to an end of the scale."""
        if self.unit is None:
            shifted = np.where(shifts == 0, scores, expit(self.odds(scores) + shifts))
            return np.where(answers == UNANSWERED, shifted, answers)
        ends = self.zero + self.unit * np.where(answers == 1, 10, -10)
        return np.where(answers == UNANSWERED, scores + self.unit * shifts, ends)


def covariance(distances: np.ndarray, odds: np.ndarray, other_odds: np.ndarray) -> np.ndarray:
    """Between the model's errors at two sets of instances."""
    return _LOCAL * np.exp(-distances) + _COMMON + _SLOPE * np.outer(odds, other_odds)


def variance(odds: np.ndarray) -> np.ndarray:
    return _LOCAL + _COMMON + _SLOPE * odds**2


@dataclass(eq=False)
class Corrections(State):
    """The answered instances as `points`. The other arrays have a row for each, and a column for each label.

    Attributes
    ----------
    odds : the model's own log-odds
    answers : 1 for key, 0 for not key, or UNANSWERED
    has_content : false for all zeros, which every text of unknown words is. Such are not copies.
    """

    likeness: Likeness
    scale: OddsScale
    points: Matrix
    odds: np.ndarray
    answers: np.ndarray
    weights: np.ndarray
    has_content: np.ndarray

    @classmethod
    def fit(
        cls, likeness: Likeness, scale: OddsScale, X: Matrix, scores: np.ndarray, answers: np.ndarray
    ) -> Self:
        points, odds, weights = likeness.points(X), scale.odds(scores), np.zeros(answers.shape)
        distances = likeness.distances(points, points)
        for label, is_answered in enumerate((answers != UNANSWERED).T):
            if len(rows := np.flatnonzero(is_answered)):
                prior = odds[rows, label]
                among = covariance(distances[np.ix_(rows, rows)], prior, prior)
                weights[rows, label] = _posterior_mode(among, prior, answers[rows, label])
        return cls(likeness, scale, points, odds, answers, weights, abs(X).sum(axis=1) > 0)

    def effects_in_bags(
        self, bags: Sequence[Any], scores: Sequence[np.ndarray]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """`effects` for one run of bags after another, as slides do not fit in memory together."""
        runs = np.cumsum([bag.size for bag in bags]) // _VALUES_AT_ONCE
        for run in np.split(np.arange(len(bags)), np.flatnonzero(np.diff(runs)) + 1):
            numbers = run.tolist()
            yield self.effects(
                stack_bags(bags[at] for at in numbers)[0], np.vstack([scores[at] for at in numbers])
            )

    def effects(self, X: Matrix, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each score's shift in log-odds, and the answer that was given for the very same features."""
        odds, step = self.scale.odds(scores), max(1, _VALUES_AT_ONCE // len(self.odds))
        shifts = _COMMON * self.weights.sum(axis=0) + _SLOPE * odds * (self.odds * self.weights).sum(axis=0)
        answers = np.full(scores.shape, UNANSWERED)
        votes = np.where(self.answers == UNANSWERED, 0, 2 * self.answers - 1) * self.has_content[:, None]
        for rows in (slice(start, start + step) for start in range(0, len(scores), step)):
            distances = self.likeness.distances(self.likeness.points(X[rows]), self.points)
            shifts[rows] += _LOCAL * np.exp(-distances) @ self.weights
            tally = (distances < _SAME) @ votes.astype(float)
            answers[rows] = np.where(tally == 0, UNANSWERED, tally > 0)
        return shifts, answers


def _posterior_mode(among: np.ndarray, prior: np.ndarray, is_key: np.ndarray) -> np.ndarray:
    """The weights whose product with the covariance `among` is the likeliest error, by Newton's method."""

    def loss(weights: np.ndarray) -> float:
        errors = among @ weights
        return weights @ errors / 2 + np.logaddexp(0, (1 - 2 * is_key) * (prior + errors)).sum()

    weights = np.zeros(len(prior))
    for _ in range(100):
        errors = among @ weights
        chances = expit(prior + errors)
        root = np.sqrt(chances * (1 - chances))
        pull = root**2 * errors + is_key - chances
        factor = linalg.cho_factor(np.eye(len(prior)) + root[:, None] * among * root)
        step = pull - root * linalg.cho_solve(factor, root * (among @ pull)) - weights
        before = loss(weights)
        while (after := loss(weights + step)) > before and np.abs(step).max() > 1e-12:
            step /= 2
        weights = weights + step
        if before - after < 1e-6 * len(prior):
            break
    return weights
