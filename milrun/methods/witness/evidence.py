"""The evidence that `witness` weighs. Every column is higher for likelier key instances.

The columns are: per view a kernel regression onto the guessed keys, per view the distance to the negative
bags ("novelty"), whether a negative bag holds an identical instance ("twins"), and per view a regression
onto the bag labels. For a training instance they are computed without its own group of bags, so they are
distributed as they will be in new bags.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from milrun.methods.core.training import TrainingSet
from milrun.methods.witness.geometry import Geometry, WitnessView
from milrun.numerics.distances import Matrix
from milrun.numerics.duplicates import distinct_rows
from milrun.numerics.memory import blocks
from milrun.numerics.state import State

_NOVELTY_FLOOR = 0.05  # as a share of the mean squared distance


@dataclass(eq=False)
class WitnessEvidence(State):
    """Computes the evidence on new instances."""

    centres: Matrix
    views: list[WitnessView]
    coefficients: np.ndarray  # (n_views, n_centres)
    in_negative_bag: np.ndarray
    at_centres: np.ndarray  # their regressions are held out, so a guessed label never confirms itself
    label_coefficients: np.ndarray  # as `coefficients`, for the regressions onto bag labels

    def __call__(self, points: Matrix) -> np.ndarray:
        n_centres = len(self.at_centres)
        if sparse.issparse(self.centres):
            points = sparse.csr_array(points)
            together = sparse.vstack([self.centres, points], "csr")
        else:
            points = points.toarray() if sparse.issparse(points) else points
            together = np.vstack([self.centres, points])
        twin = distinct_rows(together)[1][n_centres:]
        columns = self.at_centres.take(twin, axis=0, mode="clip")
        unseen = np.flatnonzero(twin >= n_centres)
        for rows in blocks(len(unseen), 4 * n_centres):
            columns[unseen[rows]] = self._of_unseen(points[unseen[rows]])
        return columns

    def _of_unseen(self, points: Matrix) -> np.ndarray:
        pairs = np.stack([self.coefficients, self.label_coefficients], axis=1)
        onto_keys, onto_labels, nearest = np.transpose(
            [
                view.summaries(points, self.centres, pair, self.in_negative_bag)
                for view, pair in zip(self.views, pairs, strict=True)
            ]
        )
        novelties = (
            np.log(nearest + _NOVELTY_FLOOR) if self.in_negative_bag.any() else np.zeros(nearest.shape)
        )
        return np.column_stack([onto_keys, novelties, np.zeros(points.shape[0]), onto_labels])


class HeldOutEvidence:
    """Computes the evidence on the training instances, each without its own group."""

    def __init__(self, train: TrainingSet, geometry: Geometry) -> None:
        bags = train.bags
        self._bags, self._geometry = bags, geometry
        self._per_point = sparse.csr_array(  # averages over identical instances
            (1 / bags.counts[bags.index], (bags.index, np.arange(bags.n_instances)))
        )
        group_of, positive = geometry.groups[bags.bag_of], train.in_positive_bag
        # A holder is a group's bags of one class. `n_own` counts those in an instance's own group.
        pairs = group_of * bags.n_points + bags.index
        negative_pairs, positive_pairs = np.unique(pairs[~positive]), np.unique(pairs[positive])
        group, point = np.divmod(negative_pairs, bags.n_points)
        n_negative = np.bincount(point, minlength=bags.n_points)
        n_holders = n_negative + np.bincount(positive_pairs % bags.n_points, minlength=bags.n_points)
        n_own_negative = np.isin(pairs, negative_pairs).astype(np.intp)
        n_own = n_own_negative + np.isin(pairs, positive_pairs)
        sole_negative_group = np.full(bags.n_points, -1)
        sole_negative_group[point] = group
        sole_negative_group[n_negative > 1] = -1
        self._in_negative_bag, usual = n_negative[geometry.rows] > 0, n_negative.sum() / n_holders.sum()

        # Only the centres are kept, so only they can be recognised later.
        self.twins = np.isin(bags.index, geometry.rows) * _twins(
            n_negative[bags.index] - n_own_negative, n_holders[bags.index] - n_own, usual
        )
        novelties, at_centres = [], []
        for view in geometry.views:
            table = geometry.table(view)
            novelties.append(self._held_out_novelty(table, group_of, sole_negative_group[geometry.rows]))
            at_centres.append(_novelty(table[geometry.rows], self._in_negative_bag))
        self._at_centres = [*at_centres, _twins(n_negative, n_holders, usual)[geometry.rows]]
        self.novelty_and_twins = np.column_stack([*novelties, self.twins])
        self._labels = train.in_positive_bag - train.in_positive_bag.mean()
        self.onto_labels = self.regressions(self._labels[:, None])[:, 0]

    def regressions(self, targets: np.ndarray) -> np.ndarray:
        """From (n_instances, k) targets to (n_instances, k, n_views) predictions."""
        per_point = self._per_point @ targets
        predictions = [ridge.held_out(per_point) for ridge in self._geometry.ridges]
        return np.stack(predictions, axis=-1)[self._bags.index]

    def for_new_instances(self, guesses: np.ndarray) -> WitnessEvidence:
        """`guesses` is (n_instances, n_views): what each view's regression onto the keys is fitted to."""
        geometry, coefficients, held_out = self._geometry, [], []
        for ridge, guessed in zip(geometry.ridges, guesses.T, strict=True):
            targets = self._per_point @ np.column_stack([guessed, self._labels])
            coefficients.append(ridge.coefficients(targets))
            held_out.append(ridge.held_out(targets)[geometry.rows])
        of_keys, of_labels = np.array(coefficients, dtype=np.float64).transpose(2, 0, 1).copy()
        onto_keys, onto_labels = np.transpose(held_out)
        at_centres = np.column_stack([onto_keys, *self._at_centres, onto_labels])
        return WitnessEvidence(
            geometry.centres, geometry.views, of_keys, self._in_negative_bag, at_centres, of_labels
        )

    def _held_out_novelty(
        self, table: np.ndarray, group_of: np.ndarray, sole_group: np.ndarray
    ) -> np.ndarray:
        bags, negatives = self._bags, np.flatnonzero(self._in_negative_bag)
        novelty = np.empty(bags.n_instances)
        for rows in blocks(bags.n_instances, table.shape[1]):
            elsewhere = group_of[rows, None] != sole_group[negatives]
            elsewhere[~elsewhere.any(axis=1)] = True  # the only negative group cannot be left out
            novelty[rows] = _novelty(table[bags.index[rows]].take(negatives, axis=1), elsewhere)
        return novelty


def _novelty(table: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """The log of the squared distance to the nearest centre that is marked `negative`."""
    if not negative.any():
        return np.zeros(len(table))
    return np.log(np.where(negative, table, np.inf).min(axis=1) + _NOVELTY_FLOOR)


def _twins(n_negative: np.ndarray, n_bags: np.ndarray, usual_share: float) -> np.ndarray:
    """0 if none of the bags that hold an instance is negative, falling to -1 at half the usual share.

    The grades between keep one wrongly labelled bag from ruling out a key instance that is common.
    """
    return -np.minimum(1.0, 2 * n_negative / np.maximum(n_bags, 1) / usual_share)
