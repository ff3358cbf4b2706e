import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milrun.data.targets import target_of
from milrun.errors import MilrunError
from milrun.evaluation.splits import flip_labels
from milrun.methods.core import hold_outs
from milrun.methods.core.hold_outs import stratified_splits


def inner_splits(y, *rest):
    return hold_outs.inner_splits(target_of(y), np.asarray(y), *rest)


@given(
    counts=st.lists(st.integers(5, 30), min_size=2, max_size=4),
    folds=st.integers(2, 5),
    seed=st.integers(0, 99),
)
def test_folds_partition_the_bags_evenly_within_each_class(counts, folds, seed):
    y = np.repeat(np.arange(len(counts)), counts)
    splits = stratified_splits(y, folds, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in splits)
    assert np.ptp([np.bincount(y[test]) for _, test in splits], axis=0).max() <= 1


def test_renaming_the_classes_changes_no_split():
    y = np.arange(20) % 2
    renamed = np.where(y, "a", "b")
    assert np.array_equal(stratified_splits(y, 4, 0)[0][1], stratified_splits(renamed, 4, 0)[0][1])


def test_inner_folds_shrink_to_the_rarest_class():
    assert len(inner_splits([0, 0, 1, 1, 1, 1], 3, 0)) == 2
    with pytest.raises(MilrunError, match="class 0 has only 1"):
        inner_splits([0, 1, 1, 1], 3, 0)


def test_more_noise_flips_the_same_bags_and_more():
    y = np.repeat(["a", "b", "c"], [10, 20, 30])
    low, high = flip_labels(y, 0.1, 0) != y, flip_labels(y, 0.3, 0) != y
    assert [int(high[y == label].sum()) for label in "abc"] == [3, 6, 9]
    assert low.sum() == 6
    assert high[low].all()


@given(seed=st.integers(0, 99), folds=st.integers(2, 5))
def test_folds_share_out_each_of_several_labels_and_keep_groups_whole(seed, folds):
    y = (np.random.default_rng(seed).random((120, 4)) < [0.05, 0.1, 0.3, 0.5]).astype(int)
    tests = [test for _, test in stratified_splits(y, folds, seed)]
    assert sorted(np.concatenate(tests)) == list(range(120))
    spread = np.ptp([y[test].sum(axis=0) for test in tests], axis=0)
    assert spread[y.sum(axis=0).argmin()] <= 1
    assert spread.max() <= 2
    assert np.ptp([len(test) for test in tests]) <= 1
    groups = np.arange(120) // 4
    assert not any(
        set(groups[train]) & set(groups[test]) for train, test in inner_splits(y, folds, seed, groups)
    )
