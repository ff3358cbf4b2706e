"""Joining a file of test bags to the training bags that it goes with."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from milrun.data.bagset import PER_BAG_FIELDS, PER_INSTANCE_FIELDS, BagSet
from milrun.data.features.columns import date_hint
from milrun.data.readers import read_bags
from milrun.data.targets.several_labels import SeveralLabels
from milrun.errors import MilrunError


def with_test_file(training: BagSet, path: str, labels_file: str | None, options: dict[str, Any]) -> BagSet:
    """Both files' bags in one set, marked train and test. `options` are those of the training file."""
    hints = options | {"positive": training.positive_label} | date_hint(training.bags.steps)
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
    if training.texts and not test.texts:
        raise MilrunError(f"{path} has no column of texts, as the training file has.")
    if training.encoder and test.encoder and training.encoder != test.encoder:
        raise MilrunError(
            f"{path} has features by {test.encoder!r}, the training file by {training.encoder!r}."
        )
    if training.covariates is not None and test.covariates is None:
        raise MilrunError(f"{path} lacks the covariates {', '.join(training.covariates)}.")
    return _joined(training, _labelled_alike(training, test, path))


def _labelled_alike(training: BagSet, test: BagSet, path: str) -> BagSet:
    """The test bags with their labels spelled, and ordered, as in the training file."""
    target, other = training.target, test.target
    if target.head != other.head or training.is_multi_label != test.is_multi_label:
        raise MilrunError(
            f"{path} has {other.title} for its target, but the training file has {target.title}."
        )
    y, truth = target.in_own_terms(np.asarray(test.y), other), test.instance_labels
    if isinstance(target, SeveralLabels):
        columns = target.positions_of(other.names)
        if columns.min() < 0:
            raise MilrunError(f"{path}: no training bag has the label {other.names[columns.argmin()]!r}.")
        truth = truth and [np.where(bag < 0, bag, columns[bag]) for bag in truth]
    assert y is not None
    return replace(test, y=np.array(y.tolist()) if y.dtype == object else y, instance_labels=truth)


def _joined(training: BagSet, test: BagSet) -> BagSet:
    changes: dict[str, Any] = {"folds": np.repeat(["train", "test"], [len(training), len(test)])}
    for name in (*PER_INSTANCE_FIELDS, *PER_BAG_FIELDS):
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
    if training.covariates is not None:
        changes["covariates"] = pd.concat([training.covariates, test.covariates], ignore_index=True)
    both = [training.annotations, test.annotations]
    changes["annotations"] = (
        None if any(each is None for each in both) else pd.concat(both, join="inner", ignore_index=True)
    )
    bags = training.bags.joined(test.bags)
    if sparse.issparse(bags[0]) != sparse.issparse(bags[-1]):
        bags = bags.changed(map(sparse.csr_array, bags), raw=bags.raw and [*map(sparse.csr_array, bags.raw)])
    return replace(training, **changes | {"bags": bags})
