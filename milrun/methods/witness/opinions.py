"""Second opinions on the instances, each with the share of their log-odds that held-out bags grant it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtr

from milrun.methods.core.packed import PackedBags
from milrun.methods.witness.compact_keys import CompactKeys, can_seek_concepts, compact_keys
from milrun.methods.witness.learning import Learner
from milrun.methods.witness.monotone import Prior, ZScores, design_of, fit_logistic
from milrun.methods.witness.refitted_trees import RefittedTrees, refitted_trees
from milrun.methods.witness.trust import HeldOutCheck
from milrun.numerics.state import State

_BAG_PRIOR = Prior(mean=0.0, precision=0.1)
_MOST_TREE_FEATURES = 512  # among more, a few single ones seldom hold the signal
_LEAST_SHARE = 0.15  # a smaller one is not worth its time when predicting


@dataclass(eq=False)
class Opinion(State):
    """Its log-odds are `slope` times the scorer's, plus `intercept`."""

    scorer: RefittedTrees | CompactKeys
    slope: float
    intercept: float
    share: float

    def blended(self, log_odds: np.ndarray, bags: PackedBags) -> np.ndarray:
        return (1 - self.share) * log_odds + self.share * (self.slope * self.scorer(bags) + self.intercept)


def consult_trees(learner: Learner, rng: np.random.Generator) -> Opinion | None:
    """The trees' share is the chance that they label held-out bags better than the kernels do."""
    if learner.check is None or learner.train.bags.n_features > _MOST_TREE_FEATURES:
        return None
    trees, scores = refitted_trees(learner.train, learner.blind, learner.bag_weights, rng)
    slope, intercept = _as_log_odds(scores, learner)
    log_odds = slope * scores + intercept
    lead = learner.check_with(log_odds, 1.0).lead_over(learner.check)
    share = float(ndtr(lead))
    if share < _LEAST_SHARE or not slope:
        return None
    learner.take_in(log_odds, share, for_bags=True)
    return Opinion(trees, slope, intercept, share)


def consult_concepts(learner: Learner, rng: np.random.Generator) -> Opinion | None:
    """The concepts' share follows how much they explain of held-out bag labels. Bag scores stay.

    The mixture's likelihood could not judge this: it prefers whatever calls the keys' companions key too.
    """
    train, y = learner.train, learner.train.y
    if learner.check is None or not can_seek_concepts(train, learner.blind):
        return None
    concepts, closeness = compact_keys(train, learner.blind.folds, rng)
    nearest = design_of(ZScores.of(train.bags.bag_max(closeness)[:, None]).values)
    scores = nearest @ fit_logistic(nearest, y, _BAG_PRIOR) - logit(y.mean())
    check = HeldOutCheck.of(y, scores, learner.blind.groups)
    if not (check.shows_signal and check.explained):
        return None
    share = check.trust * check.explained**2 / (check.explained**2 + learner.check.explained**2)
    slope, intercept = _as_log_odds(closeness, learner)
    learner.take_in(slope * closeness + intercept, share, for_bags=False)
    return Opinion(concepts, slope, intercept, share)


def _as_log_odds(scores: np.ndarray, learner: Learner) -> tuple[float, float]:
    column = ZScores.of(scores[:, None])
    slope, intercept = learner.mixture.average_over_rates(design_of(column.values)).blend
    slope /= column.spread[0]
    return float(slope), float(intercept - slope * column.centre[0])
