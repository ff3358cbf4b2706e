"""Which training bags are held out together."""

from typing import NamedTuple, Self

import numpy as np

from milrun.methods.core.hold_outs import fold_numbers
from milrun.methods.core.training import TrainingSet

N_FOLDS = 5


class BlindFolds(NamedTuple):
    """A group and a fold for each bag.

    `are_honest` is false if the groups are too few to hold any out. Each bag then stands alone, so that
    something can be learned, and no held-out score may be reported.
    """

    groups: np.ndarray
    folds: np.ndarray
    are_honest: bool

    @classmethod
    def deal(cls, train: TrainingSet, rng: np.random.Generator) -> Self:
        in_class = train.label_matrix
        are_honest = bool(np.count_nonzero(_classes_held(in_class, train.groups).sum(axis=0) > 1) > 1)
        groups = train.groups if are_honest else np.arange(len(in_class))
        # A group of mixed classes is dealt between those of each, so that no fold takes all of one class.
        held = _classes_held(in_class, groups)
        strata = held @ np.arange(held.shape[1]) / held.sum(axis=1)
        return cls(groups, fold_numbers(strata[groups], groups, N_FOLDS, rng), are_honest)

    @classmethod
    def of_values(cls, strata: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> Self:
        """For a number or a survival time."""
        are_honest = bool(groups.max() >= 2)
        groups = groups if are_honest else np.arange(len(groups))
        return cls(groups, fold_numbers(strata, groups, N_FOLDS, rng), are_honest)


def _classes_held(in_class: np.ndarray, groups: np.ndarray) -> np.ndarray:
    held = np.zeros((groups.max() + 1, in_class.shape[1]), dtype=bool)
    np.logical_or.at(held, groups, in_class)
    return held
