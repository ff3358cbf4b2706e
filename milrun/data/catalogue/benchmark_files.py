"""The benchmark sets that come as files of features, such as Musk, COREL and the newsgroups."""

import io
from dataclasses import replace

import numpy as np

from milrun.data.bagset import BagSet
from milrun.data.cache import Arrays, cached_arrays
from milrun.data.catalogue.entries import DatasetEntry
from milrun.data.catalogue.local_file import LocalFile

# The class of each block of 100 bags in the shipped COREL file.
_COREL_BLOCKS = (10, *range(10), *range(11, 20))
_COREL_CLASS_SIZE = 100


def _parse_table(content: bytes) -> Arrays:
    rows = np.loadtxt(io.BytesIO(content), delimiter=",", ndmin=2)
    return {"labels": rows[:, 0], "bag_ids": rows[:, 1], "features": rows[:, 2:]}


def _parse_newsgroups(content: bytes) -> Arrays:
    rows = np.loadtxt(io.BytesIO(content), comments="%", ndmin=2)
    names = ("bag_ids", "labels", "instance_ids", "instance_labels")
    return {**{name: rows[:, column] for column, name in enumerate(names)}, "features": rows[:, 4:]}


def _parse_matlab(content: bytes) -> Arrays:
    from scipy import io as matlab
    from scipy import sparse

    stored = matlab.loadmat(io.BytesIO(content))
    features, bag_ids, labels = (
        np.asarray(stored[name].toarray() if sparse.issparse(stored[name]) else stored[name], dtype=float)
        for name in ("features", "bag_ids", "labels")
    )
    return {"labels": labels.ravel(), "bag_ids": bag_ids.ravel(), "features": features}


_PARSERS = {
    "table": _parse_table,
    "corel": _parse_table,
    "newsgroups": _parse_newsgroups,
    "matlab": _parse_matlab,
}


def load_benchmark(entry: DatasetEntry, problem: str) -> BagSet:
    """The bags of one catalogue file, with labels 0 and 1, checked against the catalogue's counts."""
    file = entry.file_of(problem)
    copy = LocalFile(file)

    def parse() -> Arrays:
        with copy.parsing():
            return _PARSERS[entry.kind](copy.content)

    columns = cached_arrays(f"{entry.kind}-1-{copy.checksum}", parse)
    return copy.checked(_group_rows(columns))


def load_readable(entry: DatasetEntry, problem: str) -> BagSet:
    """A file in one of the layouts that `read_bags` knows."""
    from milrun.data.readers import read_bags

    copy = LocalFile(entry.file_of(problem))
    with copy.parsing():
        data = read_bags(copy.path, group_column="none")
    return copy.checked(data)


def load_miml(entry: DatasetEntry) -> BagSet:
    """A cell vector of bags beside a labels x bags matrix of ±1."""
    from scipy.io import loadmat

    copy = LocalFile(entry.files[0])
    with copy.parsing():
        stored = loadmat(io.BytesIO(copy.content))
        bags = [np.ascontiguousarray(bag, dtype=float) for bag in stored["bags"].ravel()]
        y = (stored["targets" if "targets" in stored else "target"].T > 0).astype(int)
    return copy.checked(
        BagSet(bags=bags, y=y, bag_ids=np.arange(1, len(y) + 1), label_names=list(entry.classes))
    )


def _group_rows(columns: Arrays) -> BagSet:
    bag_ids = columns["bag_ids"].astype(int)
    starts = np.flatnonzero(np.r_[True, bag_ids[1:] != bag_ids[:-1]])
    per_instance = {
        name: np.split(columns[name].astype(int), starts[1:])
        for name in ("instance_ids", "instance_labels")
        if name in columns
    }
    return BagSet(
        bags=np.split(np.ascontiguousarray(columns["features"]), starts[1:]),
        y=(columns["labels"][starts] > 0).astype(int),
        bag_ids=bag_ids[starts],
        instance_ids=per_instance.get("instance_ids"),
        instance_labels=per_instance.get("instance_labels"),
    )


def load_corel(entry: DatasetEntry, classes: object = None) -> BagSet:
    """COREL bags in class order, labelled by class number. Of just two classes, the first becomes 1."""
    numbers = entry.class_numbers(classes)
    whole = load_benchmark(entry, "")
    labels = np.repeat(_COREL_BLOCKS, _COREL_CLASS_SIZE)
    picture_numbers = labels * _COREL_CLASS_SIZE + np.arange(len(labels)) % _COREL_CLASS_SIZE
    rows = np.concatenate([np.flatnonzero(labels == number) for number in numbers])
    data = replace(whole, y=labels, bag_ids=picture_numbers).subset(rows)
    shown = numbers
    if len(numbers) == 2:
        data.y, shown = (labels[rows] == numbers[0]).astype(int), [1, 0]
    names = (f"{label} {entry.classes[number]}" for label, number in zip(shown, numbers, strict=True))
    data.details["Class names"] = ", ".join(names)
    return data
