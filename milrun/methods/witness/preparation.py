"""What `witness` does to the features first: it tames wild values, and may remove each bag's own shift."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.ensembles.extra_trees import Grower
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.distances import Matrix
from milrun.numerics.state import State

_TAIL = 0.005  # a feature's usual range leaves out this share of its values at each end
_WILD = 30.0  # usual ranges beyond the usual range
_LEAST_SIZE_TO_CENTRE = 6  # in smaller bags the keys and chance move the median too much
_TELLING_AUC = 0.7
_TREES = 100


@dataclass(eq=False)
class WitnessPreparation(State):
    """Clips values to `limits`, which are None if no training value was wild, and subtracts bag medians."""

    limits: np.ndarray | None = None
    centres_bags: bool = False

    def __call__(self, bags: PackedBags) -> PackedBags:
        if self.limits is None and not self.centres_bags:
            return bags
        instances = bags.instances
        if sparse.issparse(instances) and self.limits is not None and self.limits.shape[1] == 1:
            instances = instances.copy()
            instances.data = np.clip(instances.data, *self.limits)
            return bags.with_instances(instances)
        instances = instances.toarray() if sparse.issparse(instances) else instances.copy()
        if self.limits is not None:
            np.clip(instances, *self.limits, out=instances)
        if self.centres_bags:
            for bag in bags.split(instances):
                bag -= np.median(bag, axis=0)
        return bags.with_instances(instances)


def limits_for(points: Matrix) -> np.ndarray | None:
    """(2, n_features) bounds, or (2, 1) for all sparse values alike. None if no value is wild.

    One wild value would set the width of every kernel. Clipped, it is still the most extreme.
    """
    values = np.append(points.data, [0.0, 0.0])[:, None] if sparse.issparse(points) else points
    if len(values) < 10:
        return None
    tail = max(1, int(_TAIL * len(values)))
    low, high = np.partition(values, [tail, -1 - tail], axis=0)[[tail, -1 - tail]]
    usual = np.where(high > low, high - low, (high - low).max() or np.inf)
    tame = (values >= low - _WILD * usual) & (values <= high + _WILD * usual)
    if tame.all():
        return None
    margin = np.where(tame.all(axis=0), np.inf, usual)
    lowest, highest = values.min(0, where=tame, initial=np.inf), values.max(0, where=tame, initial=-np.inf)
    return np.array([lowest - margin, highest + margin])


def shift_share(train: TrainingSet) -> float:
    """The share of a feature's variance, on average, that lies between negative bags and not within them.

    It is 0 for bags that could not be centred.
    """
    bags, negative = train.bags, ~train.positive
    if sparse.issparse(bags.points) or np.median(bags.sizes[negative]) < _LEAST_SIZE_TO_CENTRE:
        return 0.0
    rows = ~train.in_positive_bag
    instances, means = bags.instances[rows], bag_means(bags.instances, bags.offsets)
    total = instances.var(axis=0, ddof=1)
    within = np.sum((instances - means[bags.bag_of[rows]]) ** 2, axis=0) / (rows.sum() - negative.sum())
    return float(1 - np.mean(within[total > 0] / total[total > 0])) if total.any() else 0.0


def medians_tell_labels(train: TrainingSet, blind: BlindFolds, rng: np.random.Generator) -> bool:
    """Then most instances may be key, and removing a bag's median would make the others stand out."""
    medians = np.array([np.median(bag, axis=0) for bag in train.bags.split(train.bags.instances)])
    grown = Grower(medians).grow_held_out(train.y[:, None], np.ones(len(medians)), blind.groups, _TREES, rng)
    return bool(roc_auc_score(train.y, grown.held_out[:, 0]) > _TELLING_AUC)
