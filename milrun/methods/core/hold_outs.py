"""The one source of held-out bags, for searches, early stopping, calibration and blind checks.

`strata` has a value for each bag or is a 0/1 matrix, as `Target.strata` gives it. A group is never parted.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from milrun.data.targets.target import Target
from milrun.errors import MilrunError

Split = tuple[np.ndarray, np.ndarray]


def codes_by_appearance(values: Any) -> np.ndarray:
    """Values numbered by first appearance, so that renaming them changes no split."""
    _, first, codes = np.unique(np.asarray(values), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def lasting_generator(seed: int) -> np.random.RandomState:
    """Unlike numpy's newer generators, this one promises the same stream in every release."""
    return np.random.RandomState(seed)


def fold_numbers(
    strata: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """A fold for each bag: each stratum's groups are dealt out like cards. With few, a fold may stay empty.

    `groups` are codes from 0, as `TrainingSet.groups`. A group counts in the stratum of its first bag.
    """
    first = np.unique(groups, return_index=True)[1]
    order = np.lexsort((rng.random(len(first)), *strata[first].reshape(len(first), -1).T))
    return (np.argsort(order) % n_folds)[groups]


def set_aside(strata: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Whether each bag is among the held-out `share` of each stratum's groups, rounded down."""
    first = np.unique(groups, return_index=True)[1]
    held_out = np.zeros(len(first), dtype=bool)
    for stratum in np.unique(strata[first]):
        members = rng.permutation(np.flatnonzero(strata[first] == stratum))
        held_out[members[: int(share * len(members))]] = True
    return held_out[groups]


def splits_from_assignment(assignment: Any) -> list[Split]:
    """One split per distinct value, whose bags are the test set."""
    assignment = np.asarray(assignment)
    return [
        (np.flatnonzero(assignment != value), np.flatnonzero(assignment == value))
        for value in np.unique(assignment)
    ]


def _folds_over_labels(y: np.ndarray, units: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each unit, by iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011).

    The label with the fewest bags left goes first, each of its units to the fold that lacks it most.
    """
    # A last label, which every bag has, places the bags without any and evens out the folds' sizes.
    counts = np.zeros((units.max() + 1, y.shape[1] + 1))
    np.add.at(counts, units, np.column_stack([y, np.ones(len(y))]))
    lacking = np.tile(counts.sum(axis=0) / folds, (folds, 1))
    assignment = np.empty(len(counts), dtype=np.intp)
    waiting = lasting_generator(seed).permutation(len(counts))
    while len(waiting):
        left = counts[waiting].sum(axis=0)
        label = np.where(left > 0, left, np.inf).argmin()
        for unit in waiting[counts[waiting, label] > 0]:
            assignment[unit] = np.lexsort((-lacking[:, -1], -lacking[:, label]))[0]
            lacking[assignment[unit]] -= counts[unit]
        waiting = waiting[counts[waiting, label] == 0]
    return assignment


def stratified_splits(strata: Any, folds: int, seed: int, groups: Any = None) -> list[Split]:
    """Shuffled (train, test) positions that keep the strata's shares of the bags as well as groups allow."""
    if np.ndim(strata) == 2:
        units = np.arange(len(strata)) if groups is None else codes_by_appearance(groups)
        return splits_from_assignment(_folds_over_labels(np.asarray(strata), units, folds, seed)[units])
    codes = codes_by_appearance(strata)
    if groups is None:
        shuffled = lasting_generator(seed).permutation(len(codes))
        assignment = np.empty(len(codes), dtype=np.intp)
        assignment[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes)) % folds
        return splits_from_assignment(assignment)
    if np.bincount(codes).max() < folds:  # no stratum could be shared out
        codes = np.zeros_like(codes)
    group_codes = codes_by_appearance(groups)
    shuffled_groups = lasting_generator(seed).permutation(group_codes.max() + 1)[group_codes]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        splits = list(StratifiedGroupKFold(folds).split(codes, codes, shuffled_groups))
    return [(train, test) for train, test in splits if len(test)]


class TooFewToHoldOut(MilrunError):
    """Its message names what is scarce, for the caller to add what that prevents."""


def inner_splits(target: Target, y: np.ndarray, folds: int, seed: int, groups: Any = None) -> list[Split]:
    """(train, validation) positions, of which every training part can be learned from.

    There are fewer than `folds` when the rarest class has fewer bags (or groups) than that.
    """
    scarce, count = target.scarcest(y, groups)
    splits = stratified_splits(target.strata(y), min(folds, count), seed, groups) if count >= 2 else []
    usable = [split for split in splits if len(split[0]) and not target.lacking(y, split[0])]
    if not usable:
        unit = "bag" if groups is None else "group"
        raise TooFewToHoldOut(f"{scarce} has only {count} training {unit}(s), too few to hold any out.")
    return usable
