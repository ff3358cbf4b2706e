"""MILBoost: boosting on the likelihood of the bag labels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, Positive
from milrun.methods.core.training import TrainingSet
from milrun.methods.ensembles.stumps import Stump, best_stump, sort_features

# Where a stump separates the bags, the likelihood rises for ever along it.
_LONGEST_STEP = 4.0
_LEAST_SLOPE = 1e-6


@dataclass(kw_only=True, repr=False, eq=False)
class MILBoost(BagClassifier):
    """MILBoost: gradient boosting of decision stumps on the noisy-OR likelihood of the bags.

    An instance is positive with probability sigmoid(H(x)), and a bag unless all its instances are negative.
    Each round adds to H the stump that agrees best with the gradient, weighted by a line search.
    The scores of instances and of bags are their log-odds. H starts at a constant rather than at 0, where
    every large bag would be almost surely positive.

    Parameters
    ----------
    n_estimators : int
        The number of rounds. They end sooner if no stump raises the likelihood.
    learning_rate : float
        The share of each line search's step that is taken. The paper takes 1.
    class_weight : dict, "balanced" or None
        Weights of the bags of each class in the likelihood.

    Attributes
    ----------
    features_, thresholds_, coefficients_ : arrays
        Stump r adds coefficients_[r] to H where x[features_[r]] > thresholds_[r], and else subtracts it.
    intercept_ : float

    Notes
    -----
    Cost: one sort of each feature, then one pass over all instances and features per round.
    """

    id = "milboost"
    title = "MILBoost"
    reference = "Viola, Platt and Zhang. Multiple instance boosting for object detection. NIPS 18, 2006."
    departures = (
        "Decision stumps on the given features, added to a constant that gives a bag of mean size even odds.",
        "Steps are at most 4, and shrunk by a learning rate.",
    )
    accepts_sample_weight = True
    accepts_sparse = False
    default_grid: ClassVar = {"learning_rate": [0.25, 1.0], "n_estimators": [25, 50, 100, 200]}

    _dense_scaling = "none"
    _memory_remedy = "Use fewer features, or a method that keeps sparse bags sparse, such as milds."

    n_estimators: Count = 100
    learning_rate: Positive = 0.5
    class_weight: ClassWeight = None

    def _fit(self, train: TrainingSet) -> None:
        booster = train.shared(
            "booster",
            (self.learning_rate, self.class_weight),
            lambda: Booster(train, train.bag_weights(self.class_weight), self.learning_rate),
        )
        stumps = booster.first(self.n_estimators)
        self.features_ = np.array([stump.feature for stump in stumps], dtype=np.int64)
        self.thresholds_ = np.array([stump.threshold for stump in stumps], dtype=float)
        self.coefficients_ = np.array([stump.sign for stump in stumps]) * booster.steps[: len(stumps)]
        self.intercept_ = booster.intercept

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        votes = np.where(bags.points[:, self.features_] > self.thresholds_, 1.0, -1.0)
        return (votes @ self.coefficients_ + self.intercept_)[bags.index]

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        surprise = bag_surprise(bags, self._instance_scores(bags))
        return surprise + np.log(-np.expm1(-surprise))

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return -np.expm1(-bag_surprise(bags, self._instance_scores(bags)))

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return n_instances * (29 * n_features + 17 * self.n_estimators)


class Booster:
    """A run of boosting that can be continued, so that a search pays only for its longest."""

    def __init__(self, train: TrainingSet, bag_weights: np.ndarray, learning_rate: float) -> None:
        self.bags, self.positive = train.bags, train.positive
        self.bag_weights, self.learning_rate = bag_weights, learning_rate
        self.intercept = float(logit(1 - 0.5 ** (1 / self.bags.sizes.mean())))
        self.scores = np.full(self.bags.n_instances, self.intercept)
        self.stumps: list[Stump] = []
        self.steps: list[float] = []

    def first(self, n_rounds: int) -> list[Stump]:
        X = self.bags.instances
        by_feature = self.bags.shared("sorted features", None, lambda: sort_features(X))
        while len(self.stumps) < n_rounds:
            stump = best_stump(X, by_feature, self.gradient(self.scores))
            votes = stump(X)
            step = self.learning_rate * self._line_search(votes)
            if step == 0:
                break
            self.scores += step * votes
            self.stumps.append(stump)
            self.steps.append(step)
        return self.stumps[:n_rounds]

    def gradient(self, scores: np.ndarray) -> np.ndarray:
        """The log-likelihood's gradient: p_ij (1 - p_i) / p_i in positive bags, -p_ij in negative ones."""
        surprise = bag_surprise(self.bags, scores)
        factors = self.bag_weights * np.where(self.positive, np.exp(-surprise) / -np.expm1(-surprise), -1.0)
        odds = np.exp(np.clip(scores, -600.0, 600.0))
        return factors[self.bags.bag_of] * (odds / (1 + odds))

    def _line_search(self, votes: np.ndarray) -> float:
        def slope(step: float) -> float:
            return float(self.gradient(self.scores + step * votes) @ votes)

        if slope(0.0) <= _LEAST_SLOPE * self.bag_weights.mean():
            return 0.0
        low, high = 0.0, _LONGEST_STEP / 8
        while slope(high) > 0:
            if high == _LONGEST_STEP:
                return high
            low, high = high, 2 * high
        return brentq(slope, low, high, rtol=1e-3)


def bag_surprise(bags: PackedBags, scores: np.ndarray) -> np.ndarray:
    """-log(1 - p_i) for each bag, which is never 0."""
    per_instance = np.log1p(np.exp(np.clip(scores, -600.0, 600.0)))
    return np.add.reduceat(per_instance, bags.offsets[:-1])
