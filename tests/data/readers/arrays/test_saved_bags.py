"""Bags as Python scripts save them: with a batch axis, padded, beside their positions, or an array each."""

import numpy as np
import pytest

from milrun import MilrunError, read_bags

BAGS = [np.random.default_rng(number).normal(size=(2 + number % 3, 5)) for number in range(12)]
LISTS = [bag.tolist() for bag in BAGS]
Y = [0] * 6 + [1] * 6
GRID = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def npz(folder, **arrays):
    np.savez(folder / "bags.npz", **arrays)
    return folder / "bags.npz"


def hdf5(path, **arrays):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file.update(arrays)
    return path


@pytest.mark.parametrize("name", ["bag_{}", "bags/{}"])
def test_labels_follow_the_numbers_in_the_arrays_names(tmp_path, values, name):
    arrays = {name.format(number): bag for number, bag in enumerate(BAGS)}
    data = read_bags(hdf5(tmp_path / "bags.h5", **arrays, labels=Y))
    assert (values(data), data.y.tolist()) == (LISTS, Y)


def test_labels_follow_the_listed_ids(tmp_path, values):
    arrays = {f"slide_{letter}": bag for letter, bag in zip("zyxwvutsrqpo", BAGS, strict=True)}
    data = read_bags(hdf5(tmp_path / "bags.h5", **arrays, labels=Y, bag_ids=list(arrays)))
    assert (values(data), data.y.tolist()) == (LISTS, Y)
    for names in (list(arrays), [f"slide_{7 * number % 100}" for number in range(12)]):
        with pytest.raises(MilrunError, match="does not keep the order"):
            read_bags(hdf5(tmp_path / "bags.h5", **dict(zip(names, BAGS, strict=True)), labels=Y))


def test_a_batch_axis_is_dropped_in_every_container(tmp_path, values):
    batches = [bag[None] for bag in BAGS]
    assert values(read_bags(batches, Y)) == LISTS
    assert values(read_bags(npz(tmp_path, **{f"s{n}": bag for n, bag in enumerate(batches)}, y=Y))) == LISTS
    ids = np.repeat(range(12), list(map(len, BAGS)))
    assert values(read_bags(npz(tmp_path, X=np.concatenate(BAGS)[None], bag_ids=ids, y=Y))) == LISTS
    assert values(read_bags(npz(tmp_path, X=batches[0], bag_ids=["a"]), labelled=False)) == LISTS[:1]


def test_a_batch_axis_is_dropped_in_a_list_of_tensors(tmp_path, values):
    torch = pytest.importorskip("torch")
    torch.save({"bags": [torch.tensor(bag[None]) for bag in BAGS], "labels": Y}, tmp_path / "bags.pt")
    assert values(read_bags(tmp_path / "bags.pt")) == LISTS


SIZES = np.array(list(map(len, BAGS)))
MASK = np.arange(4) < SIZES[:, None]


def padded(filler, mask=MASK):
    stack = np.full((12, 4, 5), filler, float)
    stack[mask] = np.concatenate(BAGS)
    return stack


@pytest.mark.parametrize("filler", [0, -1, np.nan])
@pytest.mark.parametrize("mask", [MASK, MASK[:, ::-1]], ids=["at the end", "in front"])
def test_padding_that_nothing_marks_is_no_instances(tmp_path, values, filler, mask):
    assert values(read_bags(npz(tmp_path, X=padded(filler, mask), y=Y))) == LISTS
    assert values(read_bags(padded(filler, mask), Y)) == LISTS


@pytest.mark.parametrize(
    "marks",
    [
        {"lengths": SIZES},
        {"n": SIZES},
        {"attention_mask": MASK},
        {"key_padding_mask": ~MASK},
        {"m": MASK * 1.0},
    ],
)
def test_padding_may_be_marked_under_any_name(tmp_path, values, marks):
    assert values(read_bags(npz(tmp_path, X=padded(np.arange(5)), y=Y, **marks))) == LISTS


def test_rows_of_zeros_among_the_instances_are_no_padding(tmp_path):
    stack = padded(0)
    stack[2, 1] = 0
    assert read_bags(npz(tmp_path, X=stack, y=Y)).n_instances == 48
    assert read_bags(npz(tmp_path, X=padded(0), y=Y, mask=np.ones_like(MASK))).n_instances == 48


def test_stacked_positions_are_no_bags(tmp_path):
    coords, features = np.stack([GRID] * 12), np.random.default_rng(0).normal(size=(12, 4, 5))
    assert read_bags(npz(tmp_path, coords=coords, features=features, y=Y)).n_features == 5
    with pytest.raises(MilrunError, match="positions of patches, but no features"):
        read_bags(npz(tmp_path, coords=coords, y=Y))
    assert read_bags(tmp_path / "bags.npz", variable="coords").n_features == 2
