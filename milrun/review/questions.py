"""Which instances to ask about: those that could go either way, and are unlike any that was asked before."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg
from scipy.special import expit

from milrun.models.marks.corrections import covariance, variance
from milrun.models.marks.learner import Learner
from milrun.models.marks.marks_file import SKIP, Mark
from milrun.models.marks.reviewed import MarksLayer

Question = tuple[int, int, int]  # a Mark without its answer

_MOST_CANDIDATES = 10_000
_MOST_REMEMBERED = 500  # of a label's latest answers; the cost grows with their square
_ANSWER_NOISE = 5.0  # the variance in log-odds of one answer, 1 / (p (1 - p)), at about p = 0.3


class Questioner:
    """Its candidates are the highest-scoring instances of each bag, for the labels that the bag may have."""

    def __init__(self, learner: Learner, may_be_asked: np.ndarray | None = None) -> None:
        """`may_be_asked` has a truth value for each instance."""
        self._learner = learner
        allowed = learner.bag_may_have[learner.bag_of]
        if may_be_asked is not None:
            allowed = allowed & may_be_asked[:, None]
        best = np.where(allowed, learner.scores, -np.inf).max(axis=1)
        by_bag = np.lexsort([-best, learner.bag_of])
        rank = np.arange(len(best)) - learner.starts[learner.bag_of]
        rank_by_rank = by_bag[np.lexsort([-best[by_bag], rank])]
        self._rows = np.sort(rank_by_rank[allowed.any(axis=1)[rank_by_rank]][:_MOST_CANDIDATES])
        self._allowed = allowed[self._rows]
        if len(self._rows):
            self._X = learner.instances(self._rows)
            self._points = learner.likeness.points(self._X)
            self._odds = learner.scale.odds(learner.scores[self._rows])

    def questions(self, marks: Sequence[Mark], layer: MarksLayer | None, count: int) -> list[Question]:
        """The best first. Each is chosen as if those before it had been answered."""
        if not len(self._rows):
            return []
        learner, is_open, means = self._learner, self._allowed.copy(), self._odds
        if layer:
            shifts, answers = layer.corrections.effects(self._X, learner.scores[self._rows])
            means, is_open = means + shifts, is_open & (answers < 0)
        for mark in marks:
            is_open[self._rows == learner.row(mark), mark.label] = False
        explained = [self._explained(marks, label) for label in range(len(learner.labels))]
        doubts = variance(self._odds) - np.column_stack([(part**2).sum(axis=0) for part in explained])
        chosen: list[Question] = []
        while len(chosen) < count and is_open.any():
            chances = expit(means / np.sqrt(1 + np.pi / 8 * doubts))
            worth = np.where(is_open, chances * (1 - chances) * doubts, -1)
            candidate, label = map(int, np.unravel_index(worth.argmax(), worth.shape))
            distances = learner.likeness.distances(self._points[[candidate]], self._points)
            shared = covariance(distances, self._odds[[candidate], label], self._odds[:, label])[0]
            shared -= explained[label][:, candidate] @ explained[label]
            shared /= np.sqrt(shared[candidate] + _ANSWER_NOISE)
            explained[label] = np.vstack([explained[label], shared])
            doubts[:, label] -= shared**2
            is_open[candidate] = False
            is_open[distances[0] < 1e-8] = False
            bag = int(learner.bag_of[self._rows[candidate]])
            chosen.append((bag, int(self._rows[candidate] - learner.starts[bag]), label))
        return chosen

    def _explained(self, marks: Sequence[Mark], label: int) -> np.ndarray:
        """(n_answers, n_candidates), whose squares sum to the variance that the answers have removed."""
        learner = self._learner
        answered = [learner.row(mark) for mark in marks if mark.label == label and mark.answer != SKIP]
        if not len(rows := np.unique(answered[-_MOST_REMEMBERED:])):
            return np.zeros((0, len(self._rows)))
        points = learner.likeness.points(learner.instances(rows))
        odds = learner.scale.odds(learner.scores[rows])[:, label]
        among = covariance(learner.likeness.distances(points, points), odds, odds)
        across = covariance(learner.likeness.distances(points, self._points), odds, self._odds[:, label])
        root = linalg.cholesky(among + _ANSWER_NOISE * np.eye(len(rows)), lower=True)
        return linalg.solve_triangular(root, across, lower=True)
