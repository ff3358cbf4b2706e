"""What a fitted `witness` has to tell its user."""

import numpy as np

from milrun.methods.core.training import TrainingSet
from milrun.methods.witness.known_labels import UNKNOWN
from milrun.methods.witness.preparation import WitnessPreparation

MOST_EVENNESS = 0.75
EVEN = "even the lowest-ranked instances of positive bags differ from those of negative bags"


def prepared(preparation: WitnessPreparation) -> str:
    steps = {
        "clipped wild values": preparation.limits is not None,
        "removed each bag's own shift": preparation.centres_bags,
    }
    return ", ".join(step for step, taken in steps.items() if taken)


def given(known: np.ndarray | None) -> str:
    return "" if known is None else f"{np.sum(known != UNKNOWN)} instance labels, {np.sum(known == 1)} key"


def held_out(auc: float | None, shows_signal: bool | None) -> str:
    if auc is None:
        return "not checked, since a class has only one bag or group"
    return f"bag ROC-AUC {auc:.2f}{'' if shows_signal else ', which chance could explain'}"


def key_share(share: float, ends: tuple[float, float], shortlisted: bool) -> str:
    low, high = map(_percent, ends)
    which = "instances shortlisted from" if shortlisted else "instances in"
    return f"about {_percent(share)} of the {which} positive bags ({low} to {high})"


def untrusted(reason: str) -> str:
    return f"their order inside a bag cannot be trusted, since {reason}"


def evenness(log_odds: np.ndarray, train: TrainingSet) -> float:
    """How far the classes differ in their bags' low-ranked instances, as a share of that in the top ones.

    It is near 0 if some instances are key and the rest are ordinary, and near 1 if whole bags differ.
    """
    bags = train.bags
    ordered = log_odds[np.lexsort((log_odds, bags.bag_of))]
    low, top = ordered[bags.offsets[:-1] + bags.sizes // 10], bags.bag_max(log_odds)
    at_low, at_top = (each[train.positive].mean() - each[~train.positive].mean() for each in (low, top))
    return float(at_low / at_top) if at_top > 0 else 1.0


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"
