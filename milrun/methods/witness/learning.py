"""One fit of `witness` to prepared bags: guess the keys, blend the evidence, pool it and test the result."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.witness.evidence import HeldOutEvidence, WitnessEvidence
from milrun.methods.witness.guessing import guess_keys
from milrun.methods.witness.key_posteriors import bag_hazards
from milrun.methods.witness.mixture import Mixture
from milrun.methods.witness.monotone import Prior, ZScores, design_of, fit_logistic
from milrun.methods.witness.trust import HeldOutCheck

# A regression onto the bag labels that varies by less than this share of their spread is mostly noise,
# which z-scores would blow up.
_LEAST_TELLING_SPREAD = 0.2


class Linear(NamedTuple):
    weights: np.ndarray
    intercept: float


class Learner:
    """Fits the kernels in its constructor. Keys are guessed at `extra_rates` above the lowest plausible rate.

    `log_odds`, `keys` (the posteriors) and `pooled` describe the training bags as new bags would be.
    `check` is None if no bags can be held out.
    """

    def __init__(
        self,
        train: TrainingSet,
        blind: BlindFolds,
        evidence: HeldOutEvidence,
        bag_weights: np.ndarray,
        extra_rates: tuple[float, ...],
        rounds: int,
    ) -> None:
        self.train, self.blind, self.bag_weights, self._evidence = train, blind, bag_weights, evidence
        self.mixture = mixture = Mixture(train, bag_weights)
        rates = [mixture.lowest_rate + extra for extra in extra_rates]
        self._guesses = guess_keys(evidence, mixture, blind.folds[train.bags.bag_of], rates, rounds)
        self._unchanging = ZScores.of(evidence.novelty_and_twins)
        design = design_of(self._guesses.blind_regressions, self._unchanging.values)
        self._blend, rate, self._plausible_shares = mixture.average_over_rates(design)
        self.log_odds = design @ self._blend
        self._without_fold = {
            fold: design @ mixture.without(blind.folds == fold).fit_blend(design, rate, self._blend)[0]
            for fold in (np.unique(blind.folds) if blind.are_honest else ())
        }
        self._pool()

    @property
    def keys(self) -> np.ndarray:
        return self.mixture.posteriors(self.log_odds)

    @property
    def trust(self) -> float:
        return self.check.trust if self.check else 1.0

    def check_with(self, log_odds: np.ndarray, share: float) -> HeldOutCheck:
        """How held-out bags would fare if other log-odds, blind to each bag's fold, had this share."""
        y, folds, scores = self.train.y, self.blind.folds, np.empty(self.train.bags.n_bags)
        for fold, own in self._without_fold.items():
            hidden, mixed = folds == fold, (1 - share) * own + share * log_odds
            columns = ZScores.of(pooled(mixed, self._evidence.onto_labels, self.train.bags))
            scores[hidden] = design_of(columns.values)[hidden] @ _fit_bags(columns, y, ~hidden)
            # A fold's base rate runs against its own labels, which would pass for a wrong ranking.
            scores[hidden] -= logit(y[~hidden].mean())
        return HeldOutCheck.of(y, scores, self.blind.groups)

    def take_in(self, log_odds: np.ndarray, share: float, for_bags: bool) -> None:
        """Give other log-odds this share of the instances' scores, and perhaps of the bags' too."""
        self.log_odds = (1 - share) * self.log_odds + share * log_odds
        if for_bags:
            for own in self._without_fold.values():
                own += share * (log_odds - own)
            self._pool()

    def instance_model(self) -> tuple[WitnessEvidence, Linear]:
        """The evidence on new instances, and the kernels' log-odds from its leading columns.

        A regression is linear in its targets, so those of all rates merge into one per view.
        """
        keys, centre, spread, _ = self._guesses
        by_rate = self._blend[: spread.size].reshape(spread.shape) / spread
        by_view, others = by_rate.sum(axis=0), self._blend[spread.size : -1] / self._unchanging.spread
        offset = np.sum(by_rate * centre) + others @ self._unchanging.centre
        guesses = keys @ (by_rate / np.where(by_view, by_view, 1))
        model = Linear(np.append(by_view, others), float(self._blend[-1] - offset))
        return self._evidence.for_new_instances(guesses), model

    def bag_model(self) -> Linear:
        """A bag's log-odds from `pooled`, drawn towards the base rate as far as held-out bags advise."""
        y, columns = self.train.y, ZScores.of(self.pooled)
        coefficients = self.trust * _fit_bags(columns, y)
        weights = coefficients[:-1] / columns.spread
        intercept = coefficients[-1] + (1 - self.trust) * logit(y.mean()) - weights @ columns.centre
        return Linear(weights, float(intercept))

    def key_share(self) -> tuple[float, float, float]:
        """The share of keys in the positive bags, and the two ends of its range.

        The range spans the rates that the likelihood allows, and the sampling error over groups.
        """
        bags, positive, groups = self.train.bags, self.train.positive, self.blind.groups
        counts = np.bincount(groups[bags.bag_of], self.keys)
        sizes = np.bincount(groups, bags.sizes * positive)
        share = float(counts.sum() / sizes.sum())
        margin = 1.96 * float(np.linalg.norm(counts - share * sizes) / sizes.sum())
        low, high = self._plausible_shares
        return share, max(0.0, min(low, share - margin)), min(1.0, max(high, share + margin))

    def _pool(self) -> None:
        self.pooled = pooled(self.log_odds, self._evidence.onto_labels, self.train.bags)
        self.check = self.check_with(self.log_odds, 0.0) if self.blind.are_honest else None


def pooled(log_odds: np.ndarray, onto_labels: np.ndarray, bags: PackedBags) -> np.ndarray:
    """Summaries of a bag that no added instance can lower.

    The regressions onto bag labels help where a bag's instances are all alike, as in Musk.
    """
    hazards = bag_hazards(log_odds, bags.offsets)
    return np.column_stack([bags.bag_max(log_odds), np.log(hazards), bags.bag_max(onto_labels)])


def _fit_bags(columns: ZScores, y: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The two summaries of the keys are expected to count, and those of the regressions must earn it."""
    flatness = np.maximum(1.0, _LEAST_TELLING_SPREAD * y.std() / columns.spread[2:])
    prior = Prior(mean=(1.0, 1.0, *np.zeros(len(flatness))), precision=(0.1, 0.1, *flatness**2))
    return fit_logistic(design_of(columns.values)[rows], y[rows], prior)
