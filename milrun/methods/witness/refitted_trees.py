"""A second opinion for `witness`: the keys may be marked by thresholds on a few of the features.

Kernels weigh all features alike, where trees choose. Grown on instances that inherit their bag's label,
they are refitted on those that they rank highest in each positive bag without having seen that bag.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.ensembles.extra_trees import Grower, joined, predictions
from milrun.methods.ensembles.forest import Forest
from milrun.methods.witness.known_labels import UNKNOWN
from milrun.numerics.state import State

# For each round, its trees, and the power of an instance's rank in its bag that weighs it.
_ROUNDS = ((12, 0), (12, 2), (28, 4))
_MIN_LEAF, _MOST_ROWS = 3, 2000
_LEAST_VOTE = 0.02


@dataclass(eq=False)
class RefittedTrees(State):
    forest: Forest

    def __call__(self, bags: PackedBags) -> np.ndarray:
        return _log_odds(self.forest, bags.dense_points)[bags.index]


def refitted_trees(
    train: TrainingSet, blind: BlindFolds, bag_weights: np.ndarray, rng: np.random.Generator
) -> tuple[RefittedTrees, np.ndarray]:
    """Also gives each training instance's score from trees that were blind to its fold in every round."""
    bags, positive = train.bags, train.in_positive_bag
    grower = bags.shared("witness grower", None, lambda: _grower(bags))
    known = np.where(positive, UNKNOWN if train.truth is None else train.truth, UNKNOWN)
    is_key = positive & (known != 0)
    folds, groups = blind.folds[bags.bag_of], blind.groups[bags.bag_of]
    forests, held_out = [], np.empty(bags.n_instances)
    for fold in np.unique(blind.folds):
        ranks = np.ones(bags.n_instances)
        for n_trees, power in _ROUNDS:
            weights = np.where(is_key & (known == UNKNOWN), ranks**power, 1.0)
            weights *= (bag_weights * (blind.folds != fold))[bags.bag_of]
            weights /= np.bincount(is_key, weights).clip(1e-300)[is_key.astype(np.intp)]
            forest, votes = grower.grow_held_out(is_key[:, None], weights, groups, n_trees, rng)
            ranks = _ranks_within_bags(votes[:, 0], bags)
        held_out[folds == fold] = _log_odds(forest, grower.X[folds == fold])
        forests.append(forest)
    return RefittedTrees(joined(forests)), held_out


def _grower(bags: PackedBags) -> Grower:
    return Grower(bags.dense_points[bags.index], _MIN_LEAF, most_rows=_MOST_ROWS)


def _ranks_within_bags(scores: np.ndarray, bags: PackedBags) -> np.ndarray:
    """Up to 1, for a bag's highest."""
    places = np.empty(len(scores))
    places[np.lexsort((scores, bags.bag_of))] = np.arange(1, len(scores) + 1)
    return (places - bags.offsets[bags.bag_of]) / bags.sizes[bags.bag_of]


def _log_odds(forest: Forest, X: np.ndarray) -> np.ndarray:
    return logit(_LEAST_VOTE + (1 - 2 * _LEAST_VOTE) * predictions(forest, X)[:, 0])
