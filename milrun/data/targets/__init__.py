"""What is predicted of a bag. Each kind of target is one file here, and one entry of `KINDS`."""

from typing import Any

import numpy as np

from milrun.data.targets.classes import ManyClasses, TwoClasses
from milrun.data.targets.number import Number
from milrun.data.targets.several_labels import SeveralLabels
from milrun.data.targets.survival import Survival
from milrun.data.targets.target import Target
from milrun.errors import MilrunError, choices_hint

KINDS: list[type[Target]] = [
    TwoClasses,
    ManyClasses,
    SeveralLabels,
    Number,
    Survival,
]


def target_class(kind: str) -> type[Target]:
    by_kind = {each.kind: each for each in KINDS}
    if kind not in by_kind:
        raise MilrunError(f"There is no kind of target {kind!r}. {choices_hint(kind, by_kind)}")
    return by_kind[kind]


def target_of(y: Any, kind: str | None = None, pos_label: Any = None, label_names: Any = None) -> Target:
    """The target of this kind. Without one, `y` holds classes, or is a 0/1 matrix of several labels."""
    if kind is not None:
        return target_class(kind)()
    if np.ndim(y) == 2:
        return SeveralLabels(np.arange(np.shape(y)[1]), label_names=label_names)
    classes = np.unique(y)
    return TwoClasses.among(classes, pos_label) if len(classes) == 2 else ManyClasses(classes)
