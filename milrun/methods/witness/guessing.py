"""Guessing which training instances are keys, by turns with the regressions onto those guesses.

Leaving a bag out of the regressions is not enough: its label shapes the guesses in other bags, which then
confirm it. So several copies run side by side, each blind to the labels of one fold of the bags, and a last
one that sees all. The blend is fitted only to what each copy says about the fold that it is blind to.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from milrun.methods.core.blind_folds import N_FOLDS
from milrun.methods.witness.evidence import HeldOutEvidence
from milrun.methods.witness.mixture import Mixture
from milrun.methods.witness.monotone import ZScores, design_of

_STEPS_PER_ROUND = 5
# An instance with a twin in a negative bag starts at about a thousandth of the others' odds.
_FIRST_TWIN_WEIGHT = 7.0


class Guesses(NamedTuple):
    """`keys` come from the copy that sees all labels; `centre` and `spread` make its regressions z-scores."""

    keys: np.ndarray  # (n_instances, n_rates)
    centre: np.ndarray  # (n_rates, n_views)
    spread: np.ndarray
    blind_regressions: np.ndarray  # (n_instances, n_rates · n_views) z-scores


def guess_keys(
    evidence: HeldOutEvidence, mixture: Mixture, folds: np.ndarray, rates: list[float], rounds: int
) -> Guesses:
    """Guess at each of some fixed rates, as an estimate would feed on itself. `folds` are per instance."""
    blind = folds[:, None] == np.arange(N_FOLDS + 1)
    unchanging = ZScores.of(evidence.novelty_and_twins).values
    keys = np.empty((len(folds), len(rates), N_FOLDS + 1))
    for run, rate in enumerate(rates):
        first = mixture.posteriors(logit(rate) + _FIRST_TWIN_WEIGHT * evidence.twins)
        keys[:, run] = np.where(blind, first.mean(), first[:, None])
    n_views = evidence.onto_labels.shape[1]
    blends = [np.append(np.zeros(n_views + unchanging.shape[1]), logit(rate)) for rate in rates]

    def regress() -> ZScores:
        # Each copy has z-scores of its own, or their differences would pass for differences between bags.
        return ZScores.of(evidence.regressions(keys.reshape(len(keys), -1)).reshape(*keys.shape, n_views))

    for _ in range(rounds):
        regressions = regress().values
        for run, rate in enumerate(rates):
            design = design_of(regressions[:, run][blind], unchanging)
            blend = blends[run] = mixture.fit_blend(design, rate, blends[run], _STEPS_PER_ROUND)[0]
            log_odds = regressions[:, run] @ blend[:n_views] + design[:, n_views:] @ blend[n_views:, None]
            given_labels = np.column_stack([mixture.posteriors(copy) for copy in log_odds.T])
            keys[:, run] = np.where(blind, expit(log_odds + mixture.to_all_bags(rate)), given_labels)
    regressions, centre, spread = regress()
    of_own_fold = regressions[np.arange(len(folds)), :, folds].reshape(len(folds), -1)
    return Guesses(keys[:, :, -1], centre[:, -1], spread[:, -1], of_own_fold)
