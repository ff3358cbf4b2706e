"""Putting the targets that new data comes with into a model's terms, so that the two can be compared."""

import warnings
from dataclasses import replace

import numpy as np

from milrun.data.bagset import BagSet
from milrun.data.describe import abridged
from milrun.data.targets.labelled import Labelled
from milrun.data.targets.several_labels import SeveralLabels
from milrun.data.targets.target import UNLABELLED, Target
from milrun.errors import MilrunWarning


def _if_names_are_known(data: BagSet, target: Target) -> BagSet:
    """A model that was fitted on a plain matrix knows its labels only as columns, in no known order."""
    if (
        not isinstance(target, SeveralLabels)
        or target.label_names
        or data.label_names in (None, target.names)
    ):
        return data
    _notice(
        f"The model has no names for its labels, so they are not compared with "
        f"{abridged(data.label_names or [])}. To name them, set its `label_names_` before saving it."
    )
    return replace(data, y=None, label_names=None, instance_labels=None)


def in_models_terms(data: BagSet, target: Target) -> BagSet:
    """Without its targets, if they are of another kind than the model's or share no label with it."""
    if (data := _if_names_are_known(data, target)).y is None:
        return data
    own, unlabelled = (
        data.target,
        replace(data, y=None, label_names=None, target_kind=None, instance_labels=None),
    )
    y = target.in_own_terms(np.asarray(data.y), own)
    if y is None:
        _notice(f"{data.name} has {own.title} and the model gives {target.title}, so they are not compared.")
        return unlabelled
    if not isinstance(target, Labelled):
        return replace(data, y=y)
    if strange := sorted(set(target.respelled(own.names)) - set(target.names), key=str):
        _notice(
            f"{data.name} has bag labels that the model does not know ({abridged(strange)}), so it never "
            f"predicts them. It knows {abridged(target.names)}."
        )
        if len(strange) == len(own.names):
            return unlabelled
    if not isinstance(target, SeveralLabels):
        return replace(data, y=y)
    renumbered = np.append(target.positions_of(own.names), UNLABELLED)
    truth = data.instance_labels if data.is_multi_label else None
    return replace(
        data, y=y, label_names=target.names, instance_labels=truth and [renumbered[bag] for bag in truth]
    )


def _notice(message: str) -> None:
    warnings.warn(message, MilrunWarning, stacklevel=3)
