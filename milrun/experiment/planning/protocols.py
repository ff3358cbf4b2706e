"""The outer splits of one problem under the config's protocol."""

import warnings
from pathlib import Path

import numpy as np

from milrun.data.bagset import BagSet
from milrun.data.describe import abridged
from milrun.data.groups import fingerprints, with_copies
from milrun.data.read_options import remedy
from milrun.data.source import DataSource
from milrun.data.targets.target import Target
from milrun.errors import MilrunError, MilrunWarning
from milrun.evaluation.splits import derive_seed, sample_bags
from milrun.experiment.config.schema import Protocol, ProtocolKind
from milrun.experiment.running.fold import Fold
from milrun.methods.core.hold_outs import Split, splits_from_assignment, stratified_splits

QUICK_FOLDS = 2
QUICK_BAGS = 24
QUICK_BAGS_PER_CLASS = 4
TOO_FEW_GROUPS = (
    "No split divides a group, and copies of a bag count as one. "
    f"If the bags have no groups, use {remedy('group_column', 'none')}."
)
VALIDATION_WORDS = {"val", "valid", "validation", "dev"}


def protocol_kind(protocol: Protocol, data: BagSet, source: DataSource) -> ProtocolKind:
    """What `auto` means for this data: its own splits, unless a file's user asks for a number of folds."""
    if protocol.kind != "auto":
        return protocol.kind
    if data.folds is None:
        return "cross-validation"
    if not source.entry and not source.test_path and "folds" in protocol.model_fields_set:
        warnings.warn(
            f"{Path(source.name).name} assigns its bags to splits, but `protocol.folds` asks for new ones. "
            "To use the file's, set `protocol.kind` to given-folds or train-test.",
            MilrunWarning,
            stacklevel=2,
        )
        return "cross-validation"
    return own_protocol(data.folds)


def own_protocol(folds: np.ndarray) -> ProtocolKind:
    """The kind of protocol that the data's own splits imply. Bags marked `train` are never tested on."""
    return "train-test" if "train" in folds.tolist() else "given-folds"


def _train_test(folds: np.ndarray | None) -> Split:
    marks = [] if folds is None else list(dict.fromkeys(folds.tolist()))
    validation = [mark for mark in marks if str(mark).lower() in VALIDATION_WORDS]
    held_out = [mark for mark in marks if mark not in ("train", *validation)] or validation
    if folds is None or "train" not in marks or len(held_out) != 1:
        raise MilrunError(
            "the protocol train-test needs a `test_path`, or a `split_column` holding train and test."
            + (f" The bags are marked {abridged(marks)}." if marks else "")
        )
    if validation and validation != held_out:
        warnings.warn(
            f"The bags marked {abridged(validation)} join the training bags, since parameters are chosen by "
            "cross-validation inside those.",
            MilrunWarning,
            stacklevel=2,
        )
    return np.flatnonzero(folds != held_out[0]), np.flatnonzero(folds == held_out[0])


def _cross_validation(
    protocol: Protocol, target: Target, y: np.ndarray, groups: np.ndarray | None, problem: str
) -> list[list[Split]]:
    scarce, count = target.scarcest(y)
    remedy = "Lower `protocol.folds`, or set `protocol.kind` to leave-one-out."
    if count < protocol.folds:
        raise MilrunError(f"{scarce} has only {count} bag(s), too few for {protocol.folds} folds. {remedy}")
    if groups is not None and (count := len(np.unique(groups))) < protocol.folds:
        raise MilrunError(f"there are only {count} group(s), too few for {protocol.folds} folds. {remedy}")
    seeds = [derive_seed(protocol.seed, "outer", problem, repeat) for repeat in range(protocol.repeats)]
    return [stratified_splits(target.strata(y), protocol.folds, seed, groups) for seed in seeds]


def _given(kind: ProtocolKind, folds: np.ndarray | None) -> list[Split]:
    if kind == "train-test":
        return [_train_test(folds)]
    if folds is None or len(np.unique(folds)) < 2:
        raise MilrunError("the protocol given-folds needs a `fold_column` with at least two values.")
    if own_protocol(folds) == "train-test":
        raise MilrunError(
            "the bags are marked train and test, not by fold. Set `protocol.kind` to train-test."
        )
    numbered = all(str(value).isdecimal() for value in folds.tolist())
    return splits_from_assignment(folds.astype(float) if numbered else folds)


