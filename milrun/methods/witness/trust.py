"""How far a fit deserves to be believed, judged by the scores of held-out bags."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score

# About one fit in twenty exceeds this by chance. It lies above the normal distribution's 1.64, because
# every pair of bags enters a cross-validated score twice, once each way.
_CHANCE = 2.5
_LEAST_TRUST = 0.02  # above 0, so that weak scores still rank


class HeldOutCheck(NamedTuple):
    """What the held-out `scores` of two classes' bags show. They are log-odds less those of the base rate.

    `z` is the distance between the classes' scores, in standard errors. `losses` are the log-losses summed
    in each group, and `explained` is how far a bag's mean log-loss lies below the base rate's.
    """

    scores: np.ndarray
    auc: float
    z: float
    losses: np.ndarray
    explained: float

    @classmethod
    def of(cls, y: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> Self:
        n_negative, n_positive = np.bincount(y)
        auc, pairs = float(roc_auc_score(y, scores)), n_negative * n_positive
        # Two unit Gaussians with this AUC lie `distance` apart. Half a pair keeps it finite.
        distance = np.sqrt(2) * ndtri(np.clip(auc, 0.5 / pairs, 1 - 0.5 / pairs))
        repeats = _repeats(y, groups)
        log_odds = scores + np.log(n_positive / n_negative)
        losses = np.bincount(groups, np.logaddexp(0, log_odds) - y * log_odds)
        explained = max(0.0, float(entropy([n_negative, n_positive]) - losses.sum() / len(y)))
        return cls(scores, auc, float(distance * np.sqrt(pairs / len(y) / repeats)), losses, explained)

    def lead_over(self, other: Self) -> float:
        """By how many standard errors its log-loss is the lower. Less than a nat in all counts for little."""
        gains = other.losses - self.losses
        return float(gains.sum() / np.sqrt(1 + len(gains) * gains.var()))

    @property
    def shows_signal(self) -> bool:
        return bool(self.z > _CHANCE)

    @property
    def trust(self) -> float:
        """James and Stein's shrinkage: the share of the observed effect that chance does not explain."""
        return max(_LEAST_TRUST, float(1 - (_CHANCE / max(self.z, _CHANCE)) ** 2))


def exceeds_chance(correlation: float, values: np.ndarray, groups: np.ndarray) -> bool:
    """For the correlation of held-out scores with these values."""
    return bool(correlation * np.sqrt(len(values) / _repeats(values, groups)) > _CHANCE)


def _repeats(y: np.ndarray, groups: np.ndarray) -> float:
    """Bags of one group and one target tell no more than one bag does."""
    centred = y - y.mean()
    return max(1.0, np.sum(np.bincount(groups, centred) ** 2) / (centred @ centred))
