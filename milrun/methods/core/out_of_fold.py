"""What any estimator says of training bags that it was not fitted on."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from milrun.data.bags import Bags
from milrun.methods.core.hold_outs import Split


def out_of_fold(
    estimator: Any,
    bags: Bags,
    y: np.ndarray,
    splits: list[Split],
    ask: Callable[[Any, Bags], Any],
    instance_labels: Any = None,
) -> np.ndarray:
    """`ask(model, held_out_bags)` for every bag that a split holds out, in the order of the bags."""
    answers = []
    with warnings.catch_warnings():  # the fit on all the bags gives them
        warnings.simplefilter("ignore")
        for train, test in splits:
            training, held_out = bags.split(train, test)
            truth = {"instance_labels": [instance_labels[row] for row in train]} if instance_labels else {}
            answers.append(ask(clone(estimator).fit(training, y[train], **truth), held_out))
    return np.concatenate(answers)[np.argsort(np.concatenate([test for _, test in splits]))]
