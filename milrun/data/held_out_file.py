"""Joining a file of test bags to the training bags that it goes with."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.bagset import PER_INSTANCE_FIELDS, BagSet
from milrun.data.describe import abridged
from milrun.data.readers import read_bags
from milrun.errors import MilrunError, MilrunWarning


def with_test_file(training: BagSet, path: str, labels_file: str | None, options: dict[str, Any]) -> BagSet:
    """Both files' bags in one set, marked train and test. `options` are those of the training file."""
    hints = options | {"positive": training.positive_label}
    # A label table is no hint: if it does not fit, that must be said.
    given = {"labels_file": labels} if (labels := labels_file or options.get("labels_file")) else {}
    expected = None if training.texts else training.feature_names or training.n_features
    test = read_bags(
        path, labelled=False, expected_features=expected, hints=hints, extractor=training.extractor, **given
    )
    if test.y is None:
        raise MilrunError(
            f"{path} has no bag labels to test against, or not for every bag. If they are in a "
            "second table, give `test_labels_file`."
        )
    if training.texts:
        if not test.texts:
            raise MilrunError(f"{path} has no column of texts, as the training file has.")
        test = replace(test, bags=training.extractor.transform(test.texts))
    _warn_of_shared_bags(training, test, path)
    return _joined(training, _labelled_alike(training, test, path))


def _warn_of_shared_bags(training: BagSet, test: BagSet, path: str) -> None:
    def contents(data: BagSet) -> list[str]:
        return [BagSet(bags=[bag], y=None, bag_ids=np.zeros(1)).digest() for bag in data.bags]

    if shared := test.bag_ids[np.isin(contents(test), contents(training))].tolist():
        warnings.warn(
            f"{path}: {len(shared)} of the {len(test)} test bags are also training bags "
            f"({abridged(shared, most=5)}), so the scores will be too good.",
            MilrunWarning,
            stacklevel=2,
        )


def _labelled_alike(training: BagSet, test: BagSet, path: str) -> BagSet:
    """The test bags with their labels spelled, and ordered, as in the training file."""
    assert training.y is not None and test.y is not None
    known = training.label_names or training.y.tolist()
    spellings = {str(label).strip().lower(): label for label in known}
    labels = [
        spellings.get(str(label).strip().lower(), label) for label in test.label_names or test.y.tolist()
    ]
    if training.is_multi_label != test.is_multi_label:
        raise MilrunError(f"{path}: either both files give several labels per bag, or neither does.")
    if not training.is_multi_label:
        return replace(test, y=np.array(labels))
    if unknown := [label for label in labels if label not in known]:
        raise MilrunError(f"{path}: no training bag has the label {unknown[0]!r}.")
    columns = np.array([known.index(label) for label in labels])
    y = np.zeros((len(test), len(known)), dtype=training.y.dtype)
    y[:, columns] = test.y
    truth = test.instance_labels and [np.where(bag < 0, bag, columns[bag]) for bag in test.instance_labels]
    return replace(test, y=y, instance_labels=truth)


def _joined(training: BagSet, test: BagSet) -> BagSet:
    changes: dict[str, Any] = {"folds": np.repeat(["train", "test"], [len(training), len(test)])}
    for name in (*PER_INSTANCE_FIELDS, "y", "bag_ids", "groups"):
        first, second = getattr(training, name), getattr(test, name)
        if first is None or second is None:
            changes[name] = None
        else:
            changes[name] = first + second if isinstance(first, list) else np.concatenate([first, second])
    if training.groups is not None and test.groups is None:
        changes["groups"] = np.concatenate([training.groups.astype(str), np.full(len(test), "(test file)")])
    if training.instance_labels is None and test.instance_labels is not None:
        # Only the test bags' true instance labels are scored; -1 marks the others as unknown.
        unknown = [np.full(bag.shape[0], -1) for bag in training.bags]
        changes["instance_labels"] = unknown + test.instance_labels
    if sparse.issparse(training.bags[0]) != sparse.issparse(test.bags[0]):
        changes["bags"] = [sparse.csr_array(bag) for bag in changes["bags"]]
    return replace(training, **changes)