def _check(split: Split, index: int, target: Target, y: np.ndarray, groups: np.ndarray | None) -> None:
    train, test = split
    if lacking := target.lacking(y, train):
        cause = "" if groups is None else f" {TOO_FEW_GROUPS}"
        raise MilrunError(f"fold {index} would have no training {lacking}.{cause}")
    if groups is not None and (shared := np.intersect1d(groups[train], groups[test]).tolist()):
        raise MilrunError(
            f"the given split puts group {shared[0]!r} in both the training and the test bags of fold "
            f"{index}. Correct the split, or set `protocol.groups` to false."
        )


def _without_seen_bags(splits: list[Split], prints: np.ndarray, bag_ids: np.ndarray) -> list[Split]:
    """A split that comes with the data may have a bag on both sides. It is then not tested on."""
    are_seen = [np.isin(prints[test], prints[train]) for train, test in splits]
    seen = np.concatenate([test[is_seen] for (_, test), is_seen in zip(splits, are_seen, strict=True)])
    if any(is_seen.all() for is_seen in are_seen):
        raise MilrunError(
            "all the test bags of a split are copies of training bags, so nothing can be measured."
        )
    if len(seen):
        warnings.warn(
            f"{len(seen)} test bag(s) are copies of training bags, and are not scored: "
            f"{abridged(bag_ids[seen].tolist(), most=5)}.",
            MilrunWarning,
            stacklevel=2,
        )
    return [(train, test[~is_seen]) for (train, test), is_seen in zip(splits, are_seen, strict=True)]


def _sampled(
    positions: np.ndarray, target: Target, y: np.ndarray, groups: np.ndarray | None, seed: int
) -> np.ndarray:
    strata = target.strata(y)
    n_strata = strata.shape[1] if strata.ndim == 2 else len(np.unique(strata))
    sample = positions[
        sample_bags(strata[positions], max(QUICK_BAGS // n_strata, QUICK_BAGS_PER_CLASS), seed)
    ]
    too_few_groups = groups is not None and target.scarcest(y[sample], groups[sample])[1] < 2
    return positions if too_few_groups else sample


def outer_folds(
    protocol: Protocol, kind: ProtocolKind, data: BagSet, problem: str, quick: bool
) -> list[Fold]:
    """The folds. They depend on the targets, the groups, the seed and the problem's name alone."""
    target, y = data.target, np.asarray(data.y)
    target.check_learnable(target.checked(y, len(data)))
    if protocol.groups and data.groups is None:
        raise MilrunError("`protocol.groups` is true, but the data has no groups. Give its `group_column`.")
    prints, own_groups = fingerprints(data.bags), None if protocol.groups is False else data.groups
    groups = with_copies(prints, own_groups)
    if kind == "cross-validation":
        repeats = _cross_validation(protocol, target, y, groups, problem)
    elif kind == "leave-one-out":
        repeats = [splits_from_assignment(np.arange(len(y)) if groups is None else groups)]
    else:
        repeats = [_without_seen_bags(_given(kind, data.folds), prints, data.bag_ids)]
    if len(repeats) < protocol.repeats:
        message = f"The splits of {kind} never vary, so they run once, not {protocol.repeats} times."
        warnings.warn(message, MilrunWarning, stacklevel=2)
    folds = []
    for repeat, splits in enumerate([repeats[0][:QUICK_FOLDS]] if quick else repeats):
        for index, (train, test) in enumerate(splits):
            _check((train, test), index, target, y, own_groups)
            seed = derive_seed(protocol.seed, "fold", problem, repeat, index)
            if quick:
                train, test = _sampled(train, target, y, groups, seed), _sampled(test, target, y, None, seed)
            folds.append(
                Fold(
                    repeat=repeat,
                    index=index,
                    train=train,
                    test=test,
                    seed=seed,
                    training_labels=y[train],
                    groups=groups,
                )
            )
    return folds
